# The benchmarks build their programs themselves. Here they get the warnings and clang-tidy.
add_library(benchmarks_master OBJECT ../_master/bare_soem.c ../_master/cache_reader.c
                                     ../_master/probe_stamps.c)
master_part(benchmarks_master)
target_link_libraries(benchmarks_master PRIVATE soem)

add_library(benchmarks_round_trip OBJECT ../_round_trip.c)
wiretick_warnings(benchmarks_round_trip)

add_library(benchmarks_hooked_loop OBJECT ../_hooked_loop.c)
wiretick_warnings(benchmarks_hooked_loop)
