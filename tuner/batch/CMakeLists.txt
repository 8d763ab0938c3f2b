memtune_folder(batch USES tuning)
