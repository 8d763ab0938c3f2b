# memtune_folder(<name> USES <folder>... [LIBRARIES <library>...])
# Makes the library memtune_<name> of the current folder's sources.
function(memtune_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  if(sources)
    add_library(memtune_${name} STATIC ${sources})
    set(scope PUBLIC)
  else()
    add_library(memtune_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  # With tuner/ on the include path, any folder could include any other. So each folder is reached through a link in an
  # include folder of its own, which only those that use it are given.
  set(links ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${links})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${links}/${name} SYMBOLIC)
  target_include_directories(memtune_${name} ${scope} ${links})
  list(TRANSFORM arg_USES PREPEND memtune_)
  target_link_libraries(memtune_${name} ${scope} ${arg_USES} ${arg_LIBRARIES})
endfunction()

# memtune_read(<variable> <file>)
# Reads a file whose text is built into the program, such that an edit of it configures the build again.
function(memtune_read variable file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()
