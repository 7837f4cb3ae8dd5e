// Tensors. Include frit/frit.hpp.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "frit/dtype.hpp"
#include "frit/engine.hpp"
#include "frit/stream.hpp"

namespace frit {

template <>
struct handle_traits<frit_tensor_t> : detail::destroyed_by<frit_tensor_destroy> {};

namespace detail {

/// Null, which means row-major, if there are none.
template <class T>
[[nodiscard]] const T* optional_strides(std::span<const T> strides, size_t rank) {
  if (strides.empty()) return nullptr;
  if (strides.size() == rank) return strides.data();
  detail::fail(frit_invalid_shape, "a tensor of rank " + std::to_string(rank) + " cannot have " +
                                       std::to_string(strides.size()) + " strides");
}

}  // namespace detail

/// Elements in an engine's memory. Strides count elements; without them, a tensor is row-major.
class tensor : public handle<frit_tensor_t> {
 public:
  using handle::handle;
  /// Allocates uninitialised memory from the engine's pool.
  tensor(const engine& owner, frit::dtype type, list<int64_t> shape, list<int64_t> strides = {})
      : handle(detail::create(frit_tensor_create, owner.get(), convert_to_c(type), shape.count(),
                              shape.data(), detail::optional_strides(strides, shape.size()))) {}

  /// Refers to the caller's memory, which must outlast the tensor.
  [[nodiscard]] static tensor wrap(const engine& owner, void* data, frit::dtype type,
                                   list<int64_t> shape, list<int64_t> strides = {}) {
    return tensor(detail::create(frit_tensor_wrap, owner.get(), convert_to_c(type), shape.count(),
                                 shape.data(), detail::optional_strides(strides, shape.size()),
                                 data));
  }
  template <element T>
  [[nodiscard]] static tensor wrap(const engine& owner, T* data, list<int64_t> shape,
                                   list<int64_t> strides = {}) {
    return wrap(owner, data, dtype_of<T>(), shape, strides);
  }

  /// The same for memory that must not be written: the tensor can only be an input.
  [[nodiscard]] static tensor wrap_constant(const engine& owner, const void* data, frit::dtype type,
                                            list<int64_t> shape, list<int64_t> strides = {}) {
    return tensor(detail::create(frit_tensor_wrap_constant, owner.get(), convert_to_c(type),
                                 shape.count(), shape.data(),
                                 detail::optional_strides(strides, shape.size()), data));
  }
  template <element T>
  [[nodiscard]] static tensor wrap(const engine& owner, const T* data, list<int64_t> shape,
                                   list<int64_t> strides = {}) {
    return wrap_constant(owner, data, dtype_of<T>(), shape, strides);
  }

  /// A copy of `number`, of rank 0, as a scalar input takes it: in the host's memory.
  template <element T>
  [[nodiscard]] static tensor scalar(const engine& owner, T number) {
    const bool is_host = owner.get_kind() == engine::kind::cpu;
    const tensor result(is_host ? owner : engine(engine::kind::cpu, 0), dtype_of<T>(), {});
    *result.data<T>() = number;
    return result;
  }

  [[nodiscard]] frit::dtype dtype() const { return static_cast<frit::dtype>(buffer().dtype); }
  [[nodiscard]] std::span<const int64_t> shape() const { return axes(&frit_buffer_t::shape); }
  [[nodiscard]] std::span<const int64_t> strides() const { return axes(&frit_buffer_t::strides); }

  /// Whose memory it is in: "cpu", or the name of a GPU's engine.
  [[nodiscard]] std::string_view device() const {
    return detail::query<const char*>(frit_tensor_get_device, get());
  }

  /// Waits for `queue`, and copies the elements to a tensor of the same type and shape.
  /// Each of the two is in the memory of the host or of the stream's engine.
  void copy_to(const tensor& destination, const stream& queue) const {
    detail::check(frit_tensor_copy(get(), destination.get(), queue.get()));
  }
  /// The same, to a new tensor of `owner`.
  [[nodiscard]] tensor to(const engine& owner, const stream& queue) const {
    tensor copy(owner, dtype(), shape(), strides());
    copy_to(copy, queue);
    return copy;
  }

  /// The element at index (0, 0, ...). The host cannot read that of a tensor on a GPU.
  [[nodiscard]] void* data() const { return buffer().data; }
  /// The same, if the elements are of type `T`.
  template <element T>
  [[nodiscard]] T* data() const {
    if (dtype() == dtype_of<T>()) return static_cast<T*>(data());
    detail::fail(frit_invalid_data_type, "the tensor holds " + std::string(to_string(dtype())) +
                                             ", not " + std::string(to_string(dtype_of<T>())));
  }

 private:
  friend class executable;

  [[nodiscard]] frit_buffer_t buffer() const {
    return detail::query<frit_buffer_t>(frit_tensor_get_buffer, get());
  }
  [[nodiscard]] std::span<const int64_t> axes(const int64_t* frit_buffer_t::* field) const {
    const frit_buffer_t described = buffer();
    return {described.*field, static_cast<size_t>(described.rank)};
  }
};

}  // namespace frit
