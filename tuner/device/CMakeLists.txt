memtune_folder(device USES compile device_link formats runtime)

# CUPTI is loaded only to explain a kernel, so the build needs no more than its headers.
find_path(MEMTUNE_CUPTI_INCLUDE cupti_range_profiler.h
          HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
if(MEMTUNE_CUPTI_INCLUDE)
  target_include_directories(memtune_device SYSTEM PRIVATE ${MEMTUNE_CUPTI_INCLUDE})
endif()
