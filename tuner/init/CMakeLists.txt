memtune_folder(init USES space)
