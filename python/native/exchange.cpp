#include "exchange.hpp"

#include <nanobind/ndarray.h>

#include <climits>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "dtypes.hpp"
#include "tensors.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

void require_width(int64_t bits, frit_dtype_t dtype) {
  if (bits == bits_of(static_cast<frit::dtype>(dtype))) return;
  throw error(frit_invalid_arguments,
              "a tensor differs in type from the one that was compiled for");
}

frit_buffer_t read_own(const Tensor& tensor, frit_dtype_t dtype, Room& room) {
  auto buffer = detail::query<frit_buffer_t>(frit_tensor_get_buffer, tensor.handle.get());
  require_width(bits_of(tensor.handle.dtype()), dtype);
  buffer.dtype = dtype;
  room.is_on_host = tensor.is_on_host();
  return buffer;
}

/// Nothing, if a stride is no whole number of elements.
std::optional<frit_buffer_t> read_buffer(nb::handle tensor, frit_dtype_t dtype,
                                         std::vector<int64_t>& layout) {
  Py_buffer view;
  if (PyObject_GetBuffer(tensor.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> held(&view, PyBuffer_Release);
  const auto type = static_cast<frit::dtype>(dtype);
  const int per_item = elements_per_item(type);
  require_width(view.itemsize * CHAR_BIT / per_item, dtype);

  const auto rank = static_cast<size_t>(view.ndim);
  layout.reserve(2 * rank);
  layout.assign(view.shape, view.shape + rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] % view.itemsize != 0) return std::nullopt;
    layout.push_back(view.strides[axis] / view.itemsize);
  }
  if (per_item > 1) count_elements({layout.data(), rank}, {layout.data() + rank, rank}, type);
  return frit_buffer_t{view.buf, dtype, view.ndim, layout.data(), layout.data() + rank};
}

}  // namespace

/// The start of `DLPackExchangeAPI`, which is newer than the DLPack headers of Debian and nanobind.
struct TensorReader::ExchangeApi {
  uint32_t major_version;
  uint32_t minor_version;
  const ExchangeApi* previous_api;
  void* allocate;
  void* export_owned;
  void* import_owned;
  int (*borrow)(void* object, nb::dlpack::dltensor* tensor);
};

TensorReader::TensorReader(nb::type_object type) : type_(std::move(type)) {
  const nb::object capsule = nb::getattr(type_, "__dlpack_c_exchange_api__", nb::none());
  if (capsule.is_none()) return;
  const void* api = nb::cast<nb::capsule>(capsule).data("dlpack_exchange_api");
  api_ = static_cast<const ExchangeApi*>(api);
  while (api_->major_version > 1 && api_->previous_api != nullptr) api_ = api_->previous_api;
  if (api_->major_version != 1 || api_->borrow == nullptr) {
    throw error(frit_unimplemented,
                "the tensor type does not lend its tensors through version 1 of DLPack");
  }
}

bool TensorReader::is_tensor(nb::handle object) const {
  return has_type(object) || nb::isinstance<Tensor>(object);
}

bool TensorReader::has_type(nb::handle object) const {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type_.ptr())) != 0;
}

frit_buffer_t TensorReader::read(nb::handle tensor, frit_dtype_t dtype, Room& room) const {
  if (has_type(tensor)) {
    if (api_ != nullptr) return borrow(tensor, dtype, room);
    if (const auto buffer = read_buffer(tensor, dtype, room.layout)) return *buffer;
    throw error(frit_invalid_arguments, "the strides of an array are not whole elements");
  }
  if (nb::isinstance<Tensor>(tensor)) return read_own(nb::cast<const Tensor&>(tensor), dtype, room);
  nb::raise_type_error("expected a tensor, not %s", nb::inst_name(tensor).c_str());
}

std::optional<frit_buffer_t> TensorReader::read_plain(nb::handle object, nb::handle type,
                                                      frit_dtype_t dtype, Room& room) const {
  if (!object.type().is(type_) || !nb::getattr(object, dtype_name_).is(type)) return std::nullopt;
  return read_buffer(object, dtype, room.layout);
}

frit_buffer_t TensorReader::borrow(nb::handle tensor, frit_dtype_t dtype, Room& room) const {
  nb::dlpack::dltensor borrowed;
  if (api_->borrow(tensor.ptr(), &borrowed) != 0) throw nb::python_error();
  require_width(borrowed.dtype.bits, dtype);
  room.is_on_host = borrowed.device.device_type == nb::device::cpu::value;
  return {static_cast<std::byte*>(borrowed.data) + borrowed.byte_offset, dtype, borrowed.ndim,
          borrowed.shape, borrowed.strides};
}

}  // namespace frit::python
