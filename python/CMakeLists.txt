# The extension module, which is installed together with its own copy of libfrit.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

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
set_target_properties(frit_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH $ORIGIN)

install(TARGETS frit_python LIBRARY DESTINATION frit COMPONENT python)
# A wheel cannot hold links, so the library takes the name that the module asks for.
install(PROGRAMS $<TARGET_FILE:frit> DESTINATION frit RENAME $<TARGET_SONAME_FILE_NAME:frit>
        COMPONENT python)
