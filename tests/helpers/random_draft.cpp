#include "helpers/random_draft.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "helpers/engines.hpp"
#include "reference/evaluate.hpp"

namespace frit::impl::testing {
namespace {

constexpr int kMaxTestRank = 5;
constexpr int64_t kUsualElementLimit = 20'000;
constexpr int64_t kLongElementLimit = 700'000;
/// Around the length from which a reduction is split among threads.
constexpr int64_t kLeastLongAxis = 30'000;
constexpr int64_t kMostLongAxis = 230'000;
constexpr int64_t kMostSimulatedExcess = 32;  ///< Of a hint over its size.
constexpr std::array<int64_t, 26> kShortSizes{1,  1,  2,  2,  3,   3,   4,   5,   7,
                                              8,  11, 13, 16, 17,  24,  31,  32,  33,
                                              48, 64, 67, 96, 127, 128, 257, 1031};

Scalar special_value(DType type, Random& random) {
  if (random.one_in(3)) return random.one_in(2) ? Scalar::lowest(type) : Scalar::highest(type);
  return Scalar::from_double(type, random.one_of({0.0, -0.0, 1.0, -1.0, std::nan("")}));
}

/// One element in `rarity` is special, and as many are random bits.
Scalar wild_value(DType type, int64_t rarity, Random& random) {
  if (is_complex(type)) {
    const Scalar real = wild_value(real_type(type), rarity, random);
    return Scalar::from_parts(real, wild_value(real_type(type), rarity, random));
  }
  if (random.one_in(rarity)) return special_value(type, random);
  if (type == DType::Bool) return Scalar::from_int(type, random.below(2));
  if (random.one_in(rarity)) return Scalar::from_bits(type, random.bits());
  if (is_integer(type)) return Scalar::from_int(type, random.between(-70, 70));
  return Scalar::from_double(type, static_cast<double>(random.between(-3000, 3000)) / 100);
}

}  // namespace

bool holds_integers(DType type) {
  return is_number(type) && !is_complex(type) && info(type).specials != Specials::PowerOfTwo;
}

Value taken_from(NodeId node, const std::vector<Value>& sources) {
  Value value{.node = node, .bound = 0};
  for (const Value& source : sources) {
    value.bound = std::max(value.bound, source.bound);
    value.error = std::max(value.error, source.error);
  }
  return value;
}

Draft::Draft(uint64_t seed)
    : random_(seed), element_limit_(random_.one_in(40) ? kLongElementLimit : kUsualElementLimit) {
  const bool is_static = random_.one_in(3);
  sizes_.resize(is_static ? 1 : 3);
  trials_.resize(sizes_.size());
  const DType type = any_dtype();
  keep(any_input({type, first_shape()}));
}

NodeId Draft::apply(std::string_view op, const std::vector<NodeId>& operands,
                    const ops::Attributes& attributes) {
  return ops::apply(graph_, op, operands, attributes).front();
}

int64_t Draft::least(const Expr& size) const {
  return -most(-size);
}

int64_t Draft::most(const Expr& size) const {
  int64_t greatest = std::numeric_limits<int64_t>::min();
  for (const Sizes& sizes : sizes_) greatest = std::max(greatest, evaluate(size, sizes));
  return greatest;
}

// An empty axis counts as 1, since reducing it leaves all the others.
bool Draft::affordable(const Shape& shape) const {
  const auto fits = [&](const Sizes& sizes) {
    int64_t count = 1;
    for (const Expr& size : shape) count *= std::max<int64_t>(evaluate(size, sizes), 1);
    return count <= element_limit_;
  };
  return shape.size() <= kMaxTestRank && std::ranges::all_of(sizes_, fits);
}

DType Draft::any_dtype() {
  if (random_.one_in(2)) return DType::F32;
  if (random_.one_in(12)) return random_.one_of({DType::C32, DType::C64, DType::C128});
  const bool wants_kernel_type = !random_.one_in(3);
  DType type = random_.pick(all_dtypes());
  while (is_kernel_type(type) != wants_kernel_type) type = random_.pick(all_dtypes());
  return type;
}

int64_t Draft::short_size(int64_t limit) {
  if (random_.one_in(30)) return 0;
  while (true) {
    if (const int64_t size = random_.pick(kShortSizes); size <= limit) return size;
  }
}

Expr Draft::any_size(int64_t limit) {
  if (sizes_.size() == 1 || random_.one_in(2)) return short_size(limit);
  if (!lengths_.empty() && random_.one_in(2)) {
    const Expr size = formula_of(random_.pick(lengths_));
    if (least(size) >= 0 && most(size) <= limit) return lengths_.emplace_back(size);
  }
  if (graph_.scopes().has_control()) {  // Only the scenarios of the trials have inputs.
    const Expr size = lengths_.empty() ? Expr(limit + 1) : random_.pick(lengths_);
    return most(size) <= limit ? size : short_size(limit);
  }
  std::vector<int64_t> values(sizes_.size());
  for (int64_t& value : values) value = short_size(limit);
  return lengths_.emplace_back(add_symbol(values));
}

// What pads, strided windows, splits and concats make of a size.
Expr Draft::formula_of(const Expr& size) {
  const int64_t step = random_.one_of({2, 2, 3, 4, 7});
  const Expr other = random_.pick(lengths_);
  switch (random_.below(9)) {
    case 0: return size + 1;
    case 1: return size - 1;
    case 2: return floor_mod(size, step);
    case 3: return floor_div(size - 3, step) + 1;
    case 4: return (step * size) - 1;
    case 5: return size + floor_mod(step - floor_mod(size, step), step);
    case 6: return size + other;
    case 7: return min(size, other + 1);
    default: return size - floor_div(size, step);
  }
}

// It declares some of what is true of the values, and a hint that has nothing to do with them.
Expr Draft::add_symbol(const std::vector<int64_t>& value_in_each_trial) {
  const auto [lowest, highest] = std::ranges::minmax(value_in_each_trial);
  SizeSymbol symbol{.name = fmt::format("s{}", graph_.sizes().size())};
  if (lowest < 0 || random_.one_in(3)) symbol.min = lowest;
  if (random_.one_in(4)) symbol.max = highest;
  int64_t divisor = 0;
  for (const int64_t value : value_in_each_trial) divisor = std::gcd(divisor, value);
  if (divisor > 0 && random_.one_in(2)) symbol.divisor = divisor;
  const int64_t scale = int64_t{1} << random_.one_of({0, 1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 20});
  symbol.hint = random_.one_in(2) ? scale : random_.between(scale, 2 * scale);
  if (tested_device().target().gpu && tested_device().accelerator() == nullptr) {
    // Each short row would get the many thousand threads of a long one, and take hours.
    symbol.hint = std::min(symbol.hint, kMostSimulatedExcess * std::max<int64_t>(highest, 1));
  }
  for (size_t trial = 0; trial < sizes_.size(); ++trial) {
    sizes_[trial].push_back(value_in_each_trial[trial]);
    trials_[trial].sizes[symbol.name] = value_in_each_trial[trial];
  }
  return graph_.add_size(std::move(symbol));
}

Shape Draft::first_shape() {
  Shape shape;
  int64_t room = element_limit_ / 2;
  if (element_limit_ == kLongElementLimit) {
    const int64_t length = random_.between(kLeastLongAxis, kMostLongAxis);
    shape.push_back(sizes_.size() == 1 ? length : add_symbol({length, short_size(room), 5}));
    room = element_limit_ / length;
  }
  const size_t rank = random_.one_of({0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4});
  while (shape.size() < rank) {
    const Expr size = any_size(room);
    room /= std::max<int64_t>(most(size), 1);
    shape.insert(shape.begin() + random_.between(0, std::ssize(shape)), size);
  }
  return shape;
}

Strides Draft::permuted_strides(const Shape& shape, bool with_gaps) {
  std::vector<int> inner_to_outer = random_.permutation(shape.size());
  if (with_gaps && random_.one_in(2)) std::ranges::sort(inner_to_outer, std::greater());
  Strides strides(shape.size());
  Expr next = with_gaps && random_.one_in(3) ? 2 : 1;
  for (const int axis : inner_to_outer) {
    strides[axis] = next;
    next = next * max(shape[axis], 1) + (with_gaps ? random_.below(4) : 0);
  }
  return strides;
}

Strides Draft::input_strides(const Shape& shape, bool may_overlap) {
  if (!may_overlap && random_.one_in(2)) return contiguous_strides(shape);
  Strides strides = permuted_strides(shape, random_.one_in(2));
  for (Expr& stride : strides) {
    if (may_overlap && random_.one_in(2)) stride = random_.one_of({0, 0, 1});
    if (random_.one_in(6)) stride = -stride;
    if (sizes_.size() == 1 || graph_.scopes().has_control() || !random_.one_in(5)) continue;
    std::vector<int64_t> values;
    for (const Sizes& sizes : sizes_) values.push_back(evaluate(stride, sizes));
    stride = add_symbol(values);
  }
  return strides;
}

Value Draft::add_input(const TensorType& type, double bound, const MakeElement& make_element) {
  if (!graph_.scopes().open().empty() || has_computed_sizes(type.shape)) {
    return {repeated_constant(type, make_element), bound};
  }
  const std::string name = fmt::format("x{}", graph_.inputs().size());
  const bool may_overlap = random_.one_in(8);
  const Value value{graph_.add_input(name, type, input_strides(type.shape, may_overlap)), bound};
  if (!may_overlap && !is_packed(type.dtype)) writable_inputs_.push_back(value);
  for (size_t trial = 0; trial < trials_.size(); ++trial) {
    reference::HostTensor tensor(type.dtype, reference::evaluate_all(type.shape, sizes_[trial]));
    for (int64_t position = 0; position < tensor.element_count(); ++position) {
      tensor.set(position, make_element(sizes_[trial]));
    }
    trials_[trial].inputs.emplace(name, std::move(tensor));
  }
  return value;
}

// It stands in for an input where there can be none.
NodeId Draft::repeated_constant(const TensorType& type, const MakeElement& make_element) {
  constexpr int64_t kLength = 22;
  reference::HostTensor table(type.dtype, {kLength});
  for (int64_t position = 0; position < kLength; ++position) {
    table.set(position, make_element(sizes_.front()));
  }
  Expr position = random_.below(kLength);
  for (const Expr& index : identity_index(type.shape)) position = (5 * position) + index;
  const NodeId source =
      graph_.constant({type.dtype, {kLength}}, {table.bytes().begin(), table.bytes().end()});
  return graph_.add(prim::View{{floor_mod(position, kLength)}}, {source}, type);
}

Value Draft::any_input(const TensorType& type) {
  return random_.one_in(3) || !holds_integers(type.dtype) ? wild_input(type) : small_input(type);
}

Value Draft::small_input(const TensorType& type) {
  const int64_t highest = type.dtype == DType::Bool ? 1 : 7;
  const int64_t lowest = is_float(type.dtype) || is_signed_integer(type.dtype) ? -highest : 0;
  return add_input(type, static_cast<double>(highest), [&](const Sizes& /*sizes*/) {
    return Scalar::from_int(type.dtype, random_.between(lowest, highest));
  });
}

Value Draft::wild_input(const TensorType& type) {
  const auto rarity = random_.one_of<int64_t>({3, 20, 1000});
  return add_input(type, Value::kUnbounded,
                   [&](const Sizes& /*sizes*/) { return wild_value(type.dtype, rarity, random_); });
}

Value Draft::index_input(const Shape& shape, const Expr& size) {
  const Expr limit = graph_.scopes().has_control() ? least(size) : size;
  return add_input({DType::I64, shape}, static_cast<double>(most(size)), [&](const Sizes& sizes) {
    return Scalar::from_int(DType::I64, random_.below(evaluate(limit, sizes)));
  });
}

Value Draft::pick() {
  return random_.one_in(3) ? random_.pick(kept_) : kept_.back();
}

bool Draft::has_computed_sizes(const Shape& shape) const {
  return std::ranges::any_of(
      shape, [&](const Expr& size) { return graph_.scopes().has_computed_sizes(size); });
}

Draft::Mark Draft::mark() const {
  return {kept_.size(), lengths_.size(), static_cast<int>(graph_.sizes().size())};
}

void Draft::forget_since(const Mark& mark) {
  kept_.resize(mark.kept_count);
  lengths_.resize(mark.length_count);
}

TensorType Draft::known_before(const Mark& mark, TensorType type) const {
  for (Expr& size : type.shape) {
    bool is_later = false;
    for_each_size(size, [&](int slot) { is_later |= slot >= mark.size_count; });
    if (is_later) size = std::min<int64_t>(most(size), 2);
  }
  return type;
}

bool Draft::may_compute_sizes() const {
  constexpr size_t kMostScenarios = 100;
  constexpr size_t kMostSizes = 16;
  constexpr NodeId kMostNodes = 150;
  return sizes_.size() <= kMostScenarios && graph_.sizes().size() <= kMostSizes &&
         graph_.node_count() <= kMostNodes && graph_.scopes().open().size() < 3;
}

bool Draft::is_unknown(const Expr& size) const {
  bool is_found = false;
  for_each_size(size, [&](int slot) {
    is_found |= graph_.scopes().definer_of(slot) && !known_computed_slots_.contains(slot);
  });
  return is_found;
}

void Draft::add_computed(const Expr& symbol,
                         const std::function<std::vector<int64_t>(const Evaluate&)>& possible) {
  if (symbol.is_constant()) return;  // Its bounds leave it one value.
  const int slot = symbol.as_atom()->slot;
  std::vector<Sizes> others;
  for (Sizes& sizes : sizes_) {
    sizes.resize(graph_.sizes().size());
    const std::vector<int64_t> values =
        possible([&](const Expr& size) { return evaluate(size, sizes); });
    for (const int64_t value : std::set(values.begin(), values.end())) {
      if (value != values.front()) others.emplace_back(sizes)[slot] = value;
    }
    sizes[slot] = values.front();
  }
  sizes_.insert(sizes_.end(), others.begin(), others.end());
  known_computed_slots_.insert(slot);
  lengths_.push_back(symbol);
}

void Draft::add_output(const Value& value, std::optional<NodeId> reused_input) {
  const std::string name = fmt::format("y{}", graph_.outputs().size());
  if (reused_input) {
    graph_.add_update(name, value.node, *reused_input);
  } else if (random_.one_in(3) && !is_packed(dtype(value)) && !has_computed_sizes(shape(value))) {
    graph_.add_output(name, value.node, permuted_strides(shape(value), random_.one_in(3)));
  } else {
    graph_.add_output(name, value.node);
  }
  // Among subnormal numbers, a rounding is off by a fixed amount.
  const double least_step = value.exact() ? 0 : Scalar::from_bits(dtype(value), 4).to_double();
  for (Trial& trial : trials_) {
    trial.tolerances[name] = {.relative = value.error, .absolute = least_step};
  }
}

RandomCase Draft::finish() && {
  return {std::move(graph_), std::move(trials_)};
}

}  // namespace frit::impl::testing
