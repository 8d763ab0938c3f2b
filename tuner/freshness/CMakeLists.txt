memtune_folder(freshness USES compile formats)
