#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/cancellation.hpp"
#include "runtime/device.hpp"
#include "runtime/program.hpp"
#include "runtime/size_binder.hpp"
#include "runtime/tensor.hpp"
#include "runtime/weights.hpp"
#include "runtime/workspace.hpp"
#include "threads/process_pool.hpp"

namespace frit::impl {

struct BoundRun;
class Sequence;

/// In nanoseconds. `start` is a reading of the steady clock. The launches of a loop are summed,
/// from the start of the first, and one that the run never reached has only zeros.
struct KernelTime {
  std::string name;
  int64_t start = 0;
  int64_t duration = 0;
};

/// What a run uses in place of the device's own. Each part is borrowed, and only `pool` is never
/// null.
struct RunContext {
  Allocator* allocator = nullptr;
  const ThreadPool* pool = &default_pool();
  const TensorRef* workspace = nullptr;
  std::span<KernelTime> times;  ///< One for each launch, which fills in its numbers.
  const std::function<void(size_t launch)>* after_launch = nullptr;
  /// Empty, or by output. A late output that has an `empty_output` here is replaced by a new tensor
  /// once the run knows its shape.
  std::span<std::optional<Tensor>> late_outputs;
  std::atomic<int64_t>* draws = nullptr;  ///< In place of the executable's own counter.
  Cancellation cancellation;
  bool checks_places = true;  ///< Whether the driver is asked where each tensor lies.
};

/// A program that is loaded on a device. Immutable, and safe to run from many threads.
class Executable {
 public:
  /// `frozen` has a tensor for each of the program's frozen inputs. A program for a target that
  /// `device` cannot run is an `Error`.
  ///
  /// `kin` are other variants of the same executable. It shares the weights that equal theirs, and
  /// their counter of draws.
  Executable(Program program, Device& device, std::span<const TensorRef> frozen = {},
             std::span<const std::shared_ptr<const Executable>> kin = {});
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  /// On an accelerator it waits for its runs.
  ~Executable();

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const SizeBinder& binder() const { return binder_; }
  /// For each input and then each output, the power of two that its address must be a multiple of.
  /// It is 0 if no kernel takes the address, and for an update, whose input stands for it.
  [[nodiscard]] std::span<const int> alignments() const { return alignments_; }
  /// The bytes of the constants and the prepared buffers that it keeps.
  [[nodiscard]] int64_t held_bytes() const;
  /// Those buffers. Variants that share one have the same pointer.
  [[nodiscard]] Weights held() const;

  /// Runs into the caller's outputs; an update's is its input again. Arguments that do not fit are
  /// an `Error` before any kernel runs. An index out of range is one after its kernel has ended.
  void run(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
           std::span<const NamedSize> named = {}, const RunContext& context = {}) const {
    launch(inputs, outputs, check(inputs, outputs, named, context), context);
  }
  /// The first half of `run`: it refuses arguments that do not fit, and gives their sizes.
  [[nodiscard]] SizeValues check(std::span<const TensorRef> inputs,
                                 std::span<const TensorRef> outputs,
                                 std::span<const NamedSize> named, const RunContext& context) const;
  /// The second half, for arguments that have passed `check`.
  void launch(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
              std::span<const int64_t> sizes, const RunContext& context) const;
  /// The same on `sequence`.
  void issue(const BoundRun& run, Sequence& sequence) const;

  /// Runs into new tensors. That of an update refers to its input's memory.
  [[nodiscard]] std::vector<Tensor> run_and_allocate(std::span<const TensorRef> inputs,
                                                     std::span<const NamedSize> named = {},
                                                     RunContext context = {}) const;
  /// What stands for a late output among the arguments of a run that is to allocate it.
  [[nodiscard]] static Tensor empty_output(const TensorSpec& spec);

  /// An uninitialised tensor that fits `spec` for these sizes.
  [[nodiscard]] Tensor allocate(const TensorSpec& spec, std::span<const int64_t> sizes,
                                const RunContext& context = {}) const;
  /// The bytes that a caller's workspace needs, wherever it starts. Where computed sizes turn out
  /// to be larger than those of `sizes`, the run allocates another.
  [[nodiscard]] int64_t workspace_size(std::span<const int64_t> sizes,
                                       const RunContext& context) const;

 private:
  class Interpreter;
  struct Layout;

  [[nodiscard]] Allocator& allocator_of(const RunContext& context) const {
    return context.allocator == nullptr ? device_ : *context.allocator;
  }

  void prepare(std::span<const TensorRef> frozen);
  void share_with(std::span<const std::shared_ptr<const Executable>> kin);
  void check_memory(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
                    std::span<const int64_t> sizes, const RunContext& context) const;
  void check_frozen(std::span<const TensorRef> inputs) const;
  /// Where kernels find a constant, and a prepared buffer.
  [[nodiscard]] std::span<std::byte> constant(int position) const;
  [[nodiscard]] std::span<std::byte> prepared(int position) const;

  Program program_;
  Device& device_;
  Accelerator* accelerator_;  ///< The device again, if it is one.
  SizeBinder binder_;
  std::vector<int> alignments_;
  WorkspacePlan workspace_;
  std::vector<std::unique_ptr<LoadedKernel>> kernels_;
  std::vector<const void*> frozen_data_;
  Weights prepared_;
  Weights placed_constants_;  ///< Only a GPU has copies of the constants.
  std::shared_ptr<std::atomic<int64_t>> draws_;
};

}  // namespace frit::impl
