#include "elements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace frit::cli {
namespace {

constexpr int64_t kPreviewLength = 4;

/// C++ has no narrow floats, so the library converts.
template <class T>
std::vector<T> leading_elements(const tensor& source, int64_t count, const stream& queue) {
  graph converter;
  converter.output("y", cast(converter.input("x", source.dtype(), {count}), dtype_of<T>()));
  const engine owner = queue.get_engine();
  const tensor input(owner, source.dtype(), {count});
  std::ranges::copy(leading_bytes(source, count), static_cast<char*>(input.data()));
  std::vector<T> elements(count);
  executable(owner, converter)
      .run_into(queue, {input}, {tensor::wrap(owner, elements.data(), {count})});
  return elements;
}

}  // namespace

int64_t element_count(const tensor& source) {
  const std::span<const int64_t> shape = source.shape();
  if (std::ranges::count(shape, 0) > 0) return 0;
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::vector<int64_t> index_of(int64_t position, std::span<const int64_t> shape) {
  std::vector<int64_t> index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return index;
}

std::string leading_bytes(const tensor& source, int64_t count) {
  const std::span<const int64_t> shape = source.shape();
  const std::span<const int64_t> strides = source.strides();
  const int64_t width = bits_of(source.dtype()) / 8;
  const char* data = static_cast<const char*>(source.data());

  std::string bytes;
  bytes.reserve(count * width);
  std::vector<int64_t> index(shape.size());
  for (int64_t position = 0; position < count; ++position) {
    const int64_t offset =
        std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
    bytes.append(data + (offset * width), width);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
  return bytes;
}

std::string preview(const tensor& source, const stream& queue) {
  const int64_t count = std::min(element_count(source), kPreviewLength);
  const std::string_view rest = count < element_count(source) ? ", ..." : "";
  if (is_float(source.dtype())) {
    return fmt::format("{:.6g}{}", fmt::join(leading_elements<double>(source, count, queue), ", "),
                       rest);
  }
  if (source.dtype() == dtype::u64) {
    return fmt::format("{}{}", fmt::join(leading_elements<uint64_t>(source, count, queue), ", "),
                       rest);
  }
  return fmt::format("{}{}", fmt::join(leading_elements<int64_t>(source, count, queue), ", "),
                     rest);
}

}  // namespace frit::cli
