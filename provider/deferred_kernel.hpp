// A group of nodes that Frit can import only with the inputs of a run. That is common behind a node
// of onnxruntime's, since the rank of its result is often unknown.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "export.hpp"
#include "kernel.hpp"

namespace frit::provider {

/// It compiles in its first run. By then onnxruntime cannot take the nodes back, so if Frit refuses
/// them after all, they run in a session of their own.
class DeferredKernel : public Kernel {
 public:
  DeferredKernel(ExportedModel model, compile_options options, stream queue);

  void run(Ort::KernelContext context) override;

 private:
  [[nodiscard]] CompiledKernel& compiled(Ort::KernelContext context);
  void run_in_session(Ort::KernelContext context);

  ExportedModel model_;
  compile_options options_;
  stream queue_;
  std::mutex mutex_;  ///< For making the next three.
  std::optional<CompiledKernel> compiled_;
  Ort::Env environment_{nullptr};
  Ort::Session session_{nullptr};
  std::atomic<bool> needs_session_ = false;
};

}  // namespace frit::provider
