foreach(topic clocks datagrams eeprom errors fmmus fuzz registers spi sync_managers topology)
  wiretick_c_test(slave_sim_${topic} SOURCES test_${topic}.c net.c LIBRARIES slave_sim m)
endforeach()

# pytest builds this itself. Here it gets the warnings and the linter.
add_library(slave_sim_peer OBJECT soem_master.c)
target_link_libraries(slave_sim_peer PRIVATE soem)
wiretick_warnings(slave_sim_peer)
