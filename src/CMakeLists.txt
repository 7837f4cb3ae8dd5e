file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(api|codegen)/")

# What runs a program. frit::runtime has this alone.
set(base_sources ${sources})
list(FILTER base_sources INCLUDE REGEX
     "/src/(support(/os)?|threads|symbolic|scalar|target|graph|runtime|saved|device/(cpu|gpu|cuda|hip))/[^/]*$")
list(FILTER base_sources EXCLUDE REGEX "/(json|document|database_file|host_processor).cpp$")
add_library(frit_base OBJECT ${base_sources})
target_include_directories(frit_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(frit_base PRIVATE ${PROJECT_SOURCE_DIR}/include ${XXHASH_INCLUDE_DIR})
target_link_libraries(frit_base PUBLIC fmt::fmt PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
frit_compile_by_folder(frit_base)
if(NOT FRIT_BUILD_COMPILER)
  return()
endif()

# Everything behind the C API. The library and the tests both link it.
list(REMOVE_ITEM sources ${base_sources})
add_library(frit_core STATIC ${sources} $<TARGET_OBJECTS:frit_base>)
target_include_directories(frit_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(frit_core PRIVATE ${PROJECT_SOURCE_DIR}/include)
frit_compile_by_folder(frit_core)

target_include_directories(frit_core SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
include(LlvmLibraries)
target_link_libraries(frit_core PUBLIC fmt::fmt PRIVATE Threads::Threads ${CPUINFO_LIBRARY} ${llvm_libraries}
                                nlohmann_json::nlohmann_json ${YAML_CPP_LIBRARIES} Boost::context
                                ${CMAKE_DL_LIBS})

# Only codegen sees LLVM's headers.
file(GLOB codegen_sources CONFIGURE_DEPENDS codegen/*.cpp)
add_library(frit_codegen OBJECT ${codegen_sources})
target_include_directories(frit_codegen PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(frit_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${llvm_stubs_dir})
target_link_libraries(frit_codegen PRIVATE fmt::fmt)
frit_compile_by_folder(frit_codegen)
target_sources(frit_core PRIVATE $<TARGET_OBJECTS:frit_codegen>)
