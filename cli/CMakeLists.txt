# The `frit` command. It reaches the library only through the public headers, and has its own copy
# of the code that writes files.
file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
set(support ${PROJECT_SOURCE_DIR}/src/support)
add_executable(frit_cli ${cli_sources} ${support}/error.cpp ${support}/os/open_file.cpp
                        ${support}/os/replace_file.cpp)
target_include_directories(frit_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
frit_compile_by_folder(frit_cli)
target_link_libraries(frit_cli PRIVATE frit::frit fmt::fmt CLI11::CLI11
                                       nlohmann_json::nlohmann_json ${MINIZIP_ARCHIVE} ${ZLIB_ARCHIVE})
target_compile_options(frit_cli PRIVATE -O1)  # The library does the work; this builds much faster.
set_target_properties(frit_cli PROPERTIES OUTPUT_NAME frit
                                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
