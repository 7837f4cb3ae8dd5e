// Reads the elements of a tensor in row-major order, whatever its strides.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "frit/frit.hpp"

namespace frit::cli {

[[nodiscard]] int64_t element_count(const tensor& source);
/// The coordinates of a row-major position.
[[nodiscard]] std::vector<int64_t> index_of(int64_t position, std::span<const int64_t> shape);
/// The bytes of the first `count` elements, packed as their type is.
[[nodiscard]] std::string leading_bytes(const tensor& source, int64_t count);
/// The first few elements, as in "0.5, -1.25, ...".
[[nodiscard]] std::string preview(const tensor& source, const stream& queue);

}  // namespace frit::cli
