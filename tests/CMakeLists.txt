# One test program for each folder, which mirrors a folder of src/.
file(GLOB helper_sources CONFIGURE_DEPENDS helpers/*.cpp)
file(GLOB interpreter_sources CONFIGURE_DEPENDS helpers/ptx/*.cpp)
add_library(frit_ptx_interpreter STATIC ${interpreter_sources})
frit_compile_by_folder(frit_ptx_interpreter)
target_include_directories(frit_ptx_interpreter PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(frit_ptx_interpreter PUBLIC frit_core)
add_library(frit_test_helpers STATIC ${helper_sources} ${PROJECT_SOURCE_DIR}/src/api/devices.cpp)
frit_compile_by_folder(frit_test_helpers)
target_include_directories(frit_test_helpers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
                                             PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(frit_test_helpers PUBLIC frit_ptx_interpreter GTest::gmock_main rapidcheck)
target_compile_definitions(frit_test_helpers PUBLIC FRIT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(frit_test_helpers PRIVATE FRIT_LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")
target_compile_options(frit_test_helpers PUBLIC -O0)  # Tests compile three times faster.

# Sets `variable` to a file that starts the program `target`. ctest puts the emulator of a cross build
# before a test's own command, but not before the programs that a test starts, so there it is a script.
function(frit_launcher variable target)
  set(launcher $<TARGET_FILE:${target}>)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    set(launcher ${CMAKE_CURRENT_BINARY_DIR}/emulated/${target})
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
    # A death test starts its program again by its first argument, which qemu takes from QEMU_ARGV0.
    file(GENERATE OUTPUT ${launcher}
         CONTENT "#!/bin/sh\nQEMU_ARGV0=$0 exec '${emulator}' '$<TARGET_FILE:${target}>' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endif()
  set(${variable} ${launcher} PARENT_SCOPE)
endfunction()
frit_launcher(frit_command frit_cli)

# Cuts a long program into parts, which ctest starts first and runs side by side.
function(frit_add_shards folder count)
  math(EXPR last "${count} - 1")
  foreach(shard RANGE ${last})
    add_test(NAME ${folder}_${shard} COMMAND ${folder}_test)
    set_tests_properties(${folder}_${shard} PROPERTIES COST 100 ENVIRONMENT
                         "GTEST_TOTAL_SHARDS=${count};GTEST_SHARD_INDEX=${shard}")
  endforeach()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB test_files ${folder}/*_test.cpp)
  add_executable(${folder}_test ${test_files})
  frit_compile_by_folder(${folder}_test)
  frit_launcher(${folder}_program ${folder}_test)
  if(folder MATCHES "^(api|cli|host)$")  # These see only what a user sees.
    target_link_libraries(${folder}_test PRIVATE frit::frit GTest::gmock_main)
    target_compile_options(${folder}_test PRIVATE -O0)
    target_include_directories(${folder}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  else()
    target_link_libraries(${folder}_test PRIVATE frit_test_helpers)
  endif()
  if(folder STREQUAL compiler)
    frit_add_shards(${folder} 4)
  else()
    add_test(NAME ${folder} COMMAND ${${folder}_program})
    set_tests_properties(${folder} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
  endif()
endforeach()

# The API's tests that hold on every engine, again on a simulated GPU of each vendor.
foreach(target IN ITEMS sm_90 gfx942)
  add_test(NAME api_${target} COMMAND api_test --gtest_filter=Run.*:Modes.*:Copies.*:Events.*:ControlFlow.*:States.*:Service.*:UserOps.*)
  set_tests_properties(api_${target} PROPERTIES ENVIRONMENT FRIT_TEST_ENGINE=sim:${target})
endforeach()

# So do the graphs of the other suites. Each simulator gets a sample of its own of the random ones.
set(first_seed 1000)
foreach(target IN ITEMS sm_90 gfx942 gfx1100)
  add_test(NAME compiler_${target} COMMAND compiler_test --gtest_filter=Seeded/RandomGraph*:Control.*)
  add_test(NAME fusion_${target} COMMAND fusion_test --gtest_filter=Contraction*:Attention.*:Ordered.*:NarrowSums.*)
  set_tests_properties(compiler_${target} fusion_${target} PROPERTIES ENVIRONMENT
                       "FRIT_TEST_ENGINE=sim:${target};FRIT_TEST_SEED=${first_seed};FRIT_TEST_COUNT=60")
  math(EXPR first_seed "${first_seed} + 1000")
endforeach()
# Each form of kernel again, as the PTX that LLVM writes.
add_test(NAME lower_ptx COMMAND lower_test
         --gtest_filter=SimtMatmul.*:SimtAttention.*:SimtPointwise.*:SimtReduction.*:SimtTranspose.*:SimtGather.*:SimtScatter.*:SimtParallel*)
add_test(NAME compiler_ptx COMMAND compiler_test --gtest_filter=Seeded/RandomGraph*)
set_tests_properties(lower_ptx compiler_ptx PROPERTIES ENVIRONMENT
                     "FRIT_TEST_ENGINE=ptx:sm_90;FRIT_TEST_SEED=${first_seed};FRIT_TEST_COUNT=10")
foreach(folder IN ITEMS rewrite schedule)
  add_test(NAME ${folder}_sm_90 COMMAND ${folder}_test)
  set_tests_properties(${folder}_sm_90 PROPERTIES ENVIRONMENT FRIT_TEST_ENGINE=sim:sm_90)
endforeach()

include(fuzz/fuzz.cmake)
if(NOT FRIT_SANITIZE)
  include(api/package.cmake)
  include(api/runtime_alone.cmake)
  include(api/thread_sanitizer.cmake)
endif()

target_compile_definitions(api_test PRIVATE FRIT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(cli_test frit_cli)
target_link_libraries(cli_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE FRIT_COMMAND="${frit_command}"
                                            FRIT_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

add_subdirectory(gpu/stand_in)
target_link_libraries(gpu_test PRIVATE stand_in_driver stand_in_blaslt)
# The stand-in performs copies, but no compiled kernel.
add_test(NAME api_stand_in COMMAND api_test --gtest_filter=Copies.*:EngineNames.*:Events.Profiling*)
set_tests_properties(api_stand_in PROPERTIES ENVIRONMENT
                     "FRIT_TEST_ENGINE=cuda:1;LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/drivers/cuda")
add_dependencies(cli_test stand_in_driver)
target_compile_definitions(cli_test PRIVATE
                           $<TARGET_PROPERTY:stand_in_driver,INTERFACE_COMPILE_DEFINITIONS>)

if(CMAKE_CROSSCOMPILING_EMULATOR AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  include(aarch64_sample.cmake)
endif()

# No test reads or fills the user's disk cache.
get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT FRIT_CACHE_MEGABYTES=0)
