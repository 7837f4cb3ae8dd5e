#include "runtime/staging.hpp"

#include <cstring>

#include "runtime/copy_elements.hpp"
#include "runtime/overlap.hpp"
#include "runtime/run_error.hpp"
#include "runtime/stopwatch.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl {

std::byte* HostSequence::borrow(int64_t bytes) {
  Memory& memory = first_borrowed_ ? borrowed_.emplace_back() : first_borrowed_;
  memory = allocator_.allocate(bytes);
  return memory.get();
}

void HostSequence::copy(void* to, const void* from, int64_t bytes) {
  std::memcpy(to, from, bytes);
}

void HostSequence::rearrange(const TensorRef& from, const TensorRef& to) {
  copy_elements(from, to);
}

void HostSequence::read(std::span<std::byte> to, const void* from) {
  std::memcpy(to.data(), from, to.size());
}

void HostSequence::launch(int number, const Launch& launch, const LoadedKernel& kernel,
                          KernelCall call) {
  const Stopwatch stopwatch(times_, number);
  if (call.tasks == 0) return;
  const Fault fault = kernel.launch(call);
  if (fault.check != 0) report_fault(fault, launch.checks, call.sizes);
}

Staging::Staging(const Executable& executable, const BoundRun& run, Sequence& sequence)
    : given_{executable.program().signature, run.inputs, run.outputs}, sequence_(sequence) {
  for (size_t position = 0; position < given_.size(); ++position) {
    const uintptr_t alignment = executable.alignments()[position];
    if (alignment == 0) continue;
    const TensorRef& tensor = given_[position];
    const bool is_aligned = (reinterpret_cast<uintptr_t>(tensor.data) & (alignment - 1)) == 0;
    // The checks have refused an output with other strides.
    const bool has_strides = position >= run.inputs.size() ||
                             executable.binder().has_strides(position, tensor, run.sizes);
    if ((!is_aligned || !has_strides) && !tensor.empty()) stage(position, has_strides, run.sizes);
  }
  for (const auto& [output, input, growing_axis] : given_.signature.ties) {
    if (!growing_axis) continue;
    // Kernels know an input that grows by the shape of its output.
    list_tensors();
    copies_[input] = run.outputs[output];
  }
  if (copies_.empty()) return;
  for (size_t position = run.inputs.size(); position < given_.size(); ++position) {
    const std::optional<int> reused = given_.parameter(position).spec.reuses;
    if (reused) copies_[position] = copies_[*reused];
  }
}

void Staging::list_tensors() {
  while (copies_.size() < given_.size()) copies_.push_back(given_[copies_.size()]);
}

void Staging::replace_output(int position, const TensorRef& tensor) {
  list_tensors();
  copies_[given_.inputs.size() + position] = tensor;
  sequence_.use(tensor);
}

void Staging::stage(size_t position, bool keeps_strides, std::span<const int64_t> sizes) {
  list_tensors();
  const Parameter parameter = given_.parameter(position);
  TensorRef& staged = copies_[position];
  if (!keeps_strides) {
    std::vector<int64_t>& strides = strides_.emplace_back();
    for (const Expr& stride : parameter.spec.strides) strides.push_back(value_of(stride, sizes));
    staged.strides = strides;
  }
  const ByteRange range = byte_range(staged);
  const int64_t before = round_up(-range.begin, kMemoryAlignment);
  staged.data = before + naming_lack_of_memory(
                             [&] { return sequence_.borrow(checked_add(before, range.end)); },
                             [&] { return fmt::format("a copy of {}", parameter); });
  if (!parameter.is_output) copy(given_[position], staged, /*owns_gaps=*/true);
}

void Staging::copy_outputs_back() {
  for (size_t position = given_.inputs.size(); position < copies_.size(); ++position) {
    if (copies_[position].data == given_[position].data || given_[position].empty()) continue;
    copy(copies_[position], given_[position], /*owns_gaps=*/false);
  }
}

void Staging::copy(const TensorRef& from, const TensorRef& to, bool owns_gaps) {
  if (!have_equal_strides(from, to) || !(owns_gaps || is_dense(to))) {
    return sequence_.rearrange(from, to);
  }
  const ByteRange range = byte_range(from);
  sequence_.copy(static_cast<std::byte*>(to.data) + range.begin,
                 static_cast<const std::byte*>(from.data) + range.begin, range.end - range.begin);
}

}  // namespace frit::impl
