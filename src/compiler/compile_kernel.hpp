// From a tile kernel to machine code, by way of the disk cache.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/compile.hpp"
#include "lower/common/job.hpp"
#include "runtime/program.hpp"

namespace frit::impl {

/// The code of a `Lowered` function, with what a launch needs to know of it.
struct CompiledKernel {
  KernelCode code;
  Expr tasks;
  Expr scratch_bytes;
  Expr elements;
  double nanoseconds_per_element = 0;
  int threads = 0;  ///< Of each block on a GPU.
  int64_t shared_bytes = 0;
  std::vector<Packing> packings;
  std::vector<int> alignments;
  std::vector<Expr> arguments;
  std::optional<Stripes> stripes;
};

/// A kernel that is in the cache of `options` is neither lowered nor given to LLVM.
[[nodiscard]] CompiledKernel compile_kernel(const LoweringJob& job, const CompileOptions& options);

}  // namespace frit::impl
