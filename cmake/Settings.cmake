# Compiler settings that every target shares.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
include(Unity)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${FRIT_WARNINGS_AS_ERRORS})

# Designated initialisers leave fields at their defaults on purpose. Host arithmetic must round
# after every op, as kernels do.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-restrict)  # GCC 12 reports it wrongly inside std::string.
endif()

# The Python package builds the library again, in a folder of its own, from this cache. Unity files
# lie in the build folder, so their paths must count from there.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  if(FRIT_UNITY_BUILD)
    list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_BINARY_DIR})
  endif()
endif()

include(Dependencies)
if(NOT FRIT_BUILD_COMPILER)
  # With fmt made from its headers, a build for another processor needs nothing but its compiler.
  file(CONFIGURE OUTPUT fmt.cpp CONTENT "#define FMT_HEADER_ONLY\n#include <fmt/format.h>\n")
  add_library(frit_fmt STATIC ${PROJECT_BINARY_DIR}/fmt.cpp)
  add_library(fmt::fmt ALIAS frit_fmt)
  target_include_directories(frit_fmt SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
  target_compile_options(frit_fmt PRIVATE -fkeep-inline-functions)
endif()

# The sysroot's own LLVM has programs that cannot run here.
if(CMAKE_CROSSCOMPILING AND FRIT_BUILD_COMPILER)
  set(LLVM_TOOLS_BINARY_DIR /usr/lib/llvm-${LLVM_VERSION_MAJOR}/bin)
endif()

# lld links LLVM's archives several times faster than the default linker.
if(EXISTS ${LLVM_TOOLS_BINARY_DIR}/ld.lld)
  add_link_options(-B${LLVM_TOOLS_BINARY_DIR} -fuse-ld=lld)
endif()
# The disk cache tells builds apart by their ids.
add_link_options(LINKER:--gc-sections LINKER:--build-id)
