memtune_folder(cli USES batch explain gate header init report)
