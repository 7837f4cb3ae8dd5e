// Timed runs of a program on made-up inputs.
#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "runtime/executable.hpp"

namespace frit::impl {

using Seconds = std::chrono::duration<double>;

/// The arguments for any of the programs that one graph compiles to. The sizes are at their hints.
class TrialRun {
 public:
  /// `frozen` are the tensors of the executable's frozen inputs. They are borrowed.
  TrialRun(const Executable& executable, std::span<const TensorRef> frozen);

  /// By launch, the nanoseconds of one run. It is an `Error` if that takes longer than `patience`,
  /// since a loop on made-up data may never end.
  [[nodiscard]] std::vector<double> time(const Executable& executable, Seconds patience) const;

 private:
  SizeValues sizes_;
  std::vector<Tensor> tensors_;
  std::vector<TensorRef> inputs_;
  std::vector<NamedSize> named_;
  std::vector<SizeSymbol> symbols_;  ///< They hold the names of `named_`.
};

}  // namespace frit::impl
