memtune_folder(gate USES tuning)
