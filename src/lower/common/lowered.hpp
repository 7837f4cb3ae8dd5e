// What a lowering is told about a kernel's buffers, and what it gives back.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/lane.hpp"
#include "kernel/tile.hpp"
#include "runtime/stripes.hpp"

namespace frit::impl {

struct BufferTraits {
  /// Its size, if it is the same in every run, and so can be laid out ahead.
  std::optional<int64_t> constant_bits;
  bool rolls = false;       ///< It is the rolling buffer between two kernels of a cascade.
  bool is_updated = false;  ///< An input whose memory the kernel writes, as an output.

  // Only GPU kernels depend on these.
  bool is_scalar = false;  ///< The kernel gets its value, not its address.
  bool may_align = true;   ///< The kernel may ask for an aligned address.

  auto operator<=>(const BufferTraits&) const = default;
};

/// A constant that is laid out once in the panels that a dot reads.
struct Packing {
  tile::Kernel kernel;  ///< Reads the constant as buffer 0, and writes its panels as buffer 1.
  int source = 0;       ///< The numbers of the constant and of its panels in the dot's kernel.
  int destination = 0;
  DType type = DType::F32;
  int64_t elements = 0;  ///< Of the panels.
};

struct Lowered {
  lane::Function function;
  Expr tasks;                          ///< On a GPU, the blocks.
  Expr scratch_bytes;                  ///< For each thread.
  Expr elements;                       ///< The points of the largest stage.
  double nanoseconds_per_element = 0;  ///< A rough estimate, for one core.
  std::vector<Packing> packings;       ///< Each has to run once, before the function does.
  /// By buffer: what the function takes its address to be a multiple of. Empty if it takes nothing.
  std::vector<int> alignments;
  /// On a GPU, what the host computes from the sizes for the function's `Size` instructions.
  std::vector<Expr> arguments;
  std::optional<Stripes> stripes;  ///< If a buffer rolls.
};

}  // namespace frit::impl
