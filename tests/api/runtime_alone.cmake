# Tests of frit::runtime, in programs that have nothing else of Frit.
foreach(program runtime_alone matrix_units_alone steps_alone state_alone user_op_alone)
  add_executable(${program} api/${program}.c)
  target_link_libraries(${program} PRIVATE frit::runtime m)
  frit_launcher(${program} ${program})
endforeach()

# Saves `graph` for `target`, and gives it to `program`, which has to print `expected`.
# A further argument goes to `frit compile`.
function(frit_add_runtime_test name graph target program expected)
  add_test(NAME ${name} COMMAND sh -c "\"$0\" compile \"$1\" --target $2 -o $3 $5 && \"$4\" $3"
                                ${frit_command} ${graph} ${target} ${name}.fritx ${program}
                                ${ARGN})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

set(graph ${CMAKE_CURRENT_SOURCE_DIR}/api/runtime_alone.frit)
frit_add_runtime_test(runtime_alone ${graph} host ${runtime_alone} "^0 of 53053 ")
frit_add_runtime_test(runtime_refuses ${graph} sm_90 ${runtime_alone}
                      "is for sm_90 .* lacks ComputeCapability 90.* has no compiler")
frit_add_runtime_test(matrix_units_alone ${CMAKE_CURRENT_SOURCE_DIR}/api/matrix_units_alone.frit host
                      ${matrix_units_alone} "^0 of 11766 ")
frit_add_runtime_test(steps_alone ${CMAKE_CURRENT_SOURCE_DIR}/api/steps_alone.frit host
                      ${steps_alone} "^1 4 9 16 25 \n")
frit_add_runtime_test(state_alone ${CMAKE_CURRENT_SOURCE_DIR}/api/state_alone.frit host
                      ${state_alone} "^5050 and 700\n" --tie=all=seen)
frit_add_runtime_test(user_op_alone ${CMAKE_CURRENT_SOURCE_DIR}/api/user_op_alone.frit host
                      ${user_op_alone} "^-2 -6 -12 status 9, running_total 'call': too much\n")
frit_add_runtime_test(installed_runtime ${PROJECT_SOURCE_DIR}/examples/attention_weights.frit host
                      ${package}/examples/run_saved "^1 0 0.5 0.5\n")
set_tests_properties(installed_runtime PROPERTIES FIXTURES_REQUIRED examples)

if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME runtime_size
           COMMAND sh -c "\"$0\" -o stripped.so \"$1\" && test $(wc -c <stripped.so) -lt 2000000"
                   ${CMAKE_STRIP} $<TARGET_FILE:frit_runtime>)
endif()
