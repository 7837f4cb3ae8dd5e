# Tests of what Frit ships: the examples, the exported symbols, the installed package and the build.
add_test(NAME example_cpp COMMAND softmax)
set_tests_properties(example_cpp PROPERTIES PASS_REGULAR_EXPRESSION "^1 kernel: 0.090 0.245 0.665\n")
target_compile_options(axpy PRIVATE -pedantic-errors)

add_test(NAME example_capabilities COMMAND capabilities)
set_tests_properties(example_capabilities PROPERTIES PASS_REGULAR_EXPRESSION
                     "^cpu has bf16\ncpu: u8 i8 .* i2\ngfx942: 65536 bytes of LDS, bf16 emulated\n$")
target_compile_options(capabilities PRIVATE -pedantic-errors)

# No function may leave this list once it is released.
add_test(NAME exports
         COMMAND sh -c "$0 --dynamic --defined-only --format=just-symbols $1 | sed -n s/@@.*//p | \
                        LC_ALL=C sort | diff $2 - && ! $0 --dynamic --defined-only $1 | grep -vi frit_"
                 ${CMAKE_NM} $<TARGET_FILE:frit> ${CMAKE_CURRENT_LIST_DIR}/exports.txt)

set(package ${CMAKE_CURRENT_BINARY_DIR}/package)
add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${package})
add_test(NAME installed_command COMMAND ${package}/${CMAKE_INSTALL_BINDIR}/frit --version)
add_test(NAME installed_package
         COMMAND ${CMAKE_CTEST_COMMAND}
                 --build-and-test ${PROJECT_SOURCE_DIR}/examples ${package}/examples
                 --build-generator ${CMAKE_GENERATOR}
                 --build-options -DCMAKE_PREFIX_PATH=${package}
                                 -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}
                                 -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                 --test-command ${package}/examples/softmax)
add_test(NAME installed_pkg_config
         COMMAND sh -c "$0 $1 $(pkg-config --cflags --libs frit) -o $2 && $2"
                 ${CMAKE_C_COMPILER} ${PROJECT_SOURCE_DIR}/examples/axpy.c ${package}/axpy)
set(installed_libraries ${package}/${CMAKE_INSTALL_LIBDIR})
set_tests_properties(installed_pkg_config PROPERTIES ENVIRONMENT
                     "PKG_CONFIG_PATH=${installed_libraries}/pkgconfig;LD_LIBRARY_PATH=${installed_libraries}")
add_test(NAME installed_c COMMAND ${package}/examples/axpy)
add_test(NAME without_exceptions COMMAND ${package}/examples/streams)
add_test(NAME failure_without_exceptions
         COMMAND sh -c "ulimit -c 0; $0 tpu || echo ended by $(kill -l $?)"
                 ${package}/examples/streams)
set_tests_properties(installed_c installed_pkg_config PROPERTIES PASS_REGULAR_EXPRESSION "^12 24 36\n")
set_tests_properties(without_exceptions PROPERTIES PASS_REGULAR_EXPRESSION "^4 7 10 in 3 kernels")
set_tests_properties(failure_without_exceptions PROPERTIES
                     PASS_REGULAR_EXPRESSION "^there is no engine 'tpu'.*ended by (ILL|TRAP)")
set_tests_properties(installed_c without_exceptions failure_without_exceptions PROPERTIES
                     FIXTURES_REQUIRED examples)
set_tests_properties(installed_package PROPERTIES FIXTURES_SETUP examples)
set_tests_properties(install PROPERTIES FIXTURES_SETUP package)
set_tests_properties(installed_command installed_package installed_pkg_config PROPERTIES
                     FIXTURES_REQUIRED package)

# A build that lacks packages names them, and says how to get them.
function(frit_add_missing_test name packages)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} --fresh -S ${PROJECT_SOURCE_DIR} -B ${name}
                                -G ${CMAKE_GENERATOR} ${ARGN})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION
                       "did not find: .*`make deps`.*apt-get install ${packages}\n")
endfunction()
frit_add_missing_test(one_package_missing libcli11-dev -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON)

# With every search confined to a folder that does not exist, none may end the build before the list.
file(STRINGS ${PROJECT_SOURCE_DIR}/cmake/Dependencies.cmake all_packages REGEX "^ *frit_need")
list(TRANSFORM all_packages REPLACE "^ *frit_need.[a-z]+ ([^ ]+) .*" "\\1")
list(REMOVE_DUPLICATES all_packages)
list(JOIN all_packages " " all_packages)
string(REPLACE "+" "[+]" all_packages "${all_packages}")
frit_add_missing_test(all_packages_missing "${all_packages}"
                      -DFRIT_BUILD_TESTS=ON -DFRIT_BUILD_PYTHON=ON
                      -DCMAKE_FIND_ROOT_PATH=${CMAKE_CURRENT_BINARY_DIR}/nothing
                      -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY
                      -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON
                      -DCMAKE_DISABLE_FIND_PACKAGE_Python=ON)
