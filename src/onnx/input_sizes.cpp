#include "onnx/input_sizes.hpp"

#include <algorithm>
#include <cctype>

#include "onnx/sort_nodes.hpp"
#include "ops/value.hpp"
#include "support/error.hpp"

namespace frit::impl::onnx {
namespace {

// Typical values of a size: a batch, and any other.
constexpr int64_t kLeadingSizeHint = 1;
constexpr int64_t kSizeHint = 128;

/// A name for a new size that resembles `name`, which may be any text.
std::string size_name(std::span<const std::string> taken, std::string name) {
  const auto is_foreign = [](unsigned char c) { return c >= 128 || std::isalnum(c) == 0; };
  std::ranges::replace_if(name, is_foreign, '_');
  const bool is_index = name.find_first_not_of("0123456789", 1) == std::string::npos;
  const bool is_reserved = name == "min" || name == "max" || (name.front() == 'i' && is_index);
  if (is_reserved || std::isdigit(name.front()) != 0) name.insert(0, "_");
  if (std::ranges::count(taken, name) == 0) return name;
  return size_name(taken, fmt::format("{}_{}", name, taken.size()));
}

}  // namespace

InputSizes::InputSizes(const GraphProto& body, const GraphChoices& choices, Takes takes,
                       Graph& graph)
    : choices_(choices), takes_(takes), graph_(graph), read_(names_read_in(body)) {
  for (const ValueInfoProto& input : body.inputs) {
    if (!input.shape) continue;
    for (const DimensionProto& dimension : *input.shape) {
      if (const auto* name = std::get_if<std::string>(&dimension)) mentions_.insert(*name);
    }
  }
}

Shape InputSizes::shape_of(const ValueInfoProto& input, std::span<const int64_t> given) {
  require(input.shape->size() <= kMaxRank, Status::InvalidShape, "its rank is above {}", kMaxRank);
  Shape sizes;
  for (const DimensionProto& dimension : *input.shape) {
    const size_t axis = sizes.size();
    if (const auto* size = std::get_if<int64_t>(&dimension)) {
      sizes.emplace_back(*size);
      continue;
    }
    const auto& name = std::get<std::string>(dimension);
    const std::optional<int64_t> value = given.empty() ? std::nullopt : std::optional(given[axis]);
    const int64_t hint = axis == 0 ? kLeadingSizeHint : kSizeHint;
    const bool is_named =
        !name.empty() && name != "?" && (read_.contains(input.name) || mentions_.count(name) == 1);
    sizes.push_back(is_named ? named(name, hint, value)
                             : declare(fmt::format("{}_{}", input.name, axis), hint, value));
  }
  return sizes;
}

Expr InputSizes::named(const std::string& name, int64_t hint, std::optional<int64_t> given) {
  std::vector<Declared>& others = named_[name];
  for (const Declared& other : others) {
    if (other.given == given) return other.size;
  }
  // What a user has fixed holds for every dimension of that name.
  if (!others.empty() && choices_.fixed.contains(size_name({}, name))) return others.front().size;
  const Expr size = declare(name, hint, given);
  for (const Declared& other : others) {
    ops::require_nonnegative(
        graph_, -ops::equality(size, other.size) - 1,
        fmt::format("the graph assumes that {} and {} differ", size, other.size));
  }
  others.push_back({size, given});
  return size;
}

Expr InputSizes::declare(const std::string& text, int64_t hint, std::optional<int64_t> given) {
  require(symbol_names_.size() < kMaxDeclarations, Status::InvalidGraph,
          "a graph has at most {} sizes", kMaxDeclarations);
  SizeSymbol symbol{.name = size_name(symbol_names_, text), .hint = hint};
  symbol_names_.push_back(symbol.name);
  const bool is_fixed = choices_.fixed.contains(symbol.name);
  if (given && !is_fixed) {
    example_.push_back(*given);
    if (takes_ == Takes::Hints) symbol.hint = std::max<int64_t>(*given, 1);
    if (takes_ == Takes::Values) {
      return graph_.add_size({.name = symbol.name, .min = *given, .max = *given, .hint = *given});
    }
  }
  return add_chosen_size(graph_, std::move(symbol), choices_);
}

void InputSizes::finish() {
  require_known_sizes(choices_, symbol_names_);
  graph_.set_example(std::move(example_));
}

}  // namespace frit::impl::onnx
