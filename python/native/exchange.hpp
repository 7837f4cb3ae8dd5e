// Reads Python tensors through the C exchange API of DLPack 1.3, which calls no Python code.
#pragma once

#include <nanobind/nanobind.h>
#include <frit/frit.hpp>

namespace frit::python {

class TensorReader {
 public:
  /// `type` has the attribute `__dlpack_c_exchange_api__`.
  explicit TensorReader(nanobind::type_object type);

  [[nodiscard]] bool is_tensor(nanobind::handle object) const;
  /// Describes `tensor`, which must be in the host's memory and have elements as wide as those of
  /// `dtype`. The result lasts until the tensor changes.
  [[nodiscard]] frit_buffer_t read(nanobind::handle tensor, frit_dtype_t dtype) const;

 private:
  struct ExchangeApi;

  nanobind::type_object type_;
  const ExchangeApi* api_;
};

}  // namespace frit::python
