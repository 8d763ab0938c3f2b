memtune_folder(ptx USES source)

memtune_read(watch_routines watch_routines.ptx)
file(CONFIGURE OUTPUT generated/watch_routines.inc CONTENT "R\"ptx(@watch_routines@)ptx\"\n" @ONLY)
target_include_directories(memtune_ptx PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
