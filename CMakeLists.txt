cmake_minimum_required(VERSION 3.25)
project(frit VERSION 0.1.0 DESCRIPTION "An embeddable tensor-fusion JIT" LANGUAGES C CXX)

option(FRIT_BUILD_COMPILER "Build more than frit::runtime, which needs no LLVM" ON)
option(FRIT_BUILD_CLI "Build the frit command" ${FRIT_BUILD_COMPILER})
option(FRIT_BUILD_TESTS "Build the tests" OFF)
option(FRIT_BUILD_PYTHON "Build the Python extension; pyproject.toml sets this" OFF)
option(FRIT_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Settings)

add_subdirectory(src)
add_subdirectory(src/api)
if(FRIT_BUILD_CLI OR FRIT_BUILD_TESTS)
  add_subdirectory(cli)
endif()
include(Install)

if(FRIT_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(FRIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(tools)
endif()
