add_library(wiretick_stream SHARED crc.c scan.c split.c)
target_include_directories(wiretick_stream PUBLIC . generated)
wiretick_warnings(wiretick_stream)
wiretick_install(wiretick_stream)
