memtune_folder(results USES space)
