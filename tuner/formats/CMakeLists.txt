memtune_folder(formats USES results)
target_compile_definitions(memtune_formats PRIVATE MEMTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
