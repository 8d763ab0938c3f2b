memtune_folder(device USES compile formats runtime)

# The support kernels travel in the program as text, and NVRTC compiles them for whatever GPU it meets.
memtune_read(buffer_view buffer_view.h)
memtune_read(element_rules element_rules.cuh)
memtune_read(support_kernels support_kernels.cu)
string(REPLACE "#include \"element_rules.cuh\"" "${element_rules}" support_kernels "${support_kernels}")
string(REPLACE "#include \"buffer_view.h\"" "${buffer_view}" support_kernels "${support_kernels}")
string(REPLACE "#pragma once" "" support_kernels "${support_kernels}")
file(CONFIGURE OUTPUT generated/support_kernels.inc CONTENT "R\"cuda(@support_kernels@)cuda\"\n" @ONLY)
memtune_read(digest_kernel digest_kernel.cu)
foreach(part digest_terms.cuh digest_sums.h element_rules.cuh buffer_view.h)
  memtune_read(text ${part})
  string(REPLACE "#include \"${part}\"" "${text}" digest_kernel "${digest_kernel}")
endforeach()
string(REPLACE "#pragma once" "" digest_kernel "${digest_kernel}")
file(CONFIGURE OUTPUT generated/digest_kernel.inc CONTENT "R\"cuda(@digest_kernel@)cuda\"\n" @ONLY)
memtune_read(watch_routines watch_routines.ptx)
file(CONFIGURE OUTPUT generated/watch_routines.inc CONTENT "R\"ptx(@watch_routines@)ptx\"\n" @ONLY)
target_include_directories(memtune_device PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# CUPTI is loaded only to explain a kernel, so the build needs no more than its headers.
find_path(MEMTUNE_CUPTI_INCLUDE cupti_range_profiler.h
          HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
if(MEMTUNE_CUPTI_INCLUDE)
  target_include_directories(memtune_device SYSTEM PRIVATE ${MEMTUNE_CUPTI_INCLUDE})
endif()
