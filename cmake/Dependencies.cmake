# Finds what the build needs, and names all that is missing at once, with its Debian package.
#
#   frit_need(GROUP DEBIAN_PACKAGE PACKAGE <the arguments of find_package>)
#   frit_need(GROUP DEBIAN_PACKAGE HEADER|LIBRARY VARIABLE FILE [HINTS FOLDER])
#
# The Makefile reads the first two arguments from this file, and installs the packages by group.
set(build_packages "")
set(missing_names "")
set(missing_packages "")
macro(frit_need group debian_package kind name)
  if("${kind}" STREQUAL "PACKAGE")
    find_package(${name} ${ARGN} QUIET)
    set(found ${${name}_FOUND})
    set(sought ${name})
  else()
    if("${kind}" STREQUAL "HEADER")
      find_path(${name} ${ARGN})
    else()
      find_library(${name} ${ARGN})
    endif()
    set(found ${${name}})
    set(sought ${ARGV4})
  endif()
  list(APPEND ${group}_packages ${debian_package})
  if(NOT found)
    list(APPEND missing_names ${sought})
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

find_package(Threads REQUIRED)
frit_need(build libxxhash-dev HEADER XXHASH_INCLUDE_DIR xxhash.h)

if(FRIT_BUILD_COMPILER)
  set(Boost_USE_STATIC_LIBS ON)
  frit_need(build libfmt-dev PACKAGE fmt 9)
  frit_need(build llvm-22-dev PACKAGE LLVM 22.1 CONFIG HINTS /usr/lib/llvm-22)
  # lld's own CMake package would bring in the shared LLVM.
  frit_need(build liblld-22-dev LIBRARY LLD_ELF liblldELF.a HINTS ${LLVM_LIBRARY_DIR})
  frit_need(build liblld-22-dev LIBRARY LLD_COMMON liblldCommon.a HINTS ${LLVM_LIBRARY_DIR})
  frit_need(build zlib1g-dev LIBRARY ZLIB_ARCHIVE libz.a)
  frit_need(build libzstd-dev LIBRARY ZSTD_ARCHIVE libzstd.a)
  frit_need(build nlohmann-json3-dev PACKAGE nlohmann_json 3)
  frit_need(build libyaml-cpp-dev PACKAGE yaml-cpp)
  frit_need(build libcpuinfo-dev LIBRARY CPUINFO_LIBRARY cpuinfo)
  frit_need(build libprotozero-dev HEADER PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
  frit_need(build libboost-context-dev PACKAGE Boost 1.74 CONFIG COMPONENTS context)
else()
  frit_need(build libfmt-dev HEADER FMT_INCLUDE_DIR fmt/format.h)
endif()

if(FRIT_BUILD_CLI OR FRIT_BUILD_TESTS)
  frit_need(build libcli11-dev PACKAGE CLI11 2)
  frit_need(build libminizip-dev LIBRARY MINIZIP_ARCHIVE libminizip.a)
endif()

if(FRIT_BUILD_PROVIDER)  # Debian 12 lacks these. `make deps` puts conda-forge's in build/onnxruntime.
  function(frit_check_onnxruntime is_fit folder)
    file(STRINGS ${folder}/onnxruntime_c_api.h version REGEX "^#define ORT_API_VERSION ")
    string(REGEX MATCH "[0-9]+" version "${version}")
    if(version LESS 24)
      set(${is_fit} FALSE PARENT_SCOPE)
    endif()
  endfunction()
  find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h VALIDATOR frit_check_onnxruntime
            HINTS ${PROJECT_SOURCE_DIR}/build/onnxruntime/include
            PATH_SUFFIXES onnxruntime onnxruntime/core/session)
endif()

if(FRIT_BUILD_TESTS)
  frit_need(test libgtest-dev PACKAGE GTest)
  frit_need(test libgmock-dev HEADER GMOCK_INCLUDE_DIR gmock/gmock.h)
  frit_need(test librapidcheck-dev PACKAGE rapidcheck)
  frit_need(test pkgconf PACKAGE PkgConfig)
endif()

if(FRIT_BUILD_PYTHON)
  frit_need(python python3-dev PACKAGE Python 3.11 COMPONENTS Interpreter Development.Module)
endif()

if(missing_packages)
  list(REMOVE_DUPLICATES missing_packages)
  list(JOIN missing_names ", " missing_names)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR " Frit's build did not find: ${missing_names}\n"
                      " On Debian, run `make deps` in Frit's checkout, or:\n"
                      "   sudo apt-get install ${missing_packages}")
endif()
