# libfrit, which exports the C API and nothing else.
find_package(nlohmann_json 3 REQUIRED)

file(GLOB api_sources CONFIGURE_DEPENDS *.cpp)
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/frit/*)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(frit SHARED ${api_sources})
add_library(frit::frit ALIAS frit)
frit_compile_by_folder(frit)
target_sources(frit PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include
                                            FILES ${public_headers})
target_link_libraries(frit PRIVATE frit_core nlohmann_json::nlohmann_json)
target_compile_features(frit INTERFACE cxx_std_20)
target_compile_definitions(frit PRIVATE FRIT_VERSION="${PROJECT_VERSION}")

# The host may have an LLVM of its own, so ours stays hidden. Threads outlive `dlclose`, and so must
# the library.
target_link_options(frit PRIVATE LINKER:--version-script=${version_script} LINKER:--exclude-libs,ALL
                                 LINKER:-z,nodelete)
set_target_properties(frit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                      LINK_DEPENDS ${version_script}
                                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
