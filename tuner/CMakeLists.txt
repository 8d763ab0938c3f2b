# One library a folder. Each folder's CMakeLists.txt names those that it uses, which come before it here.
include(${PROJECT_SOURCE_DIR}/tools/cmake/folders.cmake)
if(MEMTUNE_LIBRARY)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
endif()
foreach(folder base runtime expression source space results formats search ptx rewrite compile checks device_link device
               freshness measure tuning batch gate header explain summary report init injected capture library cli)
  add_subdirectory(${folder})
endforeach()

add_executable(memtune main.cpp)
target_link_libraries(memtune PRIVATE memtune_cli)
if(TARGET memtune_injected)
  add_dependencies(memtune memtune_injected)
endif()
set_target_properties(memtune PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} EXPORT_NAME program)

if(MEMTUNE_LIBRARY)
  add_library(memtune_shared SHARED $<TARGET_OBJECTS:memtune_library> lasting_statics.cpp)
  target_link_options(memtune_shared PRIVATE LINKER:--wrap=__cxa_atexit)
  add_library(memtune::memtune ALIAS memtune_shared)
  target_link_libraries(memtune_shared PRIVATE memtune_library)
  target_include_directories(memtune_shared
    INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_compile_features(memtune_shared INTERFACE cxx_std_17)
  # The caller may have another CUDA runtime or another fmt, so none of ours is exported. A thread of ours outlives
  # every call, so the library is never unloaded.
  target_link_options(memtune_shared PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined LINKER:-z,nodelete)
  # With the older kind of search path, the program's own counts too. A Python from conda then gets conda's libstdc++,
  # which its other packages need, and not the system's.
  target_link_options(memtune_shared PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(memtune_shared PROPERTIES OUTPUT_NAME memtune EXPORT_NAME memtune
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH $ORIGIN/memtune)
  # A wheel cannot hold the links that a versioned name needs.
  if(NOT SKBUILD)
    set_target_properties(memtune_shared PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
  # Its workers are the program.
  add_dependencies(memtune_shared memtune)
endif()
if(MEMTUNE_PYTHON)
  add_subdirectory(python)
endif()
