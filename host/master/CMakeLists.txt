function(master_part target)
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}/host/master")
  target_compile_definitions(${target} PUBLIC _GNU_SOURCE)
  target_link_libraries(${target} PUBLIC wiretick_probe)
  wiretick_warnings(${target})
endfunction()

add_library(master_runtime STATIC runtime/arguments.c runtime/lifetime.c runtime/status_file.c
                                  runtime/timebase.c runtime/tunings.c)
master_part(master_runtime)

add_executable(wiretick-respond respond/lines.c respond/main.c)
master_part(wiretick-respond)
target_link_libraries(wiretick-respond PRIVATE master_runtime)
target_link_options(wiretick-respond PRIVATE -Wl,-z,now)
wiretick_install(wiretick-respond)

add_library(wiretick_control SHARED control/client.c)
master_part(wiretick_control)
wiretick_install(wiretick_control)
install(FILES control/wiretick_control.h DESTINATION wiretick/_native)

if(NOT WIRETICK_MASTER)
  return()
endif()
include(Soem.cmake)

# The tests link these to a simulated clock and simulated slaves.
add_library(master_cycle OBJECT bus/exchange.c control/cache.c cycle/dc_lock.c cycle/loop.c
                                cycle/pacer.c cycle/planner.c settings.c)
master_part(master_cycle)
# Without errno, sqrt is one instruction and libm need not be mapped and locked.
target_compile_options(master_cycle PUBLIC -fno-math-errno)

add_executable(wiretick-master
  bus/acyclic.c
  bus/bus.c
  bus/census.c
  bus/link.c
  bus/recovery.c
  bus/sync.c
  control/server.c
  main.c
  status.c
  supervisor.c
)
master_part(wiretick-master)
target_link_libraries(wiretick-master PRIVATE master_cycle master_runtime soem)
target_link_libraries(wiretick-master PRIVATE -Wl,--as-needed m)
# `-z now`: no symbol is looked up for the first time inside the loop.
target_link_options(wiretick-master PRIVATE -Wl,--wrap=ecx_srconfirm -Wl,-z,now)
wiretick_install(wiretick-master)
