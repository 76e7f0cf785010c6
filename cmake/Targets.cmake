# What every native part does the same way.

# Warnings are errors in the test build only: a user's newer compiler must not stop an install.
function(wiretick_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wvla
                                           $<$<BOOL:${WIRETICK_TESTS}>:-Werror>)
endfunction()

# Puts an executable or a shared library where `wiretick.native` looks for it.
function(wiretick_install target)
  install(TARGETS ${target} RUNTIME DESTINATION wiretick/_native
                            LIBRARY DESTINATION wiretick/_native)
endfunction()

# A cmocka test program. SHARED_DATA, in its environment, is the folder of public recordings.
function(wiretick_c_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  find_library(CMOCKA_LIBRARY cmocka REQUIRED)
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} ${CMOCKA_LIBRARY})
  wiretick_warnings(${name})
  add_dependencies(c_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "SHARED_DATA=${PROJECT_SOURCE_DIR}/../shared/data")
endfunction()
