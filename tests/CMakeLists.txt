# One test program for each folder, which mirrors a folder of src/.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB helper_sources CONFIGURE_DEPENDS helpers/*.cpp)
add_library(frit_test_helpers STATIC ${helper_sources})
target_include_directories(frit_test_helpers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(frit_test_helpers PUBLIC frit_core GTest::gmock_main rapidcheck)
target_compile_definitions(frit_test_helpers PUBLIC FRIT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(frit_test_helpers PUBLIC -O0)  # Tests compile three times faster.

file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
foreach(file IN LISTS test_files)
  cmake_path(GET file PARENT_PATH folder)
  if(NOT TARGET ${folder}_test)
    add_executable(${folder}_test)
    target_link_libraries(${folder}_test PRIVATE frit_test_helpers)
    add_test(NAME ${folder} COMMAND ${folder}_test)
    set_tests_properties(${folder} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
  endif()
  target_sources(${folder}_test PRIVATE ${file})
endforeach()
