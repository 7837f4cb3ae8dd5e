// Ops on sequences and optionals.
#include <algorithm>
#include <array>

#include "onnx/branches.hpp"
#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

/// A split into more parts than this is one tensor, as is one into a number that is not known.
constexpr int64_t kMostListed = 1024;

const Sequence& sequence_operand(const Use& use) {
  const auto* sequence = std::get_if<Sequence>(&use.datum(0));
  require(sequence != nullptr, Status::InvalidGraphOp, "input 0 is {}, not a sequence",
          describe(use.datum(0)));
  return *sequence;
}

/// `position` in [0, `length` + `beyond`), where a negative one counts from the end.
Expr resolve_position(Graph& graph, const Expr& position, const Expr& length, int64_t beyond) {
  const std::string message =
      fmt::format("position {} is out of range for a sequence of {}", position, length);
  require_nonnegative(graph, length + beyond - 1 - position, message);
  require_nonnegative(graph, length + position, message);
  return count_from_end(position, length);
}

/// `sequence` with `inserted` in place of `removed` elements from `given` on.
Sequence spliced(Graph& graph, Sequence sequence, const Expr& given, int64_t removed,
                 const Values& inserted) {
  if (sequence.is_listed() && given.is_constant()) {
    Values& listed = sequence.listed;
    const auto place =
        listed.begin() +
        resolve_position(graph, given, std::ssize(listed), 1 - removed).constant_term();
    listed.insert(listed.erase(place, place + removed), inserted.begin(), inserted.end());
    return sequence;
  }
  const Value all = stack_of(graph, sequence, element_type_of({.listed = inserted}));
  const Expr position = resolve_position(graph, given, all.size(0), 1 - removed);
  const Value front = stack_of(graph, {.stack = slice(all, {0, 0, position}), .listed = inserted});
  return {.stack = concat(std::array{front, slice(all, {0, position + removed})}, 0)};
}

Data import_sequence_empty(Use& use) {
  use.ignore({"dtype"});
  return {Sequence()};
}

Data import_sequence_construct(Use& use) {
  return {Sequence{.listed = use.operands()}};
}

Data import_sequence_insert(Use& use) {
  Sequence sequence = sequence_operand(use);
  if (use.optional(2)) return {spliced(use.graph(), sequence, use.size(use[2]), 0, {use[1]})};
  sequence.listed.push_back(use[1]);
  return {sequence};
}

Data import_sequence_erase(Use& use) {
  const Expr position = use.optional(1) ? use.size(use[1]) : -1;
  return {spliced(use.graph(), sequence_operand(use), position, 1, {})};
}

/// The one of `listed` at `position`, which is in range. Their sizes may differ.
Value chosen_from(std::span<const Value> listed, const Expr& position) {
  if (listed.size() == 1) return listed.front();
  const int64_t half = std::ssize(listed) / 2;
  return either(
      listed.front().graph(), half - position,
      [&] { return chosen_from(listed.first(half), position); },
      [&] { return chosen_from(listed.subspan(half), position - half); });
}

Values import_sequence_at(Use& use) {
  const Sequence& sequence = sequence_operand(use);
  const Expr position = use.size(use[1]);
  const Values& listed = sequence.listed;
  const auto is_unlike_first = [&](Value x) { return x.shape() != listed.front().shape(); };
  if (sequence.is_listed() &&
      (position.is_constant() || std::ranges::any_of(listed, is_unlike_first))) {
    const Expr place = resolve_position(use.graph(), position, std::ssize(listed), 0);
    return {place.is_constant() ? listed[place.constant_term()] : chosen_from(listed, place)};
  }
  return {pick(stack_of(use.graph(), sequence), 0, position)};
}

Values import_sequence_length(Use& use) {
  const Sequence& sequence = sequence_operand(use);
  if (sequence.hidden != nullptr) throw ReadsHidden{sequence.hidden};
  const Expr length = std::ssize(sequence.listed) + (sequence.stack ? sequence.stack->size(0) : 0);
  return {full(use.graph(), length, DType::I64, {})};
}

