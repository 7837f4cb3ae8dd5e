# What `make aarch64` runs under qemu, which is too slow for whole suites. These tests have the label
# "aarch64". QEMU_CPU picks the processor: "max" has every extension, and cortex-a72 only NEON.

# Labels the test `name`. Further arguments go into its environment.
function(frit_run_on_qemu name processor)
  set_property(TEST ${name} PROPERTY LABELS aarch64)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT QEMU_CPU=${processor} ${ARGN})
endfunction()

# Runs the tests of `folder` that match `filter`, and fails if there are none.
function(frit_add_sample name processor folder filter)
  add_test(NAME ${name} COMMAND ${${folder}_program} --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests;FAILED")
  frit_run_on_qemu(${name} ${processor} RC_PARAMS=seed=1 ${ARGN})
endfunction()

# A folder without a filter runs whole. qemu 7 aborts when the fork of a threaded process starts a
# thread, so the tests of forked children are left out.
set(api_filter -Cpu/Claim.*:Host.EveryTargetCompiles:*.AForkedChild*)
set(cli_filter Files.*:Arch.TheEnvironment*:SavedCommand.AFileOfTheFirst*:SavedCommand.CodeFor*)
set(codegen_filter Codegen.*)
set(compiler_filter Seeded/*)
set(device_filter MemoryPool.*:Threads.*:Simulator.*)
set(fusion_filter Freezing.*:SymbolicFusion.AReshape*:Attention.AMaskOnTheWeightsHidesTheirInfiniteFactors)
set(gpu_filter GpuMemory.*:CompiledGraphs.*)
set(host_filter Shortage.*:Limits.Rank:Interrupts.TheProcessMayExit*:LongLife.IdleThreadsSleep)
set(lower_filter MatrixUnits.Keep*:MatrixUnits.TakeSymbolic*:MatrixUnits.LetTheScales*:Hoisting.*:Variance.*)
set(math_filter Math/Function.*)
set(rewrite_filter Seeded/*:PackedLoads.*)
set(schedule_filter Pass.*:Split.CarriesAScanFromChunkToChunk)
set(text_filter Parse*)
set(threads_filter -*.AForkedChild*)
set(compiler_environment FRIT_TEST_COUNT=30 FRIT_TEST_WIDTHS=1)
set(math_environment GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=0)
set(rewrite_environment FRIT_TEST_COUNT=6)
foreach(folder IN LISTS folders)
  if(NOT DEFINED ${folder}_filter)
    set(${folder}_filter *)
  endif()
  frit_add_sample(sample_${folder} max ${folder} ${${folder}_filter} ${${folder}_environment})
endforeach()

# Other tests emulate an instruction that the host lacks, so this one insists that all are there.
frit_add_sample(sample_dot_instructions max lower MatrixUnits.EachInstructionOfTheHostIsRight)
set_tests_properties(sample_dot_instructions PROPERTIES PASS_REGULAR_EXPRESSION
                     "ran bfdot bfmmla sdot smmla udot ummla usdot usmmla\n")

frit_add_sample(sample_simulator max compiler Seeded/RandomGraph.*
                FRIT_TEST_ENGINE=sim:gfx942 FRIT_TEST_SEED=1000 FRIT_TEST_COUNT=4)
frit_add_sample(plain_neon_api cortex-a72 api Modes.*:Host.A*)
frit_add_sample(plain_neon_compiler cortex-a72 compiler Seeded/*
                FRIT_TEST_SEED=2000 FRIT_TEST_COUNT=10 FRIT_TEST_WIDTHS=1)

foreach(name IN ITEMS example_cpp exports runtime_alone runtime_refuses steps_alone state_alone)
  frit_run_on_qemu(${name} max)
endforeach()
frit_run_on_qemu(matrix_units_alone cortex-a72)

# Executables that the build machine's own command saves, each run by frit::runtime on a processor
# that has just the instructions of its target.
set(FRIT_NATIVE_COMMAND "" CACHE FILEPATH "A frit command that runs on the build machine")
if(FRIT_NATIVE_COMMAND)
  block()
    set(frit_command ${FRIT_NATIVE_COMMAND})
    set(targets neon neon_dotprod neon_bf16)
    set(processors cortex-a72 neoverse-n1 max)
    foreach(target processor IN ZIP_LISTS targets processors)
      foreach(program IN ITEMS runtime_alone matrix_units_alone)
        frit_add_runtime_test(${program}_${target} ${CMAKE_CURRENT_SOURCE_DIR}/api/${program}.frit
                              ${target} ${${program}} "^0 of [1-9]")
        frit_run_on_qemu(${program}_${target} ${processor})
      endforeach()
    endforeach()
  endblock()
endif()
