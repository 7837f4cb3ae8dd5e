#include "ops/call.hpp"

namespace frit::impl::ops {
namespace {

[[noreturn]] void wrong_kind(std::string_view name, std::string_view kind) {
  fail(Status::InvalidArguments, "attribute '{}' must be {}", name, kind);
}

Expr checked_size(std::string_view name, const Expr& size) {
  if (size.has_indices()) wrong_kind(name, "free of indices");
  return size;
}

int64_t checked_integer(std::string_view name, const Expr& size) {
  if (!size.is_constant()) wrong_kind(name, "a constant");
  return size.constant_term();
}

}  // namespace

Call::Call(Graph& graph, std::span<const NodeId> operands, const Attributes& attributes)
    : graph_(graph), attributes_(attributes) {
  for (const NodeId id : operands) operands_.emplace_back(graph, id);
}

std::optional<Value> Call::optional_operand(size_t position) const {
  if (position >= operands_.size()) return std::nullopt;
  return operands_[position];
}

std::span<const Value> Call::operands(size_t first) const {
  return std::span(operands_).subspan(first);
}

bool Call::is_real(std::string_view name) const {
  return std::holds_alternative<double>(find(name));
}

Expr Call::size(std::string_view name, std::optional<Expr> fallback) const {
  if (fallback && !has(name)) return *fallback;
  const auto* size = std::get_if<Expr>(&find(name));
  if (size == nullptr) wrong_kind(name, "an integer");
  return checked_size(name, *size);
}

std::optional<Expr> Call::optional_size(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  return size(name);
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) const {
  if (fallback && !has(name)) return *fallback;
  return checked_integer(name, size(name));
}

bool Call::flag(std::string_view name) const {
  const int64_t value = integer(name, 0);
  if (value != 0 && value != 1) wrong_kind(name, "0 or 1");
  return value == 1;
}

double Call::real(std::string_view name, std::optional<double> fallback) const {
  if (fallback && !has(name)) return *fallback;
  if (is_real(name)) return std::get<double>(find(name));
  if (!std::holds_alternative<Expr>(find(name))) wrong_kind(name, "a number");
  return static_cast<double>(integer(name));
}

Scalar Call::scalar(std::string_view name, DType type) const {
  const bool is_whole = has(name) && std::holds_alternative<Expr>(find(name));
  return is_whole ? Scalar::from_int(type, integer(name))
                  : Scalar::from_double(type, real(name, 0));
}

Shape Call::sizes(std::string_view name) const {
  if (std::holds_alternative<Expr>(find(name))) return {size(name)};
  const auto* list = std::get_if<std::vector<Expr>>(&find(name));
  if (list == nullptr) wrong_kind(name, "a list of integers");
  for (const Expr& size : *list) checked_size(name, size);
  return *list;
}

Axes Call::axes(std::string_view name) const {
  Axes axes;
  for (const Expr& axis : sizes(name)) axes.push_back(checked_integer(name, axis));
  return axes;
}

DType Call::dtype(std::optional<DType> fallback) const {
  if (fallback && !has("dtype")) return *fallback;
  return parse_dtype(word("dtype"));
}

const Attribute& Call::find(std::string_view name) const {
  const auto found = attributes_.find(name);
  require(found != attributes_.end(), Status::InvalidArguments, "attribute '{}' is missing", name);
  return found->second;
}

const std::string& Call::word(std::string_view name) const {
  const auto* word = std::get_if<std::string>(&find(name));
  if (word == nullptr) wrong_kind(name, "a word");
  return *word;
}

}  // namespace frit::impl::ops
