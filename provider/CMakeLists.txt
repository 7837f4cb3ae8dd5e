# The execution provider for onnxruntime. It reaches Frit only through the public headers.
file(GLOB provider_sources CONFIGURE_DEPENDS *.cpp)
add_library(frit_onnxruntime MODULE ${provider_sources})
frit_compile_by_folder(frit_onnxruntime)
target_include_directories(frit_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(frit_onnxruntime PRIVATE frit::frit)
target_link_options(frit_onnxruntime PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                             LINKER:-z,nodelete)
set_target_properties(frit_onnxruntime PROPERTIES INSTALL_RPATH $ORIGIN
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
