#include "onnx/datum.hpp"

#include <algorithm>
#include <utility>

#include "ops/creation.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::onnx {

using ops::Value;

std::optional<TensorType> element_type_of(const Sequence& sequence) {
  if (!sequence.listed.empty()) {
    return TensorType{sequence.listed.back().dtype(), sequence.listed.back().shape()};
  }
  if (!sequence.stack) return std::nullopt;
  const Shape shape = sequence.stack->shape();
  return TensorType{sequence.stack->dtype(), {shape.begin() + 1, shape.end()}};
}

std::optional<TensorType> known_at(const Graph::Mark& mark, const std::optional<TensorType>& type) {
  bool is_known = type.has_value();
  for (const Expr& size : type ? type->shape : Shape()) {
    for_each_size(size, [&](int slot) { is_known &= std::cmp_less(slot, mark.size_count); });
  }
  return is_known ? type : std::nullopt;
}

Value stack_of(Graph& graph, const Sequence& sequence, const std::optional<TensorType>& element) {
  if (sequence.hidden != nullptr) throw ReadsHidden{sequence.hidden};
  std::vector<Value> parts;
  if (sequence.stack) parts.push_back(*sequence.stack);
  for (const Value& value : sequence.listed) parts.push_back(ops::unsqueeze(value, {0}));
  if (!parts.empty()) return ops::concat(parts, 0);
  require(element.has_value(), Status::Unimplemented,
          "the sequence is empty here, so the shape of its elements is not known");
  Shape shape = element->shape;
  shape.insert(shape.begin(), 0);
  return ops::full(graph, Scalar::from_bits(element->dtype, 0), shape);
}

std::vector<Value> tensors_of(std::span<const Datum> data) {
  std::vector<Value> tensors;
  for (const Datum& datum : data) {
    if (const auto* tensor = std::get_if<Value>(&datum)) tensors.push_back(*tensor);
    const auto* sequence = std::get_if<Sequence>(&datum);
    if (sequence == nullptr) continue;
    if (sequence->stack) tensors.push_back(*sequence->stack);
    std::ranges::copy(sequence->listed, std::back_inserter(tensors));
  }
  return tensors;
}

Data with_tensors(Data like, std::span<const Value> tensors) {
  auto next = tensors.begin();
  for (Datum& datum : like) {
    if (auto* tensor = std::get_if<Value>(&datum)) *tensor = *next++;
    auto* sequence = std::get_if<Sequence>(&datum);
    if (sequence == nullptr) continue;
    if (sequence->stack) sequence->stack = *next++;
    for (Value& value : sequence->listed) value = *next++;
  }
  return like;
}

bool have_one_form(const Datum& a, const Datum& b) {
  if (a.index() != b.index()) return false;
  if (const auto* first = std::get_if<Sequence>(&a)) {
    const auto& second = std::get<Sequence>(b);
    if (first->hidden != second.hidden || first->listed.size() != second.listed.size())
      return false;
  }
  return std::ranges::equal(tensors_of({&a, 1}), tensors_of({&b, 1}), [](Value x, Value y) {
    return x.dtype() == y.dtype() && x.rank() == y.rank();
  });
}

std::string describe(const Datum& datum) {
  if (const auto* tensor = std::get_if<Value>(&datum)) {
    return to_string(TensorType{tensor->dtype(), tensor->shape()});
  }
  return std::holds_alternative<Sequence>(datum) ? "a sequence" : "an empty optional";
}

}  // namespace frit::impl::onnx
