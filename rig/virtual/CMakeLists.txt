# The virtual bench: the only place where the slave model, the firmware and the RTL meet.
add_library(virtual_drive STATIC
  drive/axis.cpp
  drive/coe_server.cpp
  drive/description.cpp
  drive/dictionary.cpp
  drive/drive.cpp
  drive/mapping.cpp
)
target_include_directories(virtual_drive PUBLIC . "${PROJECT_SOURCE_DIR}/firmware/core")
target_link_libraries(virtual_drive PUBLIC slave_sim firmware_core)
wiretick_warnings(virtual_drive)

add_executable(wiretick-bench
  faults.cpp
  frame_link.cpp
  instrument.cpp
  main.cpp
  options.cpp
  probe_board.cpp
  responder_line.cpp
  segment.cpp
  serial_port.cpp
  server.cpp
)
target_link_libraries(wiretick-bench PRIVATE virtual_drive timestamper_sim Threads::Threads)
wiretick_warnings(wiretick-bench)
wiretick_install(wiretick-bench)
