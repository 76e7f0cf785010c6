# The toolchain for 64-bit Arm, with Debian's gcc-aarch64-linux-gnu: docs/guides/install.md.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(WIRETICK_VIRTUAL_BENCH OFF CACHE BOOL "The virtual bench is not cross-built")

# A SOEM or an IgH that is installed for this machine would not link.
set(CMAKE_FIND_ROOT_PATH /usr/aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
