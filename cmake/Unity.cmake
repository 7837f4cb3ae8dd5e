# Most of a file's compile time, and of clang-tidy's, goes to headers and templates that its
# neighbours need too. So release builds compile the files of a folder as one unit, in which names
# must differ also where they are local to a file. Other builds go file by file, which is quicker
# after an edit.
include(CMakeDependentOption)
cmake_dependent_option(FRIT_UNITY_BUILD "Compile the files of each folder as one unit" ON
                       "CMAKE_BUILD_TYPE STREQUAL Release" OFF)

# Call this once the target has all of its sources.
function(frit_compile_by_folder target)
  if(NOT FRIT_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                        UNITY_BUILD_CODE_BEFORE_INCLUDE
                        "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  # By default, compilers take an included file for a header, where a constant may go unused.
  target_compile_options(${target} PRIVATE
                         $<$<CXX_COMPILER_ID:GNU>:-Wunused-const-variable=2 -Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    cmake_path(GET path PARENT_PATH folder)
    # Each unit costs seconds of headers, so these take their subfolders in.
    string(REGEX REPLACE "^(src/lower/[^/]+|src/schedule|src/rewrite|src/compiler)/.*" "\\1" folder "${folder}")
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
