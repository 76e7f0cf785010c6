# The readers' hot loops. wiretick.inputs.kernel loads the library.
add_library(wiretick_inputs SHARED cycles.c ethercat.c heap.c hostlog.c logic.c numbers.c packets.c table.c
                                   vcd.c)
target_include_directories(wiretick_inputs PUBLIC .)
target_link_libraries(wiretick_inputs PRIVATE m)
wiretick_warnings(wiretick_inputs)
wiretick_install(wiretick_inputs)
