#include "api/tensors.hpp"

#include "api/boundary.hpp"
#include "api/handles.hpp"

namespace frit::impl::api {

std::span<const int64_t> shape_argument(const int64_t* shape, int rank) {
  require(rank >= 0 && rank <= kMaxRank, Status::InvalidShape,
          "a rank must be from 0 to {}, but is {}", kMaxRank, rank);
  return array_argument(shape, rank, "shape");
}

TensorRefs tensors_argument(const frit_tensor_t* tensors, int count, std::string_view name) {
  TensorRefs refs(array_argument(tensors, count, name).size());
  for (int position = 0; position < count; ++position) {
    require(tensors[position] != nullptr, Status::InvalidArguments, "{}[{}] is null", name,
            position);
    refs[position] = tensors[position]->tensor.ref();
  }
  return refs;
}

TensorRefs buffers_argument(const frit_buffer_t* buffers, int count, std::string_view name) {
  TensorRefs refs(array_argument(buffers, count, name).size());
  for (int position = 0; position < count; ++position) {
    const frit_buffer_t& buffer = buffers[position];
    refs[position] = {.data = buffer.data,
                      .dtype = from_c(buffer.dtype),
                      .shape = shape_argument(buffer.shape, buffer.rank),
                      .strides = array_argument(buffer.strides, buffer.rank, "strides")};
  }
  return refs;
}

InlineArray<NamedSize> sizes_argument(const frit_size_t* sizes, int count) {
  InlineArray<NamedSize> named(array_argument(sizes, count, "sizes").size());
  for (int position = 0; position < count; ++position) {
    named[position] = {.name = text_argument(sizes[position].name, "sizes.name"),
                       .value = sizes[position].value};
  }
  return named;
}

namespace {

std::vector<int64_t> strides_argument(const int64_t* strides, std::span<const int64_t> shape) {
  if (strides == nullptr) return row_major_strides(shape);
  return {strides, strides + shape.size()};
}

}  // namespace
}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_tensor_create(frit_tensor_t* tensor, frit_engine_t engine, frit_dtype_t dtype,
                                 int rank, const int64_t* shape, const int64_t* strides) {
  return guard([&] {
    frit_tensor_t& result = argument(tensor, "tensor");
    Allocator& allocator = argument(engine, "engine").allocator();
    const std::span<const int64_t> sizes = shape_argument(shape, rank);
    result = new frit_tensor{{allocator, from_c(dtype), sizes, strides_argument(strides, sizes)}};
  });
}

frit_status_t frit_tensor_wrap(frit_tensor_t* tensor, frit_engine_t engine, frit_dtype_t dtype,
                               int rank, const int64_t* shape, const int64_t* strides, void* data) {
  return guard([&] {
    frit_tensor_t& result = argument(tensor, "tensor");
    Device& device = argument(engine, "engine").device;
    const std::span<const int64_t> sizes = shape_argument(shape, rank);
    const std::vector<int64_t> steps = strides_argument(strides, sizes);
    const TensorRef ref{.data = data,
                        .dtype = from_c(dtype),
                        .shape = sizes,
                        .strides = steps,
                        .accelerator = device.accelerator()};
    const ByteRange range = byte_range(ref);
    require(data != nullptr || range.begin == range.end, Status::InvalidArguments,
            "a tensor of shape [{}] has elements, but its pointer is null", join(sizes));
    result = new frit_tensor{Tensor(ref)};
  });
}

frit_status_t frit_tensor_wrap_constant(frit_tensor_t* tensor, frit_engine_t engine,
                                        frit_dtype_t dtype, int rank, const int64_t* shape,
                                        const int64_t* strides, const void* data) {
  const frit_status_t status =
      frit_tensor_wrap(tensor, engine, dtype, rank, shape, strides, const_cast<void*>(data));
  if (status == frit_success) (*tensor)->is_constant = true;
  return status;
}

frit_status_t frit_tensor_get_buffer(frit_tensor_t tensor, frit_buffer_t* buffer) {
  return guard([&] {
    const TensorRef ref = argument(tensor, "tensor").tensor.ref();
    argument(buffer, "buffer") = {.data = ref.data,
                                  .dtype = to_c(ref.dtype),
                                  .rank = static_cast<int>(ref.shape.size()),
                                  .shape = ref.shape.data(),
                                  .strides = ref.strides.data()};
  });
}

frit_status_t frit_tensor_get_device(frit_tensor_t tensor, const char** name) {
  return guard([&] {
    const Accelerator* owner = argument(tensor, "tensor").tensor.ref().accelerator;
    argument(name, "name") = owner == nullptr ? "cpu" : c_text(owner->name());
  });
}

frit_status_t frit_tensor_copy(frit_tensor_t source, frit_tensor_t destination,
                               frit_stream_t stream) {
  return guard([&] {
    require(!argument(destination, "destination").is_constant, Status::InvalidArguments,
            "the destination of a copy is constant data");
    argument(stream, "stream").stream.copy(argument(source, "source").tensor, destination->tensor);
  });
}

frit_status_t frit_tensor_destroy(frit_tensor_t tensor) {
  delete tensor;
  return frit_success;
}
