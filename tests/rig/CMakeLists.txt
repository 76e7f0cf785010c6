# The virtual bench's drives, on the slave model in simulated time.
add_library(drive_rig STATIC drive_rig.cpp ../slave_sim/net.c)
target_include_directories(drive_rig PUBLIC ../slave_sim)
target_link_libraries(drive_rig PUBLIC virtual_drive)
wiretick_warnings(drive_rig)

foreach(topic axis bus coe)
  wiretick_c_test(drive_${topic} SOURCES test_drive_${topic}.cpp LIBRARIES drive_rig)
endforeach()