Values import_concat_from_sequence(Use& use) {
  const Sequence& sequence = sequence_operand(use);
  const bool has_new_axis = use.flag("new_axis");
  if (!has_new_axis && sequence.is_listed() && !sequence.listed.empty()) {
    return {concat(sequence.listed, use.integer("axis"))};
  }
  const int rank = static_cast<int>(element_type_of(sequence).value_or(TensorType()).shape.size());
  if (!has_new_axis && sequence.joined && resolve_axis(use.integer("axis"), rank) == 0) {
    Values parts = sequence.listed;
    parts.insert(parts.begin(), *sequence.joined);
    return {concat(parts, 0)};
  }
  const Value all = stack_of(use.graph(), sequence);
  const int axis = resolve_axis(use.integer("axis"), all.rank() - (has_new_axis ? 0 : 1));
  const Value placed = move_axis(all, 0, axis);
  if (has_new_axis) return {placed};
  Shape shape = placed.shape();
  shape[axis + 1] = shape[axis] * shape[axis + 1];
  shape.erase(shape.begin() + axis);
  return {reshape(placed, shape)};
}

/// The parts of `x` along `axis` that have `length` each, but for a shorter last one.
Sequence split_evenly(Value x, int axis, const Expr& length) {
  require_nonnegative(x.graph(), length - 1, fmt::format("the parts have the length {}", length));
  const Expr count = ceil_div(x.size(axis), length);
  if (count.is_constant() && count.constant_term() <= kMostListed) {
    Values parts;
    for (int64_t part = 0; part < count.constant_term(); ++part) {
      parts.push_back(slice(x, {axis, length * part, length * (part + 1)}));
    }
    return {.listed = parts};
  }
  require_nonnegative(x.graph(), -floor_mod(x.size(axis), length),
                      fmt::format("{} is no multiple of {}, as it must be if the number of parts "
                                  "is known only at run time",
                                  x.size(axis), length));
  Shape shape = x.shape();
  shape[axis] = length;
  shape.insert(shape.begin() + axis, floor_div(x.size(axis), length));
  return {.stack = move_axis(reshape(x, shape), axis, 0)};
}

Data import_split_to_sequence(Use& use) {
  const Value x = use[0];
  const int axis = resolve_axis(use.integer("axis", 0), x.rank());
  const bool keeps_axis = use.flag("keepdims", true);
  if (const std::optional<Value> lengths = use.optional(1)) {
    if (lengths->rank() == 0) return {split_evenly(x, axis, use.size(*lengths))};
    return {Sequence{.listed = split(x, axis, use.sizes(*lengths))}};
  }
  Sequence parts = split_evenly(x, axis, 1);
  if (keeps_axis) return {parts};
  if (parts.stack) parts.stack = squeeze(*parts.stack, {axis + 1});
  for (Value& part : parts.listed) part = squeeze(part, {axis});
  return {parts};
}

Data import_optional(Use& use) {
  use.ignore({"type"});
  return {use.datum(0)};
}

bool has_element(const Use& use) {
  return !std::holds_alternative<std::monostate>(use.datum(0));
}

Values import_optional_has_element(Use& use) {
  return {full(use.graph(), has_element(use) ? 1 : 0, DType::Bool, {})};
}

Data import_optional_get_element(Use& use) {
  require(has_element(use), Status::InvalidGraphOp, "the optional is empty");
  return {use.datum(0)};
}

}  // namespace

OpRows sequence_ops() {
  return {
      {"ConcatFromSequence", 1, import_concat_from_sequence},
      {"Optional", 1, import_optional},
      {"OptionalGetElement", 1, import_optional_get_element},
      {"OptionalHasElement", 1, import_optional_has_element},
      {"SequenceAt", 2, import_sequence_at},
      {"SequenceConstruct", OpRow::kAnyNumber, import_sequence_construct},
      {"SequenceEmpty", 0, import_sequence_empty},
      {"SequenceErase", 2, import_sequence_erase},
      {"SequenceInsert", 3, import_sequence_insert},
      {"SequenceLength", 1, import_sequence_length},
      {"SplitToSequence", 2, import_split_to_sequence},
  };
}

}  // namespace frit::impl::onnx
