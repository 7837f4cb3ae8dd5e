#include "fused_node.hpp"

#include <algorithm>
#include <utility>

namespace frit::provider {

FusedNode::FusedNode(ExportedModel model, compile_options options, stream queue)
    : OrtNodeComputeInfo{ORT_API_VERSION},
      model_(std::move(model)),
      options_(std::move(options)),
      queue_(std::move(queue)) {
  CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = self;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return guard([&] { static_cast<FusedNode*>(self)->run(Ort::KernelContext(context)); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};

  model_.copy_weights();
  try {
    compile({});
  } catch (const error& failure) {
    if (!needs_examples(failure)) throw;
  }
}

void FusedNode::compile(list<tensor> examples) {
  compiled_.emplace(model_.parse().compile(queue_.get_engine(), examples, options_), queue_);
}

void FusedNode::run(Ort::KernelContext context) {
  try {
    if (CompiledKernel* kernel = compiled(context)) return kernel->run(context);
  } catch (const error& failure) {
    if (failure.cause != frit_cause_other) throw;  // The kernels have run, and met bad data.
    const std::string line =
        std::string("Frit hands some nodes back to onnxruntime: ") + failure.what();
    const OrtLoggingLevel level =
        has_warned_.exchange(true) ? ORT_LOGGING_LEVEL_VERBOSE : ORT_LOGGING_LEVEL_WARNING;
    std::ignore = context.GetLogger().LogMessage(level, "frit", 0, kProviderName, line.c_str());
  }
  run_in_session(context);
}

CompiledKernel* FusedNode::compiled(Ort::KernelContext context) {
  const std::scoped_lock lock(mutex_);
  if (!compiled_ && !std::exchange(has_tried_examples_, true))
    compile(inputs_of(context, queue_.get_engine()));
  return compiled_ ? &*compiled_ : nullptr;
}

void FusedNode::run_in_session(Ort::KernelContext context) {
  if (const std::scoped_lock lock(mutex_); session_ == nullptr) {
    environment_ = Ort::Env();  // A process has only one, so this is the host's.
    session_ = model_.new_session(environment_);
  }
  Ort::IoBinding binding(session_);
  for (size_t position = 0; const std::string& name : session_.GetInputNames()) {
    Ort::ThrowOnError(Ort::GetApi().BindInput(binding, name.c_str(), context.GetInput(position++)));
  }
  const Ort::MemoryInfo host = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  for (const std::string& name : session_.GetOutputNames()) binding.BindOutput(name.c_str(), host);
  session_.Run(Ort::RunOptions(), binding);
  for (size_t position = 0; const Ort::Value& result : binding.GetOutputValues()) {
    Ort::UnownedValue output =
        context.GetOutput(position++, result.GetTensorTypeAndShapeInfo().GetShape());
    std::copy_n(static_cast<const std::byte*>(result.GetTensorRawData()),
                result.GetTensorSizeInBytes(),
                static_cast<std::byte*>(output.GetTensorMutableRawData()));
  }
}

}  // namespace frit::provider
