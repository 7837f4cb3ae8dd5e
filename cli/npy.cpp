#include "npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "elements.hpp"
#include "files.hpp"

namespace frit::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kVersionBytes = 2;
constexpr size_t kHeaderAlignment = 64;

struct TypeCode {
  dtype type;
  std::string_view code;
};

constexpr std::array<TypeCode, 14> kTypeCodes{{
    {dtype::boolean, "b1"},
    {dtype::u8, "u1"},
    {dtype::u16, "u2"},
    {dtype::u32, "u4"},
    {dtype::u64, "u8"},
    {dtype::i8, "i1"},
    {dtype::i16, "i2"},
    {dtype::i32, "i4"},
    {dtype::i64, "i8"},
    {dtype::f16, "f2"},
    {dtype::f32, "f4"},
    {dtype::f64, "f8"},
    {dtype::c64, "c8"},
    {dtype::c128, "c16"},
}};

/// An item of a file is an element, or a byte of packed ones.
int64_t item_bytes(dtype type) {
  return std::max(bits_of(type) / 8, 1);
}

int64_t elements_per_item(dtype type) {
  return std::max(8 / bits_of(type), 1);
}

std::string code_of(dtype type) {
  const auto* row = std::ranges::find(kTypeCodes, type, &TypeCode::type);
  return row != kTypeCodes.end() ? std::string(row->code) : fmt::format("V{}", item_bytes(type));
}

dtype type_of(std::string_view code, dtype wanted) {
  if (code == code_of(wanted) || (code == "u1" && elements_per_item(wanted) > 1)) return wanted;
  const auto* row = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (row != kTypeCodes.end()) return row->type;
  throw std::runtime_error(
      fmt::format("it holds NumPy's type '{}', which is not {}", code, to_string(wanted)));
}

/// Removes `count` bytes from the front of `rest`, and gives them.
std::string_view take(std::string_view& rest, size_t count) {
  if (count > rest.size()) throw std::runtime_error("the file is cut off");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

/// The header is a Python dictionary. It comes back without its spaces and quotes.
std::string take_header(std::string_view& rest) {
  if (!is_npy(rest)) throw std::runtime_error("this is not a .npy file, nor a .npz or a .pb one");
  take(rest, kMagic.size());
  const int version = static_cast<unsigned char>(take(rest, kVersionBytes).front());
  if (version < 1 || version > 3) {
    throw std::runtime_error(fmt::format("version {} of the .npy format is unknown", version));
  }
  uint32_t length = 0;
  std::ranges::copy(take(rest, version == 1 ? 2 : 4), reinterpret_cast<char*>(&length));
  std::string header(take(rest, length));
  std::erase_if(header, [](char c) { return c == ' ' || c == '\'' || c == '"'; });
  return header;
}

/// What follows `opening` in the header, up to one of the characters in `closing`.
std::string_view field(std::string_view header, std::string_view opening, const char* closing) {
  const size_t start = header.find(opening);
  if (start == std::string_view::npos) {
    throw std::runtime_error(fmt::format("its header lacks '{}'", opening));
  }
  const std::string_view rest = header.substr(start + opening.size());
  return rest.substr(0, rest.find_first_of(closing));
}

std::vector<int64_t> parse_shape(std::string_view text) {
  std::vector<int64_t> shape;
  for (const char* next = text.begin(); next != text.end();) {
    const auto [stop, failure] = std::from_chars(next, text.end(), shape.emplace_back());
    if (failure != std::errc() || shape.back() < 0 || (stop != text.end() && *stop != ',')) {
      throw std::runtime_error(fmt::format("its header has the bad shape ({})", text));
    }
    next = stop == text.end() ? stop : stop + 1;
  }
  return shape;
}

/// The products of the first 0, 1, ... and all of the sizes, where 0 counts as 1: the column-major
/// strides, then the number of elements.
std::vector<int64_t> running_products(std::span<const int64_t> shape) {
  std::vector<int64_t> products{1};
  for (const int64_t size : shape) {
    int64_t product = 0;
    if (__builtin_mul_overflow(products.back(), std::max<int64_t>(size, 1), &product)) {
      throw std::runtime_error("its shape is too large");
    }
    products.push_back(product);
  }
  return products;
}

}  // namespace

tensor parse_npy(std::string_view contents, const engine& owner, dtype wanted) {
  std::string_view rest = contents;
  const std::string header = take_header(rest);
  const std::string_view description = field(header, "descr:", ",}");
  const size_t code = std::min(description.find_first_not_of("<>|="), description.size());
  const dtype type = type_of(description.substr(code), wanted);
  std::vector<int64_t> shape = parse_shape(field(header, "shape:(", ")"));
  const bool is_column_major = field(header, "fortran_order:", ",}") == "True";

  const int64_t width = item_bytes(type);
  std::vector<int64_t> strides = running_products(shape);
  const int64_t count = std::ranges::count(shape, 0) > 0 ? 0 : strides.back();
  if (count > std::ssize(rest) / width) {
    throw std::runtime_error(fmt::format("the file is cut off: it holds {} of {} elements",
                                         std::ssize(rest) / width, count));
  }
  strides.resize(is_column_major ? shape.size() : 0);
  if (elements_per_item(type) > 1) {
    if (shape.empty() || is_column_major) {
      throw std::runtime_error(fmt::format("the bytes of {} must lie in rows", to_string(type)));
    }
    if (shape.back() > 0) {
      shape.back() = running_products(std::array{shape.back(), elements_per_item(type)}).back();
    }
  }

  tensor result(owner, type, shape, strides);
  char* data = static_cast<char*>(result.data());
  rest.copy(data, count * width);
  if (description.starts_with('>')) {
    const int64_t part = kind_of(type) == dtype_kind::complex ? width / 2 : width;
    for (int64_t k = 0; k < count * width; k += part) std::reverse(data + k, data + k + part);
  }
  return result;
}

bool is_npy(std::string_view contents) {
  return contents.starts_with(kMagic);
}

void save_npy(const std::string& path, const tensor& source) {
  const std::string bytes = leading_bytes(source, element_count(source));
  const int64_t per_item = elements_per_item(source.dtype());
  std::vector<int64_t> shape(source.shape().begin(), source.shape().end());
  if (!shape.empty() && shape.back() % per_item == 0) {
    shape.back() /= per_item;
  } else if (per_item > 1) {
    shape = {std::ssize(bytes)};
  }
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  code_of(source.dtype()), fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const size_t before = kMagic.size() + kVersionBytes + sizeof(uint16_t);
  while ((before + header.size() + 1) % kHeaderAlignment != 0) header += ' ';
  header += '\n';

  const std::array version_and_length{'\1', '\0', static_cast<char>(header.size() & 0xff),
                                      static_cast<char>(header.size() >> 8)};
  write_file(path,
             fmt::format("{}{}{}", kMagic, fmt::join(version_and_length, ""), header) + bytes);
}

}  // namespace frit::cli
