#include "deferred_kernel.hpp"

#include <algorithm>
#include <utility>

namespace frit::provider {

DeferredKernel::DeferredKernel(ExportedModel model, compile_options options, stream queue)
    : model_(std::move(model)), options_(std::move(options)), queue_(std::move(queue)) {
  model_.copy_weights();
}

void DeferredKernel::run(Ort::KernelContext context) {
  try {
    if (!needs_session_) return compiled(context).run(context);
  } catch (const error& failure) {
    if (failure.cause != frit_cause_other) throw;  // The kernels have run, and met bad data.
    const std::string line =
        std::string("Frit hands some nodes back to onnxruntime: ") + failure.what();
    std::ignore = context.GetLogger().LogMessage(ORT_LOGGING_LEVEL_WARNING, "frit", 0,
                                                 kProviderName, line.c_str());
  }
  run_in_session(context);
  needs_session_ = true;  // The inputs were sound, so Frit would only refuse them again.
}

CompiledKernel& DeferredKernel::compiled(Ort::KernelContext context) {
  const std::scoped_lock lock(mutex_);
  if (compiled_) return *compiled_;
  const engine host = queue_.get_engine();
  return compiled_.emplace(model_.parse().compile(host, inputs_of(context, host), options_),
                           queue_);
}

void DeferredKernel::run_in_session(Ort::KernelContext context) {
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
