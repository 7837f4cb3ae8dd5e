# Sets llvm_libraries to the archives of lld and of the back ends that Frit uses.
set(back_ends X86 AArch64 NVPTX AMDGPU)
set(components lto dtlto option)
foreach(name IN LISTS back_ends)
  list(APPEND components ${name}codegen ${name}desc ${name}info)
endforeach()
llvm_map_components_to_libnames(llvm_libraries ${components})

# lld's own CMake package would bring in the shared LLVM.
find_library(LLD_ELF liblldELF.a HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(LLD_COMMON liblldCommon.a HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
list(PREPEND llvm_libraries ${LLD_ELF} ${LLD_COMMON})

# src/codegen/code_object.cpp stands in for Polly, and includes these stubs of the other back ends.
set_property(TARGET LLVMExtensions PROPERTY INTERFACE_LINK_LIBRARIES LLVMSupport)
set(stubs "")
foreach(name IN LISTS LLVM_TARGETS_TO_BUILD)
  set(parts AsmParser)
  if(NOT name IN_LIST back_ends)
    list(APPEND parts TargetInfo Target TargetMC AsmPrinter)
  endif()
  foreach(part IN LISTS parts)
    string(APPEND stubs "extern \"C\" void LLVMInitialize${name}${part}() {}\n")
  endforeach()
endforeach()
set(llvm_stubs_dir ${PROJECT_BINARY_DIR}/llvm_stubs)
file(CONFIGURE OUTPUT ${llvm_stubs_dir}/unused_llvm_targets.inc CONTENT "${stubs}")
