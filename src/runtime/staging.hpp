// Kernels are compiled for the strides of the signature, and for aligned addresses. A run on any
// device gives them a copy of each tensor that differs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/accelerator.hpp"
#include "runtime/arguments.hpp"

namespace frit::impl {

/// Each step takes place within its call, in the host's memory.
class HostSequence final : public Sequence {
 public:
  HostSequence(Allocator& allocator, std::span<KernelTime> times)
      : allocator_(allocator), times_(times) {}

  [[nodiscard]] std::byte* borrow(int64_t bytes) override;
  void copy(void* to, const void* from, int64_t bytes) override;
  void rearrange(const TensorRef& from, const TensorRef& to) override;
  void read(std::span<std::byte> to, const void* from) override;
  [[nodiscard]] bool is_captured() const override { return false; }
  void use(const TensorRef& /*tensor*/) override {}
  void launch(int number, const Launch& launch, const LoadedKernel& kernel,
              KernelCall call) override;

 private:
  Allocator& allocator_;
  std::span<KernelTime> times_;
  Memory first_borrowed_;  ///< Most runs borrow only their workspace, which then needs no list.
  std::vector<Memory> borrowed_;
};

/// The tensors of one run where its kernels can use them. It allocates nothing unless it copies.
class Staging {
 public:
  /// `run` has passed its checks. The copies of its inputs become the next steps of `sequence`.
  Staging(const Executable& executable, const BoundRun& run, Sequence& sequence);

  [[nodiscard]] const TensorRef& input(int position) const { return tensor(position); }
  [[nodiscard]] const TensorRef& output(int position) const {
    return tensor(given_.inputs.size() + position);
  }

  /// Puts a tensor that the run has allocated in the place of an empty output.
  void replace_output(int position, const TensorRef& tensor);

  /// The steps after the last kernel: what was written to a copy goes to the caller's tensor.
  void copy_outputs_back();

 private:
  [[nodiscard]] const TensorRef& tensor(size_t position) const {
    return copies_.empty() ? given_[position] : copies_[position];
  }
  void list_tensors();
  void stage(size_t position, bool keeps_strides, std::span<const int64_t> sizes);
  void copy(const TensorRef& from, const TensorRef& to, bool owns_gaps);

  Arguments given_;
  Sequence& sequence_;
  std::vector<TensorRef> copies_;  ///< Empty, or the given tensors with copies in place of some.
  std::vector<std::vector<int64_t>> strides_;  ///< Of the copies that have their own.
};

}  // namespace frit::impl
