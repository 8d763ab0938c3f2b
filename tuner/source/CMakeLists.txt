memtune_folder(source USES base)
