#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/program.hpp"
#include "runtime/size_binder.hpp"
#include "runtime/tensor.hpp"
#include "runtime/workspace.hpp"

namespace frit::impl {

/// A program that is loaded on a device. Immutable, and safe to run from many threads.
class Executable {
 public:
  /// A program for a target that `device` cannot run is an `Error`.
  Executable(Program program, Device& device);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const SizeBinder& binder() const { return binder_; }

  /// Runs into the caller's outputs; an update's is its input again. Arguments that do not fit are
  /// an `Error` before any kernel runs. An index out of range is one after its kernel has ended.
  void run(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
           std::span<const NamedSize> named = {}) const;
  /// Runs into new tensors. That of an update refers to its input's memory.
  [[nodiscard]] std::vector<Tensor> run_and_allocate(std::span<const TensorRef> inputs,
                                                     std::span<const NamedSize> named = {}) const;

  /// An uninitialised tensor that fits `spec` for these sizes.
  [[nodiscard]] Tensor allocate(const TensorSpec& spec, std::span<const int64_t> sizes) const;

 private:
  void launch_all(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
                  std::span<const int64_t> sizes) const;

  Program program_;
  Device& device_;
  SizeBinder binder_;
  WorkspacePlan workspace_;
  std::vector<std::unique_ptr<LoadedKernel>> kernels_;
};

}  // namespace frit::impl
