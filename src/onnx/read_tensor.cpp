#include "onnx/read_tensor.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "onnx/fields.hpp"
#include "support/arithmetic.hpp"
#include "support/parse_number.hpp"

namespace frit::impl::onnx {
namespace {

/// The places where a tensor's elements may be.
struct Storage {
  std::optional<std::string_view> raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;  ///< Bits: of one element each, or of a byte of packed ones.
  bool is_external = false;
  std::map<std::string, std::string> external;
};

void read_entry(std::string_view message, std::map<std::string, std::string>& entries) {
  std::string key;
  std::string value;
  for (WireFields fields(message); fields.next();) {
    if (fields.number() == 1) {
      key = fields.text();
    } else if (fields.number() == 2) {
      value = fields.text();
    }
  }
  entries[key] = value;
}

int64_t external_number(const Storage& storage, const std::string& key, int64_t fallback) {
  if (!storage.external.contains(key)) return fallback;
  const std::string& text = storage.external.at(key);
  const int64_t number = parse_number<int64_t>(text).value_or(-1);
  require(number >= 0, Status::InvalidGraph, "the {} of its external data is '{}'", key, text);
  return number;
}

SharedBytes external_elements(Storage& storage, DType type, int64_t size, ModelFiles& files) {
  const int64_t offset = external_number(storage, "offset", 0);
  const SharedBytes bytes =
      files.read(storage.external["location"], offset, external_number(storage, "length", size));
  // Kernels load whole, aligned elements.
  return reinterpret_cast<uintptr_t>(bytes->data()) % byte_size(type) == 0 ? bytes
                                                                           : share_copy(*bytes);
}

SharedBytes inline_elements(const Storage& storage, DType type, const ModelFiles& files) {
  if (storage.raw) return files.copy(std::as_bytes(std::span(*storage.raw)));
  if (real_type(type) == DType::F32) return share_copy(std::as_bytes(std::span(storage.floats)));
  if (real_type(type) == DType::F64) return share_copy(std::as_bytes(std::span(storage.doubles)));
  const int64_t width = byte_size(type);
  std::vector<std::byte> bytes(storage.integers.size() * width);
  for (size_t position = 0; position < storage.integers.size(); ++position) {
    std::memcpy(&bytes[position * width], &storage.integers[position], width);
  }
  return share(std::move(bytes));
}

/// Kernels take a bool to be 0 or 1.
SharedBytes as_flags(const SharedBytes& bytes) {
  std::vector<std::byte> flags;
  for (const std::byte flag : *bytes) flags.push_back(std::min(flag, std::byte{1}));
  return share(std::move(flags));
}

SharedBytes elements_of(const TensorProto& tensor, Storage& storage, ModelFiles& files) {
  int64_t count = 1;
  for (const int64_t size : tensor.shape) {
    require(size >= 0, Status::InvalidGraph, "it has the size {}", size);
    // As in NumPy, a size of 0 does not excuse the others, wherever it stands.
    count = checked_mul(count, std::max<int64_t>(size, 1));
  }
  if (std::ranges::count(tensor.shape, 0) > 0) count = 0;
  const std::optional<DType> type = find_element_type(tensor.type);
  if (!type) return nullptr;
  const int64_t size = ceil_div(checked_mul(count, bit_width(*type)), 8);
  const SharedBytes bytes = storage.is_external ? external_elements(storage, *type, size, files)
                                                : inline_elements(storage, *type, files);
  require(std::ssize(*bytes) == size, Status::InvalidGraph,
          "it is {}[{}], which takes {} bytes, but has {}", *type, join(tensor.shape), size,
          bytes->size());
  return type == DType::Bool ? as_flags(bytes) : bytes;
}

}  // namespace

TensorProto read_tensor(std::string_view message, ModelFiles& files) {
  TensorProto tensor;
  Storage storage;
  for (WireFields fields(message); fields.next();) {
    switch (fields.number()) {
      case 1: fields.append_integers(tensor.shape); break;
      case 2: tensor.type = fields.integer(); break;
      case 4: fields.append_floats(storage.floats); break;
      case 5:
      case 7:
      case 11: fields.append_integers(storage.integers); break;
      case 8: tensor.name = fields.text(); break;
      case 9: storage.raw = fields.bytes(); break;
      case 10: fields.append_doubles(storage.doubles); break;
      case 13: read_entry(fields.bytes(), storage.external); break;
      case 14: storage.is_external = fields.integer() == 1; break;
      default: break;
    }
  }
  try {
    tensor.data = elements_of(tensor, storage, files);
  } catch (const Error& error) {
    if (error.status() == Status::OutOfMemory) throw;
    fail(Status::InvalidGraph, "tensor '{}': {}", tensor.name, error.what());
  }
  return tensor;
}

}  // namespace frit::impl::onnx
