# The native parts. `pip install` and `make build` drive this through scikit-build-core;
# `make test-c` builds it a second time, with tests and sanitizers.
cmake_minimum_required(VERSION 3.25...3.31)
project(wiretick LANGUAGES C CXX)

option(WIRETICK_TESTS "Build the C tests, with everything under ASan and UBSan" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Targets.cmake)
include(cmake/Verilator.cmake)
find_package(Threads REQUIRED)

file(GLOB kernels CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" host/kernels/*)
set(parts slave_sim firmware fpga/sim host/probe host/master host/capture host/hooks host/sigrok
          ${kernels} rig/virtual)

if(WIRETICK_TESTS)
  enable_testing()
  add_custom_target(c_tests) # only the test programs, and what they link
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options(${sanitizers})
  add_link_options(${sanitizers})
  file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" tests/*)
  list(APPEND parts ${tests} benchmarks/tests)
endif()

foreach(part IN LISTS parts)
  if(EXISTS "${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt")
    add_subdirectory("${part}")
  endif()
endforeach()
