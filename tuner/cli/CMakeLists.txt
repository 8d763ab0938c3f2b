memtune_folder(cli USES batch explain header init report)
