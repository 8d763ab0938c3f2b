memtune_folder(measure USES device)
