# The readers under test, for the fuzzer and for the test that replays what it has found.
add_library(frit_fuzzed OBJECT fuzz/exercise.cpp fuzz/readers.cpp)
frit_compile_by_folder(frit_fuzzed)
target_include_directories(frit_fuzzed PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_link_libraries(frit_fuzzed PUBLIC frit_test_helpers)
target_sources(frit_fuzzed INTERFACE $<TARGET_OBJECTS:frit> $<TARGET_OBJECTS:frit_running_api>)

add_library(frit_tensor_files STATIC ../cli/elements.cpp ../cli/files.cpp ../cli/input_files.cpp
                                     ../cli/npy.cpp ../cli/npz.cpp)
frit_compile_by_folder(frit_tensor_files)
target_include_directories(frit_tensor_files PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                     ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(frit_tensor_files PRIVATE frit_core fmt::fmt ${MINIZIP_ARCHIVE} ${ZLIB_ARCHIVE})
set_target_properties(frit_tensor_files PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # Linted in cli/.
target_link_libraries(frit_fuzzed PUBLIC frit_tensor_files)
target_link_libraries(fuzz_test PRIVATE frit_fuzzed)

# Every build compiles the fuzzer, and one with libFuzzer links it.
set(fuzzer_sources fuzz/main.cpp fuzz/mutate_protobuf.cpp fuzz/mutate_text.cpp)
if(FRIT_SANITIZE)
  add_executable(fuzzer ${fuzzer_sources})
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_compile_options(fuzzer PRIVATE -fno-sanitize=fuzzer-no-link)
else()
  add_library(fuzzer OBJECT ${fuzzer_sources})
endif()
frit_compile_by_folder(fuzzer)
target_link_libraries(fuzzer PRIVATE frit_fuzzed)
