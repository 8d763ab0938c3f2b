memtune_folder(device_link USES checks LIBRARIES memtune_cuda)
