// Reads Python tensors without calling Python code: through the C exchange API of DLPack 1.3 where
// their type has it, and otherwise through the buffer protocol.
#pragma once

#include <nanobind/nanobind.h>
#include <frit/frit.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace frit::python {

/// What goes with a `frit_buffer_t`, and what it points to unless the Python object has that.
struct Room {
  bool is_on_host = true;
  std::vector<int64_t> layout;
  double real = 0;
  int64_t integer = 0;
};

class TensorReader {
 public:
  explicit TensorReader(nanobind::type_object type);

  /// Whether it has the reader's type, or is one of Frit's own tensors.
  [[nodiscard]] bool is_tensor(nanobind::handle object) const;
  /// Describes `tensor`, which must have elements as wide as those of `dtype`. The result lasts
  /// until the tensor or `room` changes.
  [[nodiscard]] frit_buffer_t read(nanobind::handle tensor, frit_dtype_t dtype, Room& room) const;
  /// The same through the buffer protocol, if `object` has exactly the reader's type, its `dtype`
  /// is the object `type`, and its strides are whole elements.
  [[nodiscard]] std::optional<frit_buffer_t> read_plain(nanobind::handle object,
                                                        nanobind::handle type, frit_dtype_t dtype,
                                                        Room& room) const;

 private:
  struct ExchangeApi;

  [[nodiscard]] bool has_type(nanobind::handle object) const;
  [[nodiscard]] frit_buffer_t borrow(nanobind::handle tensor, frit_dtype_t dtype, Room& room) const;

  nanobind::type_object type_;
  nanobind::str dtype_name_ = nanobind::steal<nanobind::str>(PyUnicode_InternFromString("dtype"));
  const ExchangeApi* api_ = nullptr;
};

}  // namespace frit::python
