orrery_add_library(lattice src/transfer.cpp)
target_link_libraries(orrery_lattice PUBLIC orrery::domain orrery::io)
set_source_files_properties(src/transfer.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# What g++ needs to vectorise a rule, and takes from no attribute: to compute both sides of a
# branch, and to unroll a loop over as many as 27 populations. None of it changes a result.
set(vectorising -fno-trapping-math --param=max-completely-peel-times=32
                --param=max-completely-peeled-insns=10000 --param=max-peel-branches=1000)
target_compile_options(orrery_lattice INTERFACE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:${vectorising}>" ${without_errno})
