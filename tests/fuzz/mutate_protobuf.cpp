#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "fuzz/mutate.hpp"

namespace frit::impl::testing {
namespace {

using protozero::pbf_wire_type;

struct Field {
  uint32_t tag = 0;
  pbf_wire_type type = pbf_wire_type::varint;
  uint64_t number = 0;
  std::string bytes;
};

/// None if `message` is not one.
std::vector<Field> split_fields(std::string_view message) {
  std::vector<Field> fields;
  try {
    for (protozero::pbf_reader in(message.data(), message.size()); in.next();) {
      Field& field = fields.emplace_back(Field{in.tag(), in.wire_type()});
      switch (field.type) {
        case pbf_wire_type::varint: field.number = in.get_uint64(); break;
        case pbf_wire_type::fixed32: field.number = in.get_fixed32(); break;
        case pbf_wire_type::fixed64: field.number = in.get_fixed64(); break;
        default: field.bytes = in.get_string();
      }
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return fields;
}

std::string join_fields(const std::vector<Field>& fields) {
  std::string message;
  protozero::pbf_writer out(message);
  for (const auto& [tag, type, number, bytes] : fields) {
    switch (type) {
      case pbf_wire_type::varint: out.add_uint64(tag, number); break;
      case pbf_wire_type::fixed32: out.add_fixed32(tag, static_cast<uint32_t>(number)); break;
      case pbf_wire_type::fixed64: out.add_fixed64(tag, number); break;
      default: out.add_string(tag, bytes);
    }
  }
  return message;
}

/// A longer field is likelier, since it holds more.
int64_t pick_field(const std::vector<Field>& fields, Random& random) {
  std::vector<size_t> weights;
  for (const Field& field : fields) weights.push_back(4 + std::min<size_t>(field.bytes.size(), 80));
  std::mt19937_64 engine(random.bits());
  return std::discrete_distribution<int64_t>(weights.begin(), weights.end())(engine);
}

/// The bytes may be the elements of a tensor of i64.
std::string mutate_leaf(std::string_view bytes, Random& random) {
  constexpr int64_t kWidth = sizeof(int64_t);
  if (bytes.empty() || bytes.size() % kWidth != 0) return mutate_bytes(bytes, random);
  const int64_t element = telling_integer(random);
  return std::string(bytes).replace(kWidth * random.below(std::ssize(bytes) / kWidth), kWidth,
                                    reinterpret_cast<const char*>(&element), kWidth);
}

}  // namespace

std::string mutate_protobuf(std::string_view message, Random& random) {
  std::vector<Field> fields = split_fields(message);
  if (fields.empty()) return mutate_leaf(message, random);
  const auto field = fields.begin() + pick_field(fields, random);
  if (random.one_in(16)) {
    fields.erase(field);
  } else if (random.one_in(16)) {
    fields.insert(field, Field(*field));
  } else if (field->type == pbf_wire_type::length_delimited) {
    field->bytes = mutate_protobuf(field->bytes, random);
  } else {
    field->number = field->type == pbf_wire_type::varint ? telling_integer(random) : random.bits();
  }
  return join_fields(fields);
}

}  // namespace frit::impl::testing
