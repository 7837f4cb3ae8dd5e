# `make sanitize` and `make fuzz` share one build, made with Clang.
option(FRIT_SANITIZE "Build with AddressSanitizer, UBSan and libFuzzer's counters" OFF)
if(NOT FRIT_SANITIZE)
  return()
endif()

add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
                    -fno-omit-frame-pointer -gline-tables-only -Wno-deprecated-declarations)
# A kernel has no type in front of its entry point for UBSan to read.
add_compile_options(-fno-sanitize=function)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=address,undefined,fuzzer-no-link)
