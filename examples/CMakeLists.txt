# Also a project of its own, which uses an installed Frit.
cmake_minimum_required(VERSION 3.25)
project(frit_examples LANGUAGES C CXX)

if(NOT TARGET frit::frit)
  find_package(frit REQUIRED)
endif()

add_executable(softmax softmax.cpp)
target_link_libraries(softmax PRIVATE frit::frit)

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE frit::frit)

add_executable(detect_speech detect_speech.cpp)
target_link_libraries(detect_speech PRIVATE frit::frit)

add_executable(generate_tokens generate_tokens.cpp)
target_link_libraries(generate_tokens PRIVATE frit::frit)

add_executable(streams streams.cpp)
target_link_libraries(streams PRIVATE frit::frit)
target_compile_options(streams PRIVATE -fno-exceptions)

add_executable(axpy axpy.c)
target_link_libraries(axpy PRIVATE frit::frit)
set_target_properties(axpy PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

add_executable(capabilities capabilities.c)
target_link_libraries(capabilities PRIVATE frit::frit)
set_target_properties(capabilities PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

add_executable(run_saved run_saved.cpp)
target_link_libraries(run_saved PRIVATE frit::runtime)

add_executable(run_exported run_exported.cpp)
target_link_libraries(run_exported PRIVATE frit::runtime)
