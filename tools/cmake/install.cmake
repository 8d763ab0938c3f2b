# cmake --install, the CMake package, and CPack's .deb and .tar.gz.

# NVRTC is found in the toolkit that memtune was built with, else in the usual place. LD_LIBRARY_PATH comes before both.
set_target_properties(memtune PROPERTIES INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR};/usr/local/cuda/lib64")
target_link_options(memtune PRIVATE LINKER:--enable-new-dtags)

# The program looks for its data at ../share/memtune, so these folders are not configurable.
install(TARGETS memtune EXPORT memtuneTargets RUNTIME DESTINATION bin)
install(DIRECTORY kernel_templates search_spaces DESTINATION share/memtune)
install(DIRECTORY results DESTINATION share/memtune OPTIONAL PATTERN trials EXCLUDE)
install(DIRECTORY docs examples DESTINATION share/doc/memtune)
install(FILES LICENSE README.md CHANGELOG.md DESTINATION share/doc/memtune OPTIONAL)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(memtuneConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(EXPORT memtuneTargets NAMESPACE memtune:: DESTINATION share/cmake/memtune)
install(FILES tools/cmake/memtuneConfig.cmake tools/cmake/memtune_add_header.cmake
              ${PROJECT_BINARY_DIR}/memtuneConfigVersion.cmake DESTINATION share/cmake/memtune)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The memtune project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libstdc++6 (>= 12)")
# Only suggested, since a toolkit is often installed without a package.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS cuda-toolkit-${CUDAToolkit_VERSION_MAJOR})
include(CPack)
