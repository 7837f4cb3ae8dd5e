#include "runtime/buffer_checks.hpp"

#include "runtime/arguments.hpp"
#include "runtime/overlap.hpp"
#include "runtime/run_error.hpp"
#include "support/error.hpp"
#include "support/inline_array.hpp"

namespace frit::impl {
namespace {

struct Addresses {
  uintptr_t begin;
  uintptr_t end;

  [[nodiscard]] bool meet(const Addresses& other) const {
    return begin < other.end && other.begin < end;
  }
};

Addresses checked_addresses(const Parameter& parameter, const TensorRef& tensor) {
  const ByteRange range = byte_range(tensor);
  if (range.begin == range.end) return {};

  const auto address = reinterpret_cast<uintptr_t>(tensor.data);
  const auto alignment = static_cast<uintptr_t>(byte_size(real_type(tensor.dtype)));
  require(address != 0, Status::InvalidArguments, "{} has elements, but its pointer is null",
          parameter);
  require((address & (alignment - 1)) == 0, Status::InvalidArguments,
          "{} must be aligned to the {} bytes of {}, but is at address {:#x}", parameter, alignment,
          real_type(tensor.dtype), address);
  return {.begin = address + range.begin, .end = address + range.end};
}

}  // namespace

void check_buffers(const Signature& signature, std::span<const TensorRef> inputs,
                   std::span<const TensorRef> outputs) {
  const Arguments arguments{signature, inputs, outputs};
  InlineArray<Addresses> addresses(arguments.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    addresses[position] = checked_addresses(arguments.parameter(position), arguments[position]);
  }

  for (size_t position = inputs.size(); position < arguments.size(); ++position) {
    const Parameter output = arguments.parameter(position);
    const TensorRef& tensor = arguments[position];
    if (overlaps_itself(tensor)) {
      fail_run(RunError::Cause::Overlap,
               "{} overlaps itself: its shape is [{}] and its strides [{}]", output,
               join(tensor.shape), join(tensor.strides));
    }
    for (size_t other = 0; other < position; ++other) {
      if (output.spec.reuses == static_cast<int>(other)) {
        require(tensor.data == arguments[other].data || tensor.empty(), Status::InvalidArguments,
                "{} updates {}, so it must be the same memory", output, arguments.parameter(other));
      } else if (addresses[position].meet(addresses[other]) && overlap(tensor, arguments[other])) {
        fail_run(RunError::Cause::Overlap, "{} overlaps {} in memory", output,
                 arguments.parameter(other));
      }
    }
  }
}

void check_workspace(const Signature& signature, std::span<const TensorRef> inputs,
                     std::span<const TensorRef> outputs, const TensorRef& workspace,
                     int64_t bytes) {
  if (workspace.dtype != DType::U8 || workspace.shape.size() != 1 ||
      (workspace.shape[0] > 1 && workspace.strides[0] != 1)) {
    fail(Status::InvalidArguments,
         "the workspace must be a dense u8 tensor of rank 1, but is {}[{}] with strides [{}]",
         workspace.dtype, join(workspace.shape), join(workspace.strides));
  }
  require(workspace.shape[0] >= bytes, Status::InvalidArguments,
          "the workspace has {} bytes, but this run needs {}", workspace.shape[0], bytes);

  const Arguments arguments{signature, inputs, outputs};
  for (size_t position = 0; position < arguments.size(); ++position) {
    if (!overlap(workspace, arguments[position])) continue;
    fail_run(RunError::Cause::Overlap, "the workspace shares memory with {}",
             arguments.parameter(position));
  }
}

}  // namespace frit::impl
