# One test program for each folder, which mirrors a folder of src/.
find_package(GTest REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB helper_sources CONFIGURE_DEPENDS helpers/*.cpp)
add_library(frit_test_helpers STATIC ${helper_sources})
target_include_directories(frit_test_helpers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(frit_test_helpers PUBLIC frit_core GTest::gmock_main rapidcheck)
target_compile_definitions(frit_test_helpers PUBLIC FRIT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(frit_test_helpers PRIVATE FRIT_LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")
target_compile_options(frit_test_helpers PUBLIC -O0)  # Tests compile three times faster.

file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
foreach(file IN LISTS test_files)
  cmake_path(GET file PARENT_PATH folder)
  if(NOT TARGET ${folder}_test)
    add_executable(${folder}_test)
    if(folder MATCHES "^(api|cli)$")  # These see only what a user sees.
      target_link_libraries(${folder}_test PRIVATE frit::frit GTest::gmock_main)
      target_compile_options(${folder}_test PRIVATE -O0)
    else()
      target_link_libraries(${folder}_test PRIVATE frit_test_helpers)
    endif()
    add_test(NAME ${folder} COMMAND ${folder}_test)
    set_tests_properties(${folder} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
  endif()
  target_sources(${folder}_test PRIVATE ${file})
endforeach()

include(api/package.cmake)
include(api/thread_sanitizer.cmake)

add_dependencies(cli_test frit_cli)
target_link_libraries(cli_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE FRIT_COMMAND="$<TARGET_FILE:frit_cli>"
                                            FRIT_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
