# What `cmake --install` writes: the libraries, their headers, the command, and packages for
# `find_package(frit)` and pkg-config.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/frit)
set(libraries frit_runtime)
if(FRIT_BUILD_COMPILER)
  list(APPEND libraries frit)
endif()
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
foreach(library IN LISTS libraries)
  install(TARGETS ${library} EXPORT frit FILE_SET HEADERS)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/frit.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
install(EXPORT frit NAMESPACE frit:: FILE frit-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(frit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/frit-config-version.cmake DESTINATION ${package_dir})

if(TARGET frit_onnxruntime)
  install(TARGETS frit_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(TARGET frit_cli)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(frit_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS frit_cli)
endif()
