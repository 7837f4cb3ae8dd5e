# The stream tests under ThreadSanitizer, which `make tsan` builds and runs. Only the code that runs
# on streams is compiled again. The linker takes the rest from the archives of the ordinary build.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE run_sources CONFIGURE_DEPENDS ${src}/runtime/*.cpp ${src}/device/cpu/*.cpp
     ${src}/threads/*.cpp)
get_target_property(api_sources frit_running_api SOURCES)
list(APPEND run_sources ${api_sources})

add_library(frit_api_archive STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:frit>)
target_link_libraries(frit_api_archive PUBLIC frit_core)
set_target_properties(frit_api_archive PROPERTIES LINKER_LANGUAGE CXX)

add_executable(stream_tsan EXCLUDE_FROM_ALL api/stream_test.cpp threads/pool_test.cpp ${run_sources})
frit_compile_by_folder(stream_tsan)
target_include_directories(stream_tsan PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(stream_tsan PRIVATE frit_api_archive GTest::gmock_main)
target_compile_definitions(stream_tsan PRIVATE FRIT_VERSION="${PROJECT_VERSION}")
target_compile_options(stream_tsan PRIVATE -fsanitize=thread -O0 -g1)
target_link_options(stream_tsan PRIVATE -fsanitize=thread)
# Lint sees these files once already.
set_target_properties(stream_tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
