memtune_folder(explain USES tuning)
