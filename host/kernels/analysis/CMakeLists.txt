add_library(wiretick_analysis SHARED columns.c histogram.c numbering.c stability.c timing.c)
# No fused multiply-add, so that every machine gives the same figures.
target_compile_options(wiretick_analysis PRIVATE -ffp-contract=off)
target_link_libraries(wiretick_analysis PRIVATE m)
wiretick_warnings(wiretick_analysis)
wiretick_install(wiretick_analysis)
