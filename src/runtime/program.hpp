// What the compiler hands to the runtime: machine code and a plan for launching it. Plain data.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/plain_matmul.hpp"
#include "runtime/steps.hpp"
#include "runtime/stripes.hpp"
#include "scalar/dtype.hpp"
#include "support/shared_bytes.hpp"
#include "symbolic/requirement.hpp"
#include "symbolic/shape.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// An input or an output. Along an axis of size 0 or 1, any stride fits.
struct TensorSpec {
  std::string name;
  DType dtype = DType::F32;
  Shape shape;
  Strides strides;
  std::optional<int> reuses;  ///< Of an output: the input that it is written into.
  bool is_scalar = false;     ///< Of an input: a number from the host, not a tensor.
  /// What kernels take the address to be a multiple of, if that is more than an element's size. A
  /// run copies a tensor that lies elsewhere. That is slow for one that is written and has gaps
  /// between its elements, so only those of a state ask for more.
  int alignment = 1;
};

/// An output that a state keeps, and gives to an input in the next run.
struct Tie {
  int output = 0;
  int input = 0;
  /// Set if the output reuses the input, but has more rows along this axis. They must lie behind
  /// the input's, and be zeros before the run.
  std::optional<int> growing_axis;
};

struct Signature {
  std::vector<SizeSymbol> sizes;  ///< By slot.
  std::vector<Requirement> requirements;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  /// The slots of the sizes that steps set, ascending. No caller gives those.
  std::vector<int> computed_sizes;
  std::vector<Tie> ties;  ///< In the order of their inputs. With any, only a `State` may run it.

  [[nodiscard]] bool has_computed_sizes(const Expr& expr) const {
    bool has_one = false;
    for_each_size(expr,
                  [&](int slot) { has_one |= std::ranges::binary_search(computed_sizes, slot); });
    return has_one;
  }
};

struct BufferRef {
  enum class Kind : uint8_t { Input, Output, Constant, Temporary, Prepared, Variable };
  Kind kind = Kind::Input;
  int position = 0;
};

/// A range check on the indices of a gather or a scatter.
struct IndexCheck {
  std::string op;  ///< The user's name for it.
  int axis = 0;
  Expr size;
};

/// Zero on entry. A kernel that meets an index out of range fills it in and carries on safely.
struct Fault {
  int64_t check = 0;  ///< One more than its position in `Launch::checks`.
  int64_t index = 0;
};

/// Performs tasks [first_task, end_task). Tasks are independent: how they are shared out among
/// calls changes no result. `scratch` is the calling thread's own, aligned to 64 bytes.
using CpuKernel = void (*)(void* const* buffers, const int64_t* sizes, int64_t first_task,
                           int64_t end_task, void* scratch, Fault* fault);

/// For a CPU, position-independent code with its constants. It runs from any page-aligned address,
/// and its entry point is its first byte.
///
/// For a GPU, PTX text or a linked AMD code object, and then the name of its one kernel between two
/// zero bytes. The kernel has arguments of 64 bits: the address of a `Fault` that is aligned to its
/// size, each of the launch's buffers, and the launch's `arguments` up to the last that it uses. In
/// place of a scalar input's address it takes the value, in the low bytes. Its shared memory is all
/// dynamic.
using KernelCode = std::vector<std::byte>;

struct Launch {
  std::string name;
  int kernel = 0;  ///< In `Program::kernels`.
  std::vector<BufferRef> buffers;
  Expr tasks;                   ///< On a GPU, the blocks.
  Expr elements;                ///< How many elements all the tasks visit together.
  double cost_per_element = 1;  ///< Rough nanoseconds on one core, to judge what threads gain.
  Expr scratch_bytes;           ///< For each thread.
  int threads = 0;              ///< Of each block on a GPU.
  int64_t shared_bytes = 0;
  /// What the kernel takes in place of the signature's sizes. Without any, a CPU's takes those.
  std::vector<Expr> arguments;
  std::optional<Stripes> stripes;  ///< If it is part of a cascade.
  std::vector<IndexCheck> checks;
  /// All that the kernel does, if a vendor's library could do it instead.
  std::optional<PlainMatmul> matmul;
  std::vector<std::string> ops;  ///< The user's names for what it computes.

  /// Whether it stores a rolling buffer, and so is in one cascade with the next launch.
  [[nodiscard]] bool feeds_next() const { return stripes && stripes->stored; }
  /// Whether `buffers[number]` is a rolling buffer.
  [[nodiscard]] bool rolls(int number) const {
    return stripes && ((stripes->loaded && stripes->loaded->buffer == number) ||
                       (stripes->stored && stripes->stored->buffer == number));
  }
};

/// The launches [first, end), in their order.
struct LaunchRange {
  int first = 0;
  int end = 0;
};

struct Program {
  Target target;
  Signature signature;
  std::vector<SharedBytes> constants;
  /// The bytes of each intermediate. One lives from the first launch that names it to the last,
  /// which are in one piece.
  std::vector<Expr> temporaries;
  std::vector<KernelCode> kernels;
  std::vector<Launch> launches;
  /// A *piece* is a part of the graph that runs straight through, with no step of the host's in it.
  std::vector<LaunchRange> pieces;
  Steps steps;
  int variable_count = 0;

  /// The positions of the inputs that every run gives the same tensor for.
  std::vector<int> frozen_inputs;
  /// Runs once, on those inputs, before any run of this program: it folds constants and packs
  /// weights. Its outputs, which are bytes, are the prepared buffers. It may be null.
  std::shared_ptr<const Program> preparation;

  [[nodiscard]] std::span<const Launch> launches_of(int piece) const {
    return std::span(launches).subspan(pieces[piece].first,
                                       pieces[piece].end - pieces[piece].first);
  }

  /// Makes it a program that launches each kernel once, in order.
  void launch_in_order() {
    pieces = {{0, static_cast<int>(launches.size())}};
    steps = {{step::Launches{0}}};
  }
};

}  // namespace frit::impl
