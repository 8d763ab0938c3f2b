memtune_folder(tuning USES freshness measure search)
