# The extension module, which is installed in one folder with libfrit, the command and what they need.
find_package(nanobind CONFIG REQUIRED)  # pip brings it: see pyproject.toml.

file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
if(SKBUILD_SABI_VERSION)  # One module for many Pythons, which needs the package nanobind-backend.
  set(linking BACKEND_MODULE nanobind_backend)
else()
  set(linking NB_STATIC)
endif()
nanobind_add_module(frit_python ${linking} NB_SUPPRESS_WARNINGS NOMINSIZE ${native_sources})
frit_compile_by_folder(frit_python)
if(FRIT_UNITY_BUILD AND TARGET nanobind-static)
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
target_link_libraries(frit_python PRIVATE frit::frit)
set_target_properties(frit_python PROPERTIES OUTPUT_NAME _native)

# A wheel cannot hold links, so the library's file takes its soname.
set_target_properties(frit PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(frit frit_cli frit_python PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS frit frit_cli frit_python
        LIBRARY DESTINATION frit COMPONENT python NAMELINK_SKIP
        RUNTIME DESTINATION frit COMPONENT python)
if(TARGET frit_onnxruntime)
  add_dependencies(frit_python frit_onnxruntime)
  install(TARGETS frit_onnxruntime LIBRARY DESTINATION frit COMPONENT python)
  install(FILES ${PROJECT_SOURCE_DIR}/build/onnxruntime/LICENSE DESTINATION frit/licenses
          RENAME onnxruntime COMPONENT python OPTIONAL)
endif()
install(FILES _frit_command.py DESTINATION . COMPONENT python)
file(GENERATE OUTPUT BundleLibraries.cmake INPUT ${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake.in)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/BundleLibraries.cmake COMPONENT python)

# The notices of the libraries that the package includes, as Debian gives them.
foreach(package IN LISTS build_packages)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION frit/licenses RENAME ${package}
          COMPONENT python OPTIONAL)
endforeach()
