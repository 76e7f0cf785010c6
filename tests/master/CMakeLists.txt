# The loop, with a simulated clock and simulated slaves linked in place of the real ones.
set(master "${PROJECT_SOURCE_DIR}/host/master")
add_library(master_simulated STATIC simulated.c $<TARGET_OBJECTS:master_cycle>
                                    ${master}/runtime/arguments.c ${master}/runtime/tunings.c)
master_part(master_simulated)

foreach(topic cache exchange loop pacer)
  wiretick_c_test(master_${topic} SOURCES test_${topic}.c LIBRARIES master_simulated m)
endforeach()

# Built here for the warnings and for clang-tidy. pytest builds them again as a user does.
set(examples "${PROJECT_SOURCE_DIR}/host/probe/examples")
foreach(source ${examples}/soem_loop.c ${examples}/igh_loop.c pretended_gpio.c probe_user.c)
  cmake_path(GET source STEM name)
  add_library(checked_${name} OBJECT ${source})
  master_part(checked_${name})
  target_include_directories(checked_${name} PRIVATE igh_stand_in)
  target_link_libraries(checked_${name} PRIVATE soem)
endforeach()
