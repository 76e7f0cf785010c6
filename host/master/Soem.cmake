# Defines the target `soem`: the SOEM 2 that WIRETICK_SOEM points to, else an installed one, else
# the pinned source. It is static, because the master has the linker wrap one of its functions.
set(WIRETICK_SOEM "$ENV{WIRETICK_SOEM}" CACHE PATH "SOEM 2: where it is installed, or a built tree")
if(WIRETICK_SOEM)
  set(soem_search PATHS "${WIRETICK_SOEM}" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
endif()

find_library(soem_library libsoem.a ${soem_search} PATH_SUFFIXES lib lib64 build build/default
             NO_CACHE)
set(soem_includes "")
set(soem_missing "")
foreach(header soem/soem.h soem/ec_options.h nicdrv.h osal.h osal_defs.h)
  unset(folder)
  find_path(folder ${header} ${soem_search} NO_CACHE PATH_SUFFIXES soem include include/soem
            build/include build/default/include oshw/linux osal osal/linux)
  list(APPEND soem_includes "${folder}")
  if(NOT folder)
    list(APPEND soem_missing ${header})
  endif()
endforeach()
if(NOT soem_library)
  list(APPEND soem_missing libsoem.a)
endif()

if(NOT soem_missing)
  message(STATUS "SOEM: ${soem_library}")
  add_library(soem STATIC IMPORTED GLOBAL)
  set_target_properties(soem PROPERTIES IMPORTED_LOCATION "${soem_library}")
  target_include_directories(soem INTERFACE ${soem_includes})
elseif(WIRETICK_SOEM)
  message(FATAL_ERROR "WIRETICK_SOEM is ${WIRETICK_SOEM}, which is no static build of SOEM 2. "
                      "It lacks: ${soem_missing}")
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/fetch_soem.py"
    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    OUTPUT_VARIABLE soem OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  message(STATUS "SOEM: ${soem}")
  file(GLOB soem_sources "${soem}/src/*.c" "${soem}/osal/linux/*.c" "${soem}/oshw/linux/*.c")
  add_library(soem STATIC ${soem_sources})
  target_include_directories(soem SYSTEM PUBLIC "${soem}/include" "${soem}/build/include"
                             "${soem}/osal" "${soem}/osal/linux" "${soem}/oshw/linux")
  target_compile_options(soem PRIVATE -w -fno-sanitize=undefined) # it reads unaligned integers
endif()
target_link_libraries(soem INTERFACE Threads::Threads)
