// The tensors that pass from the tied outputs of one run to the tied inputs of the next.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/stream.hpp"

namespace frit::impl {

/// The rows of the buffer that holds a growing tensor of `length` rows. It depends on nothing else,
/// so tensors of one length have the same strides, whatever their histories.
[[nodiscard]] int64_t capacity_for(int64_t length);

/// The arguments of a run that a state does not have, in the order of the signature.
struct StateRun {
  std::span<const Tensor> inputs;
  std::span<std::optional<Tensor>> outputs;  ///< The run allocates those that are missing.
  std::span<const NamedSize> named;
  std::optional<Tensor> workspace;
  std::span<const Event> after;
};

/// A run that is refused, or meets `UnfitSizes`, changes nothing. One that fails otherwise
/// loses the tensors that it updates in place, and leaves the others as they were. Using a lost
/// tensor is an `Error`.
///
/// Each call first waits for the last run. A call while another is under way is an `Error`.
class State {
 public:
  /// Gives the variant that is to run on all these inputs.
  using Select = std::function<std::shared_ptr<const Executable>(std::span<const TensorRef>)>;

  /// `sizes` are those of the tensors at the start. An executable without ties is an `Error`.
  State(std::shared_ptr<const Executable> executable, std::span<const NamedSize> sizes);
  /// With copies of the tensors of `other`.
  State(State& other, Stream& stream);

  Event submit(Stream& stream, const Select& select, const StateRun& run);

  /// A row-major copy of the tensor for the input `name`.
  [[nodiscard]] Tensor read(std::string_view name, Stream& stream);
  /// Keeps a copy of `tensor`.
  void set(std::string_view name, const Tensor& tensor, Stream& stream);
  void reset();

 private:
  class Turn;

  struct Held {
    std::optional<Tensor> tensor;  ///< None at the start, or if it is lost.
    /// Unless it is empty, the shape of the row-major buffer that `tensor` is the first rows of.
    /// The other rows are zeros.
    std::vector<int64_t> room;
    bool is_lost = false;
  };
  using AllHeld = std::vector<Held>;  ///< By tie.
  /// A tensor as a run found it.
  struct Before {
    Held held;
    bool is_updated = false;  ///< In place, by that run.
  };

  [[nodiscard]] const Signature& signature() const { return executable_->program().signature; }
  [[nodiscard]] const TensorSpec& input_of(size_t tie) const {
    return signature().inputs[signature().ties[tie].input];
  }
  [[nodiscard]] size_t tie_named(std::string_view name) const;
  void require_not_lost(size_t tie) const;
  /// By slot, the sizes that follow from the state's own, from its tensors and from `run`.
  [[nodiscard]] KnownSizes known_sizes(const StateRun& run) const;
  [[nodiscard]] Tensor starting_tensor(size_t tie, const KnownSizes& sizes, Stream& stream) const;
  /// What it holds, with zeros for the tensors that it does not have yet.
  [[nodiscard]] AllHeld started(const StateRun& run, Stream& stream) const;
  /// Gives `held` room for the rows of `output`, and returns that: the same memory, with more rows.
  [[nodiscard]] static Tensor grow(Held& held, const TensorSpec& output, int axis,
                                   std::span<const int64_t> sizes, Stream& stream);
  /// Runs on the tensors of `next`, and then holds what the run makes of them.
  Event advance(AllHeld next, Stream& stream, const Select& select, const StateRun& run);
  /// Waits for the last run, and takes back its results if it failed. The wait can be interrupted.
  void settle();
  /// Goes back to `before_run_`, as far as the run that had this `failure` has left it intact.
  void take_back_run(const std::exception_ptr& failure);

  std::shared_ptr<const Executable> executable_;
  std::vector<std::pair<std::string, int64_t>> sizes_;
  AllHeld held_;
  Event last_run_;
  std::vector<Before> before_run_;  ///< By tie. Empty once it is known how `last_run_` ended.
  std::atomic<bool> is_in_use_ = false;
};

}  // namespace frit::impl
