memtune_folder(runtime)
