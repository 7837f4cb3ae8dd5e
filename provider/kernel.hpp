// Runs an executable on the tensors and the threads of onnxruntime.
#pragma once

#include <atomic>
#include <vector>

#include "ort.hpp"

namespace frit::provider {

/// Runs Frit's tasks on the threads of the onnxruntime session whose kernel this thread is in.
class SessionThreads {
 public:
  explicit SessionThreads(int count) : count_(count) {}

  [[nodiscard]] int thread_count() const { return count_; }
  static void parallel_for(int count, task_set tasks);

 private:
  int count_;
};

/// The inputs of a run, which they borrow from.
[[nodiscard]] std::vector<tensor> inputs_of(Ort::KernelContext context, const engine& host);

/// Many threads may run it at once.
class CompiledKernel {
 public:
  /// `program` has the inputs and the outputs of the fused node, in their order.
  CompiledKernel(executable program, stream queue);

  void run(Ort::KernelContext context);

 private:
  /// Gives false, and runs nothing, if only a run can tell the shapes of the outputs, or if one
  /// shares its memory with an input.
  bool run_in_place(Ort::KernelContext context) const;
  void run_and_copy(Ort::KernelContext context) const;

  executable program_;
  stream queue_;
  std::span<const frit_parameter_t> outputs_;
  size_t output_axes_ = 0;  ///< Of all outputs together.
  std::atomic<bool> needs_copies_ = false;
};

}  // namespace frit::provider
