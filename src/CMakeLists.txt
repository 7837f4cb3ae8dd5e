# Everything behind the C API. The library and the tests both link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/src/api/[^/]*$")
add_library(frit_core STATIC ${sources})
target_include_directories(frit_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(nlohmann_json 3 REQUIRED)
find_package(yaml-cpp REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)
include(LlvmLibraries)
target_link_libraries(frit_core PUBLIC fmt::fmt PRIVATE OpenMP::OpenMP_CXX ${llvm_libraries}
                                nlohmann_json::nlohmann_json ${YAML_CPP_LIBRARIES} Boost::context)

# Only codegen sees LLVM's headers.
set(codegen_sources ${sources})
list(FILTER codegen_sources INCLUDE REGEX "/src/codegen/[^/]*$")
set_source_files_properties(${codegen_sources} PROPERTIES
                            COMPILE_OPTIONS "-isystem${LLVM_INCLUDE_DIRS};-isystem${llvm_stubs_dir}")
