// Element types and their codes.
#include "api/boundary.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

static_assert(static_cast<int>(TypeKind::Bool) == frit_dtype_kind_bool &&
              static_cast<int>(TypeKind::Bits) == frit_dtype_kind_bits);

int frit_dtype_get_count() {
  return static_cast<int>(all_dtypes().size());
}

frit_status_t frit_dtype_from_name(const char* name, frit_dtype_t* dtype) {
  return guard([&] { argument(dtype, "dtype") = to_c(parse_dtype(&argument(name, "name"))); });
}

// The table's names are whole literals, so they end in a zero.

frit_status_t frit_dtype_get_name(frit_dtype_t dtype, const char** name) {
  return guard([&] { argument(name, "name") = info(from_c(dtype)).name.data(); });
}

frit_status_t frit_dtype_get_torch_name(frit_dtype_t dtype, const char** name) {
  return guard([&] { argument(name, "name") = info(from_c(dtype)).torch_name.data(); });
}

frit_status_t frit_dtype_get_bits(frit_dtype_t dtype, int* bits) {
  return guard([&] { argument(bits, "bits") = bit_width(from_c(dtype)); });
}

frit_status_t frit_dtype_get_kind(frit_dtype_t dtype, frit_dtype_kind_t* kind) {
  return guard(
      [&] { argument(kind, "kind") = static_cast<frit_dtype_kind_t>(info(from_c(dtype)).kind); });
}
