# One library a folder. Each may use only those before it.
set(below memtune_libraries)
foreach(layer base space results search compile device tuning emit cli)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_library(memtune_${layer} STATIC ${sources})
  target_include_directories(memtune_${layer} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(memtune_${layer} PUBLIC ${below})
  set(below memtune_${layer})
endforeach()
add_library(memtune_all ALIAS ${below})
target_compile_definitions(memtune_space PRIVATE MEMTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(memtune_base PUBLIC MEMTUNE_VERSION="${PROJECT_VERSION}")
list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_include)
target_compile_definitions(memtune_compile PRIVATE MEMTUNE_TOOLKIT_INCLUDE="${toolkit_include}")
target_link_libraries(memtune_compile PUBLIC memtune_cuda)

# The support kernels travel in the program as text, and NVRTC compiles them for whatever GPU it meets.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS device/buffer_view.h device/support_kernels.cu)
file(READ device/buffer_view.h buffer_view)
file(READ device/support_kernels.cu support_kernels)
string(REPLACE "#pragma once" "" buffer_view "${buffer_view}")
string(REPLACE "#include \"buffer_view.h\"" "${buffer_view}" support_kernels "${support_kernels}")
file(CONFIGURE OUTPUT generated/support_kernels.inc CONTENT "R\"cuda(@support_kernels@)cuda\"\n" @ONLY)
target_include_directories(memtune_device PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# So does the code that every generated header carries.
set(header_runtime "")
foreach(part whole number plan nearest selection launcher)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS emit/header_runtime/${part}.h)
  file(READ emit/header_runtime/${part}.h text)
  string(REGEX REPLACE "(#pragma once|#include \"[a-z.]+\")\n\n" "" text "${text}")
  string(APPEND header_runtime "constexpr std::string_view ${part}_runtime = R\"cpp(${text})cpp\";\n")
endforeach()
file(CONFIGURE OUTPUT generated/header_runtime.inc CONTENT "@header_runtime@" @ONLY)
target_include_directories(memtune_emit PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# And the report's page, with its style and scripts in their places.
set(report_script "")
foreach(part elements.js plot.js charts.js main.js)
  file(READ emit/report/${part} text)
  string(APPEND report_script "${text}")
endforeach()
file(READ emit/report/style.css report_style)
file(READ emit/report/page.html report_page)
string(CONFIGURE "${report_page}" report_page @ONLY)
file(CONFIGURE OUTPUT generated/report_page.inc CONTENT "R\"html(@report_page@)html\"\n" @ONLY)
file(GLOB report_parts emit/report/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${report_parts})

# CUPTI is loaded only to explain a kernel, so the build needs no more than its headers.
find_path(MEMTUNE_CUPTI_INCLUDE cupti_range_profiler.h
          HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
if(MEMTUNE_CUPTI_INCLUDE)
  target_include_directories(memtune_device SYSTEM PRIVATE ${MEMTUNE_CUPTI_INCLUDE})
endif()

add_executable(memtune main.cpp)
target_link_libraries(memtune PRIVATE memtune_all)
set_target_properties(memtune PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Unoptimised, Eigen is a hundred times slower, and the search would take longer than the trials that it saves.
target_compile_options(memtune_search PRIVATE $<$<NOT:$<CONFIG:Release>>:-O2>)
