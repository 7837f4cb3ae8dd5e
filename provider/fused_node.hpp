// The node that onnxruntime puts in the place of a group of nodes that Frit has taken.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "export.hpp"
#include "kernel.hpp"

namespace frit::provider {

/// Once a session runs, onnxruntime cannot take nodes back. So if Frit refuses a run, the group
/// runs in a session of its own. Many threads may run it at once.
class FusedNode : public OrtNodeComputeInfo {
 public:
  /// It compiles now, unless the import needs the inputs of a run. That is common behind a node of
  /// onnxruntime's, since the rank of its result is often unknown.
  FusedNode(ExportedModel model, compile_options options, stream queue);

 private:
  void run(Ort::KernelContext context);
  void compile(list<tensor> examples);
  /// Null if Frit has refused the nodes altogether.
  [[nodiscard]] CompiledKernel* compiled(Ort::KernelContext context);
  void run_in_session(Ort::KernelContext context);

  ExportedModel model_;
  compile_options options_;
  stream queue_;
  std::mutex mutex_;  ///< For setting the rest.
  std::optional<CompiledKernel> compiled_;
  bool has_tried_examples_ = false;
  Ort::Env environment_{nullptr};
  Ort::Session session_{nullptr};
  std::atomic<bool> has_warned_ = false;
};

}  // namespace frit::provider
