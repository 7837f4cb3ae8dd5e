# One library stands in for both vendors' drivers. Each folder under build/tests/drivers has it by
# one vendor's name, for LD_LIBRARY_PATH.
add_library(stand_in_driver SHARED entry_points.cpp machine.cpp)
target_compile_options(stand_in_driver PRIVATE -O0)

set(drivers ${PROJECT_BINARY_DIR}/tests/drivers)
add_custom_command(TARGET stand_in_driver POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${drivers}/cuda ${drivers}/hip
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:stand_in_driver> ${drivers}/cuda/libcuda.so.1
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:stand_in_driver> ${drivers}/hip/libamdhip64.so)
target_compile_definitions(stand_in_driver INTERFACE FRIT_STAND_INS="${drivers}")

add_library(stand_in_blaslt SHARED blaslt.cpp)
target_link_libraries(stand_in_blaslt PRIVATE stand_in_driver)
target_compile_options(stand_in_blaslt PRIVATE -O3)  # It computes large products.
target_compile_definitions(stand_in_blaslt INTERFACE
                           FRIT_STAND_IN_BLASLT="$<TARGET_FILE:stand_in_blaslt>")
