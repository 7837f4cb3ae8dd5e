# Measures the errors of the math functions. The tests run a sample through the same library.
add_library(frit_accuracy STATIC accuracy/measure.cpp accuracy/op_kernel.cpp accuracy/samples.cpp)
frit_compile_by_folder(frit_accuracy)
target_include_directories(frit_accuracy PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(frit_accuracy PUBLIC frit_core)
target_link_libraries(math_test PRIVATE frit_accuracy)

add_executable(measure_accuracy accuracy/main.cpp)
target_link_libraries(measure_accuracy PRIVATE frit_accuracy CLI11::CLI11)

# The tests that run graphs on any engine, for `make gpu-check`. As one program they need one LLVM.
add_executable(graphs_test EXCLUDE_FROM_ALL)
foreach(folder IN ITEMS compiler fusion lower rewrite schedule)
  target_sources(graphs_test PRIVATE $<TARGET_OBJECTS:${folder}_test>)
endforeach()
target_link_libraries(graphs_test PRIVATE frit_test_helpers)
set_target_properties(graphs_test PROPERTIES LINKER_LANGUAGE CXX)

add_executable(random_graphs replay/random_graphs.cpp)
target_link_libraries(random_graphs PRIVATE frit_test_helpers CLI11::CLI11)
