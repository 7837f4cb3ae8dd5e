#include "elements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace frit::cli {
namespace {

constexpr int64_t kPreviewLength = 4;

/// What `x` can be cast from: a quantized or raw type shows its bits, and a complex one its parts.
value as_numbers(const value& x) {
  const dtype_kind kind = kind_of(x.dtype());
  if (x.dtype() == dtype::c128) return reinterpret(x, dtype::f64);
  if (kind == dtype_kind::complex) return reinterpret(cast(x, dtype::c64), dtype::f32);
  if (kind != dtype_kind::quantized && kind != dtype_kind::bits) return x;
  const bool is_signed = x.dtype() == dtype::qi8 || x.dtype() == dtype::qi32;
  return bitcast(x, parse_dtype(fmt::format("{}{}", is_signed ? 'i' : 'u', bits_of(x.dtype()))));
}

/// C++ has no narrow floats, so the library converts.
template <class T>
std::vector<T> leading_numbers(const tensor& source, int64_t count, const stream& queue) {
  graph converter;
  const value numbers = as_numbers(converter.input("x", source.dtype(), {count}));
  converter.output("y", cast(numbers, dtype_of<T>()));
  const engine owner = queue.get_engine();
  const tensor input(owner, source.dtype(), {count});
  std::ranges::copy(leading_bytes(source, count), static_cast<char*>(input.data()));
  const tensor output = executable(owner, converter).run(queue, {input}).front();
  return {output.data<T>(), output.data<T>() + element_count(output)};
}

/// An engine need not support f64, so only what has its precision goes through it.
std::vector<double> leading_reals(const tensor& source, int64_t count, const stream& queue) {
  if (source.dtype() == dtype::f64 || source.dtype() == dtype::c128) {
    return leading_numbers<double>(source, count, queue);
  }
  const std::vector<float> reals = leading_numbers<float>(source, count, queue);
  return {reals.begin(), reals.end()};
}

std::string list_elements(const tensor& source, int64_t count, const stream& queue) {
  if (kind_of(source.dtype()) == dtype_kind::complex) {
    const std::vector<double> parts = leading_reals(source, count, queue);
    std::vector<std::string> words;
    for (size_t k = 0; k < parts.size(); k += 2) {
      words.push_back(fmt::format("{:.6g}{:+.6g}i", parts[k], parts[k + 1]));
    }
    return fmt::format("{}", fmt::join(words, ", "));
  }
  if (is_float(source.dtype())) {
    return fmt::format("{:.6g}", fmt::join(leading_reals(source, count, queue), ", "));
  }
  if (source.dtype() == dtype::u64) {
    return fmt::format("{}", fmt::join(leading_numbers<uint64_t>(source, count, queue), ", "));
  }
  return fmt::format("{}", fmt::join(leading_numbers<int64_t>(source, count, queue), ", "));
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
  const int bits = bits_of(source.dtype());
  const char* data = static_cast<const char*>(source.data());

  std::string bytes;
  bytes.reserve(((count * bits) + 7) / 8);
  std::vector<int64_t> index(shape.size());
  for (int64_t position = 0; position < count; ++position) {
    const int64_t offset =
        std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
    if (bits >= 8) {
      bytes.append(data + (offset * bits / 8), bits / 8);
    } else {
      const int element = (data[(offset * bits) >> 3] >> ((offset * bits) & 7)) & ((1 << bits) - 1);
      if (position * bits % 8 == 0) bytes += '\0';
      bytes.back() = static_cast<char>(bytes.back() | (element << (position * bits % 8)));
    }
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
  return bytes;
}

std::string preview(const tensor& source, const stream& queue) {
  const int64_t count = std::min(element_count(source), kPreviewLength);
  return list_elements(source, count, queue) + (count < element_count(source) ? ", ..." : "");
}

}  // namespace frit::cli
