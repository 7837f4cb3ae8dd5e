#include "exchange.hpp"

#include <nanobind/ndarray.h>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace frit::python {

namespace nb = nanobind;

/// The start of `DLPackExchangeAPI`, which is newer than the DLPack headers of Debian and nanobind.
struct TensorReader::ExchangeApi {
  uint32_t major_version;
  uint32_t minor_version;
  void* previous_api;
  void* allocate;
  void* export_owned;
  void* import_owned;
  int (*borrow)(void* object, nb::dlpack::dltensor* tensor);
};

TensorReader::TensorReader(nb::type_object type) : type_(std::move(type)) {
  const auto capsule = nb::cast<nb::capsule>(type_.attr("__dlpack_c_exchange_api__"));
  api_ = static_cast<const ExchangeApi*>(capsule.data("dlpack_exchange_api"));
  if (api_->major_version != 1 || api_->borrow == nullptr) {
    throw error(frit_unimplemented,
                "the tensor type does not lend its tensors through version 1 of DLPack");
  }
}

bool TensorReader::is_tensor(nb::handle object) const {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type_.ptr())) != 0;
}

frit_buffer_t TensorReader::read(nb::handle tensor, frit_dtype_t dtype) const {
  if (!is_tensor(tensor))
    nb::raise_type_error("expected a tensor, not %s", nb::inst_name(tensor).c_str());
  nb::dlpack::dltensor borrowed;
  if (api_->borrow(tensor.ptr(), &borrowed) != 0) throw nb::python_error();
  const int bits = bits_of(static_cast<frit::dtype>(dtype));
  if (borrowed.device.device_type != nb::device::cpu::value ||
      std::cmp_not_equal(borrowed.dtype.bits, bits)) {
    throw error(frit_invalid_arguments,
                "a tensor differs in device or type from the one that was compiled for");
  }
  return {static_cast<std::byte*>(borrowed.data) + borrowed.byte_offset, dtype, borrowed.ndim,
          borrowed.shape, borrowed.strides};
}

}  // namespace frit::python
