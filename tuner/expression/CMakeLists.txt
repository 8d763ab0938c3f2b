memtune_folder(expression USES base runtime)
