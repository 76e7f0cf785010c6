# The library that is preloaded into a master, and the program that writes its log.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h WIRETICK_GLIBC)
if(NOT WIRETICK_GLIBC)
  message(STATUS "The hooks need glibc, and are left out")
  return()
endif()

function(hooks_part target)
  target_include_directories(${target} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_definitions(${target} PUBLIC _GNU_SOURCE)
  target_link_libraries(${target} PUBLIC wiretick_probe ${CMAKE_DL_LIBS})
  wiretick_warnings(${target})
endfunction()

# It defines the C library's functions, so the headers must neither wrap nor rename them. It checks
# pointers that they declare never to be null, and a cancelled thread unwinds through it.
function(hooks_library_part target)
  hooks_part(${target})
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden
                                             POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -U_FORTIFY_SOURCE -U_TIME_BITS -U_FILE_OFFSET_BITS
                         -fno-delete-null-pointer-checks -fasynchronous-unwind-tables
                         -Wno-nonnull-compare)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(${target} PRIVATE -mprfchw) # it does nothing on CPUs that lack it
  endif()
endfunction()

add_library(wiretick_hooks SHARED library/attach.c library/igh.c library/sockets.c library/waits.c)
hooks_library_part(wiretick_hooks)
# `-z now`: no symbol is looked up for the first time inside the loop.
target_link_options(wiretick_hooks PRIVATE -Wl,-z,now)
wiretick_install(wiretick_hooks)

include(CheckFunctionExists)
check_function_exists(__clock_nanosleep_time64 WIRETICK_TIME64) # 32 bits, from glibc 2.34
if(WIRETICK_TIME64)
  add_library(hooks_time64 OBJECT library/sockets.c library/waits.c)
  hooks_library_part(hooks_time64)
  target_compile_options(hooks_time64 PRIVATE -DHOOKS_TIME64 -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64)
  target_link_libraries(wiretick_hooks PRIVATE hooks_time64)
endif()

add_library(hooks_cycles STATIC recorder/block.c recorder/clocks.c recorder/cycles.c)
hooks_part(hooks_cycles)

add_executable(wiretick-hooks recorder/main.c recorder/outputs.c)
hooks_part(wiretick-hooks)
target_compile_definitions(wiretick-hooks PRIVATE _FILE_OFFSET_BITS=64) # a night is gigabytes
target_link_libraries(wiretick-hooks PRIVATE hooks_cycles frame_log)
add_dependencies(wiretick-hooks wiretick_hooks)
wiretick_install(wiretick-hooks)
