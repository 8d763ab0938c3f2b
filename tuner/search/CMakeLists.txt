memtune_folder(search USES space)
# Unoptimised, Eigen is a hundred times slower, and the search would take longer than the trials that it saves.
target_compile_options(memtune_search PRIVATE $<$<NOT:$<CONFIG:Release>>:-O2>)
