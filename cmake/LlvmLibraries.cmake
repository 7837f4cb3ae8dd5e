# Sets llvm_libraries to the archives of lld and of the back ends that Frit uses.
set(back_ends X86 AArch64 NVPTX AMDGPU)
set(components lto dtlto option)
foreach(name IN LISTS back_ends)
  list(APPEND components ${name}codegen ${name}desc ${name}info)
endforeach()
llvm_map_components_to_libnames(llvm_libraries ${components})
list(PREPEND llvm_libraries ${LLD_ELF} ${LLD_COMMON})

# The compressors are linked in and hidden, as LLVM is. Nothing calls Z3, which Debian's LLVM lists.
set_property(TARGET LLVMSupport PROPERTY INTERFACE_LINK_LIBRARIES
             LLVMDemangle ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE} ${CMAKE_DL_LIBS} rt m)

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
