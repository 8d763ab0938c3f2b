memtune_folder(space USES expression source)
