#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/cpu/loaded_code.hpp"
#include "kernel/lane.hpp"
#include "target/target.hpp"

namespace frit::impl::accuracy {

struct Operand {
  DType type = DType::F32;
  std::optional<Scalar> constant;  ///< Without one, the operand is read from an array.
};

/// One op applied to whole arrays.
struct OpCall {
  Op op = Op::Add;
  std::vector<Operand> operands;
  DType result = DType::F32;
};

/// A function whose task t computes the elements from t * lanes on. The last buffer is the result.
[[nodiscard]] lane::Function build_function(const OpCall& call, const Target& target, int lanes);

/// Machine code for an `OpCall`.
class OpKernel {
 public:
  OpKernel(const OpCall& call, const Target& target, int lanes);

  /// `buffers` has an array for each operand, then the result's. `count` is a multiple of the
  /// lanes.
  void run(std::span<void* const> buffers, int64_t count) const;

 private:
  LoadedCode code_;
  int lanes_;
};

/// How many f32 fill a vector of `target`.
[[nodiscard]] int full_lanes(const Target& target);

}  // namespace frit::impl::accuracy
