# libfrit and libfrit_runtime, which export the C API and nothing else.
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/frit/*)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The functions that need no compiler, which both have.
set(running_sources architecture boundary devices dtype engine executable load_executable modes
                    run run_by_name state stream tensors user_ops)
list(TRANSFORM running_sources REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/\\0.cpp")
add_library(frit_running_api OBJECT ${running_sources})
frit_compile_by_folder(frit_running_api)
target_include_directories(frit_running_api PRIVATE ${PROJECT_SOURCE_DIR}/include ..)
target_link_libraries(frit_running_api PRIVATE fmt::fmt)
target_compile_definitions(frit_running_api PRIVATE FRIT_VERSION="${PROJECT_VERSION}")

function(frit_add_library target alias)
  add_library(${target} SHARED ${ARGN} $<TARGET_OBJECTS:frit_running_api>)
  add_library(frit::${alias} ALIAS ${target})
  frit_compile_by_folder(${target})
  target_sources(${target} PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include
                                                   FILES ${public_headers})
  target_compile_features(${target} INTERFACE cxx_std_20)
  # The host may have an LLVM of its own, so ours stays hidden. Threads outlive `dlclose`, and so
  # must the library. support/os/process_exit.cpp explains the wrap.
  target_link_options(${target} PRIVATE LINKER:--version-script=${version_script}
                                        LINKER:--exclude-libs,ALL LINKER:-z,nodelete
                                        LINKER:--wrap=__cxa_atexit)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${alias} VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR}
                                             LINK_DEPENDS ${version_script}
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

frit_add_library(frit_runtime runtime runtime_only/left_out.cpp)
target_link_libraries(frit_runtime PRIVATE frit_base)
if(NOT FRIT_SANITIZE)  # The sanitizers' own functions are in the program.
  target_link_options(frit_runtime PRIVATE LINKER:--no-undefined)
endif()

if(FRIT_BUILD_COMPILER)
  file(GLOB api_sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM api_sources ${running_sources})
  frit_add_library(frit frit ${api_sources})
  target_link_libraries(frit PRIVATE frit_core)
endif()
