memtune_folder(base LIBRARIES memtune_libraries)
target_compile_definitions(memtune_base PUBLIC MEMTUNE_VERSION="${PROJECT_VERSION}")
