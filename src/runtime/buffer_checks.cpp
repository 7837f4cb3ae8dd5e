#include "runtime/buffer_checks.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include "runtime/accelerator.hpp"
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
  require(address != 0, Status::InvalidArguments, "{} has elements, but its pointer is null",
          parameter);
  return {.begin = address + range.begin, .end = address + range.end};
}

/// Only a driver can tell where a bare address lies, so without one it is taken to be the host's.
template <class Name>
void check_place(const Name& name, const TensorRef& tensor, bool is_scalar, Device& device) {
  constexpr std::string_view kHost = "cpu";
  Accelerator* const accelerator = device.accelerator();
  Accelerator* const witness = accelerator == nullptr ? tensor.accelerator : accelerator;
  if (witness == nullptr || tensor.empty()) return;
  const std::string place = witness->place_of(tensor.data);
  if (is_scalar) {
    require(place == kHost, Status::InvalidArguments,
            "{} is a scalar, so it must be in the memory of cpu, but is in that of {}", name,
            place);
  } else {
    require(place == (accelerator == nullptr ? kHost : device.name()), Status::InvalidArguments,
            "{} is in the memory of {}, but the engine is {}", name, place, device.name());
  }
}

}  // namespace

void check_places(const Signature& signature, Device& device, std::span<const TensorRef> inputs,
                  std::span<const TensorRef> outputs, const TensorRef* workspace) {
  const Arguments arguments{signature, inputs, outputs};
  const bool is_accelerated = device.accelerator() != nullptr;
  for (size_t position = 0; position < arguments.size(); ++position) {
    if (!is_accelerated && arguments[position].accelerator == nullptr) continue;
    const Parameter parameter = arguments.parameter(position);
    check_place(parameter, arguments[position], parameter.spec.is_scalar, device);
  }
  if (workspace != nullptr) check_place("the workspace", *workspace, /*is_scalar=*/false, device);
}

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

void check_copy(Device& device, const Tensor& source, const Tensor& destination) {
  const TensorRef from = source.ref();
  const TensorRef to = destination.ref();
  require(from.dtype == to.dtype, Status::InvalidDataType, "copy: cannot copy {} to {}", from.dtype,
          to.dtype);
  require(std::ranges::equal(from.shape, to.shape), Status::InvalidShape,
          "copy: cannot copy the shape [{}] to [{}]", join(from.shape), join(to.shape));
  if (from.empty()) return;
  if (overlaps_itself(to) && !(destination.owns_memory() && have_equal_strides(from, to))) {
    fail_run(RunError::Cause::Overlap,
             "copy: the destination overlaps itself: its shape is [{}] and its strides [{}]",
             join(to.shape), join(to.strides));
  }
  for (const TensorRef& tensor : {from, to}) {
    if (tensor.accelerator == nullptr || tensor.accelerator == device.accelerator()) continue;
    fail(Status::InvalidArguments, "copy: a tensor is on {}, but the stream is on {}",
         tensor.accelerator->name(), device.name());
  }
  if (overlap(from, to)) {
    fail_run(RunError::Cause::Overlap, "copy: the destination overlaps the source in memory");
  }
}

}  // namespace frit::impl
