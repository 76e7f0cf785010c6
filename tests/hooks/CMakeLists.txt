if(TARGET hooks_cycles)
  wiretick_c_test(hooks_recorder SOURCES test_recorder.c LIBRARIES hooks_cycles)

  # pytest builds these itself. Here they get the warnings and the linter.
  add_library(hooks_programs OBJECT loops.c hygiene.c igh_library.c igh_plugin.c plugin_host.c
                                    soem_unedited.c)
  target_compile_definitions(hooks_programs PRIVATE _GNU_SOURCE)
  target_link_libraries(hooks_programs PRIVATE wiretick_probe soem)
  wiretick_warnings(hooks_programs)
endif()
