# What `cmake --install` writes: the libraries, their headers, the command, and a package for
# `find_package(frit)`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/frit)
install(TARGETS frit_runtime EXPORT frit FILE_SET HEADERS)
if(FRIT_BUILD_COMPILER)
  install(TARGETS frit EXPORT frit FILE_SET HEADERS)
endif()
install(EXPORT frit NAMESPACE frit:: FILE frit-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(frit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/frit-config-version.cmake DESTINATION ${package_dir})

if(TARGET frit_cli)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(frit_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS frit_cli)
endif()
