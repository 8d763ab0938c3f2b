cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80 90 CACHE STRING "The header gets machine code for these too")
project(consumer LANGUAGES CXX CUDA)

if(MEMTUNE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(memtune GIT_REPOSITORY ${MEMTUNE_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(memtune)
else()
  find_package(memtune REQUIRED)
endif()

add_executable(consumer main.cu)
memtune_add_header(consumer KERNEL transpose RESULTS results)
