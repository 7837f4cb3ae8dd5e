#include "runtime/size_binder.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "runtime/arguments.hpp"
#include "runtime/overlap.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

/// The slots of the symbols in `exprs`, each once.
std::vector<int> slots_in(std::span<const Expr> exprs) {
  std::vector<int> slots;
  for (const Expr& expr : exprs) {
    for_each_size(expr, [&](int slot) {
      if (std::ranges::count(slots, slot) == 0) slots.push_back(slot);
    });
  }
  return slots;
}

/// {scale, offset} such that `expr` is `scale * symbol + offset`. Either may still hold the symbol.
std::array<Expr, 2> factor_out(const Expr& expr, int slot) {
  std::vector<Term> scale;
  std::vector<Term> offset;
  for (Term term : expr.terms()) {
    const auto symbol = std::ranges::find_if(term.factors, [&](const Atom& atom) {
      return atom->kind == AtomKind::Size && atom->slot == slot;
    });
    const bool has_symbol = symbol != term.factors.end();
    if (has_symbol) term.factors.erase(symbol);
    (has_symbol ? scale : offset).push_back(std::move(term));
  }
  return {Expr(0, std::move(scale)), Expr(expr.constant_term(), std::move(offset))};
}

int64_t nearest_allowed(const SizeSymbol& symbol) {
  const int64_t wanted = std::max(symbol.min, std::min(symbol.hint, symbol.max));
  const int64_t below = wanted - floor_mod(wanted, symbol.divisor);
  return below >= symbol.min ? below : below + symbol.divisor;
}

/// Only such a stride can ever be part of an address.
bool stride_matters(const TensorRef& tensor, size_t axis) {
  return tensor.shape[axis] > 1 && !tensor.empty();
}

}  // namespace

bool allows(const SizeSymbol& symbol, int64_t value) {
  const bool is_multiple = symbol.divisor == 1 || value % symbol.divisor == 0;
  return value >= symbol.min && value <= symbol.max && is_multiple;
}

std::string broken_rule(const SizeSymbol& symbol, int64_t value) {
  if (value < symbol.min) return fmt::format("at least {}", symbol.min);
  if (value > symbol.max) return fmt::format("at most {}", symbol.max);
  return fmt::format("a multiple of {}", symbol.divisor);
}

std::string describe_values(const Signature& signature, std::span<const Expr> exprs,
                            std::span<const int64_t> sizes) {
  std::vector<std::string> facts;
  for (const int slot : slots_in(exprs)) {
    facts.push_back(fmt::format("{} = {}", signature.sizes[slot].name, sizes[slot]));
  }
  return facts.empty() ? "" : fmt::format(" ({})", join(facts));
}

/// The state of one binding. Tensors are numbered as in `Arguments`, and null if not given.
class SizeBinder::Solver {
 public:
  Solver(const SizeBinder& binder, std::span<const TensorRef* const> tensors, SizeValues& values)
      : binder_(binder),
        signature_(binder.signature_),
        tensors_(tensors),
        values_(values),
        sources_(values.size()),
        is_copied_(tensors.size()) {
    std::ranges::fill(is_copied_, false);
    forget_values();
  }

  void forget_values() {
    std::ranges::fill(values_, 0);
    std::ranges::fill(sources_, kOpen);
    open_count_ = values_.size() - signature_.computed_sizes.size();
    for (const int slot : signature_.computed_sizes) {
      values_[slot] = nearest_allowed(signature_.sizes[slot]);
      sources_[slot] = kComputed;
    }
  }

  void check_types_and_ranks() const {
    for (size_t position = 0; position < tensors_.size(); ++position) {
      const TensorRef* tensor = tensors_[position];
      if (tensor == nullptr) continue;
      const Layout& layout = binder_.layouts_[position];
      if (tensor->dtype != layout.dtype) refuse_type(position, Status::InvalidDataType);
      if (tensor->shape.size() != layout.axes.size()) refuse_type(position, Status::InvalidShape);
    }
  }

  void take(std::span<const NamedSize> named) {
    for (const NamedSize& size : named) {
      const auto symbol = std::ranges::find(signature_.sizes, size.name, &SizeSymbol::name);
      if (symbol == signature_.sizes.end()) refuse_name(size.name);
      const auto slot = static_cast<int>(symbol - signature_.sizes.begin());
      require(sources_[slot] != kComputed, Status::InvalidArguments,
              "size {} cannot be given: the run computes it", size.name);
      if (is_open(slot)) set(slot, size.value, kNoTensor);
      require(values_[slot] == size.value, Status::InvalidArguments,
              "size {} is given twice, as {} and as {}", size.name, values_[slot], size.value);
    }
    // A symbol that allows one value is a constant in every shape, so no tensor gives it.
    for (int slot = 0; const SizeSymbol& symbol : signature_.sizes) {
      if (symbol.min == symbol.max && is_open(slot)) set(slot, symbol.min, kNoTensor);
      ++slot;
    }
  }

  /// Binds all that the shapes determine, and with `use_strides` the strides too.
  void solve(bool use_strides) {
    while (open_count_ > 0) {
      const size_t open_before = open_count_;
      for (const Equation& equation : binder_.equations_) {
        if (use_strides || !equation.is_stride) apply(equation);
        if (open_count_ == 0) return;
      }
      if (open_count_ == open_before) return;
    }
  }

  /// Gives some allowed value to each open symbol that is a stride, or to each that is not.
  void choose(bool strides) {
    for (int slot = 0; open_count_ > 0 && slot < std::ssize(values_); ++slot) {
      if (!is_open(slot) || binder_.is_stride_[slot] != strides) continue;
      set(slot, nearest_allowed(signature_.sizes[slot]), kNoTensor);
      if (!strides) solve(/*use_strides=*/false);
    }
  }

  /// Binds the open strides of the inputs as if those were row-major, where that is allowed.
  void prefer_row_major() {
    for (const Equation& equation : binder_.equations_) {
      if (!equation.is_stride || equation.tensor >= tensors_.size()) continue;
      const std::span<const Expr> shape = parameter(equation.tensor).spec.shape;
      const int64_t stride = value_of(element_count(shape.subspan(equation.axis + 1)), values_);
      const std::optional<int64_t> value = solution(equation, stride);
      if (value && allows(signature_.sizes[equation.slot], *value)) {
        set(equation.slot, *value, kNoTensor);
      }
    }
  }

  [[nodiscard]] bool is_bound(int slot) const {
    return !is_open(slot) && sources_[slot] != kComputed;
  }

  void check_all_bound() const {
    if (open_count_ == 0) return;
    const auto slot = std::ranges::find(sources_, kOpen) - sources_.begin();
    fail(Status::InvalidArguments, "the inputs do not determine size {}: give its value by name",
         signature_.sizes[slot].name);
  }

  void check_shapes() const {
    for (size_t position = 0; position < tensors_.size(); ++position) {
      if (tensors_[position] == nullptr || binder_.layouts_[position].is_late) continue;
      const std::span<const Axis> axes = binder_.layouts_[position].axes;
      for (size_t axis = 0; axis < axes.size(); ++axis) {
        if (tensors_[position]->shape[axis] != axes[axis].size.value(values_)) {
          refuse_type(position, Status::InvalidShape);
        }
      }
    }
  }

  /// Marks the inputs whose strides do not fit, and their updates, as ones that a run will copy.
  /// Gives whether it found any new ones. What their strides have bound must then be bound again.
  bool mark_copied_inputs() {
    const size_t input_count = signature_.inputs.size();
    bool has_found = false;
    for (size_t position = 0; position < input_count; ++position) {
      if (is_copied_[position] || fits_strides(position)) continue;
      is_copied_[position] = has_found = true;
    }
    for (size_t position = input_count; has_found && position < tensors_.size(); ++position) {
      const std::optional<int> reused = parameter(position).spec.reuses;
      is_copied_[position] = reused && is_copied_[*reused];
    }
    return has_found;
  }

  /// Refuses an output with other strides, and an input whose copy could not hold its elements.
  void check_strides() const {
    for (size_t position = 0; position < tensors_.size(); ++position) {
      if (binder_.layouts_[position].is_late) continue;
      const bool is_input = position < signature_.inputs.size();
      const bool fits = is_copied_[position] ? fits_strides(position) || can_hold_copy(position)
                                             : is_input || fits_strides(position);
      if (!fits) refuse_strides(position);
    }
  }

  void check_requirements() const {
    for (const Requirement& requirement : signature_.requirements) {
      if (value_of(requirement.nonnegative, values_) >= 0) continue;
      fail(Status::InvalidShape, "{}{}", requirement.message,
           known_values({&requirement.nonnegative, 1}));
    }
  }

 private:
  // Where a value came from, if not from the tensor at that position.
  static constexpr int kOpen = -1;
  static constexpr int kNoTensor = -2;
  static constexpr int kComputed = -3;

  [[nodiscard]] bool is_open(int slot) const { return sources_[slot] == kOpen; }
  [[nodiscard]] Parameter parameter(size_t position) const {
    return Arguments{signature_}.parameter(position);
  }

  [[nodiscard]] bool fits_strides(size_t position) const {
    return binder_.has_strides(position, *tensors_[position], values_);
  }

  [[nodiscard]] bool can_hold_copy(size_t position) const {
    std::vector<int64_t> strides;
    for (const Axis& axis : binder_.layouts_[position].axes) {
      strides.push_back(axis.stride.value(values_));
    }
    return !overlaps_itself({.shape = tensors_[position]->shape, .strides = strides});
  }

  /// The symbol's value if the size or stride is `given`, rounded down where nothing fits exactly.
  [[nodiscard]] std::optional<int64_t> solution(const Equation& equation, int64_t given) const {
    const auto open = [&](int slot) { return is_open(slot); };
    if (!open(equation.slot) || std::ranges::any_of(equation.needs, open)) return std::nullopt;
    const int64_t scale = value_of(equation.scale, values_);
    const int64_t scaled = checked_add(given, checked_mul(value_of(equation.offset, values_), -1));
    if (scale == 0) return std::nullopt;
    if (scale == 1) return scaled;
    return scale > 0 ? floor_div(scaled, scale) : floor_div(checked_mul(scaled, -1), -scale);
  }

  void apply(const Equation& equation) {
    if (equation.tensor >= tensors_.size() || tensors_[equation.tensor] == nullptr) return;
    const TensorRef& tensor = *tensors_[equation.tensor];
    if (equation.is_stride &&
        (is_copied_[equation.tensor] || !stride_matters(tensor, equation.axis))) {
      return;
    }
    const int64_t given = (equation.is_stride ? tensor.strides : tensor.shape)[equation.axis];
    const std::optional<int64_t> value = solution(equation, given);
    if (!value) return;
    // An input with a stride that its symbol does not allow is copied.
    const bool may_copy =
        binder_.is_stride_[equation.slot] && equation.tensor < signature_.inputs.size();
    if (may_copy && !allows(signature_.sizes[equation.slot], *value)) return;
    set(equation.slot, *value, static_cast<int>(equation.tensor));
  }

  // Bounds are checked at once, since the signature's expressions are simplified by them.
  void set(int slot, int64_t value, int source) {
    values_[slot] = value;
    sources_[slot] = source;
    --open_count_;
    if (!allows(signature_.sizes[slot], value)) refuse_value(slot);
  }

  [[nodiscard]] std::string origin(int slot) const {
    return sources_[slot] < 0 ? "" : fmt::format(" from {}", parameter(sources_[slot]));
  }

  /// As in " (n = 3 from input 'x')", for the symbols of `exprs` that are bound.
  [[nodiscard]] std::string known_values(std::span<const Expr> exprs) const {
    std::vector<std::string> facts;
    for (const int slot : slots_in(exprs)) {
      if (is_open(slot)) continue;
      const std::string& name = signature_.sizes[slot].name;
      facts.push_back(fmt::format("{} = {}{}", name, values_[slot], origin(slot)));
    }
    return facts.empty() ? "" : fmt::format(" ({})", join(facts));
  }

  [[noreturn]] void refuse_value(int slot) const {
    const SizeSymbol& symbol = signature_.sizes[slot];
    fail(Status::InvalidShape, "size {} must be {}, but is {}{}", symbol.name,
         broken_rule(symbol, values_[slot]), values_[slot], origin(slot));
  }

  [[noreturn]] void refuse_type(size_t position, Status status) const {
    const TensorSpec& spec = parameter(position).spec;
    fail(status, "{} must be {}[{}]{}, but is {}[{}]", parameter(position), spec.dtype,
         join(spec.shape), known_values(spec.shape), tensors_[position]->dtype,
         join(tensors_[position]->shape));
  }

  [[noreturn]] void refuse_strides(size_t position) const {
    const Strides& strides = parameter(position).spec.strides;
    fail(Status::InvalidShape, "{} must have strides [{}]{}, but has [{}]", parameter(position),
         join(strides), known_values(strides), join(tensors_[position]->strides));
  }

  [[noreturn]] void refuse_name(std::string_view name) const {
    std::vector<std::string_view> names;
    for (size_t slot = 0; slot < values_.size(); ++slot) {
      if (sources_[slot] != kComputed) names.emplace_back(signature_.sizes[slot].name);
    }
    fail(Status::InvalidArguments, "the graph has no size '{}'; it has {}", name,
         names.empty() ? "none" : join(names));
  }

  const SizeBinder& binder_;
  const Signature& signature_;
  std::span<const TensorRef* const> tensors_;
  std::span<int64_t> values_;
  InlineArray<int> sources_;
  InlineArray<bool> is_copied_;  ///< By tensor: its strides say nothing about the symbols.
  size_t open_count_ = 0;
};

SizeBinder::Entry::Entry(const Expr& expr) : expr_(expr) {
  const AtomNode* atom = expr.as_atom();
  if (atom != nullptr && atom->kind == AtomKind::Size) slot_ = atom->slot;
}

SizeBinder::SizeBinder(const Signature& signature)
    : signature_(signature), is_stride_(signature.sizes.size()) {
  const Arguments arguments{signature};
  const size_t tensor_count = signature.inputs.size() + signature.outputs.size();
  for (const TensorSpec& input : signature.inputs) {
    for (const int slot : slots_in(input.strides)) is_stride_[slot] = true;
  }
  const auto has_computed_sizes = [&](std::span<const Expr> exprs) {
    return std::ranges::any_of(
        exprs, [&](const Expr& expr) { return signature.has_computed_sizes(expr); });
  };
  for (size_t tensor = 0; tensor < tensor_count; ++tensor) {
    const TensorSpec& spec = arguments.parameter(tensor).spec;
    Layout& layout = layouts_.emplace_back(Layout{.dtype = spec.dtype});
    for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
      layout.axes.push_back({Entry(spec.shape[axis]), Entry(spec.strides[axis])});
    }
    layout.is_late = has_computed_sizes(spec.shape) || has_computed_sizes(spec.strides);
    has_late_outputs_ |= layout.is_late;
    for (const int slot : slots_in(spec.shape)) is_stride_[slot] = false;
    if (!layout.is_late) add_equations(tensor, spec.shape, /*is_stride=*/false);
  }
  for (size_t tensor = 0; tensor < tensor_count; ++tensor) {
    if (layouts_[tensor].is_late) continue;
    add_equations(tensor, arguments.parameter(tensor).spec.strides, /*is_stride=*/true);
  }
}

void SizeBinder::add_equations(size_t tensor, std::span<const Expr> entries, bool is_stride) {
  for (size_t axis = 0; axis < entries.size(); ++axis) {
    for (const int slot : slots_in(entries.subspan(axis, 1))) {
      const std::array<Expr, 2> parts = factor_out(entries[axis], slot);
      std::vector<int> needs = slots_in(parts);
      const bool is_linear = std::ranges::count(needs, slot) == 0;
      if (!is_linear) continue;
      equations_.push_back({tensor, axis, is_stride, slot, parts[0], parts[1], std::move(needs)});
    }
  }
}

SizeValues SizeBinder::bind(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
                            std::span<const NamedSize> named) const {
  check_count(signature_.inputs, inputs.size(), "input");
  if (!outputs.empty()) check_count(signature_.outputs, outputs.size(), "output");
  const Arguments arguments{signature_, inputs, outputs};
  InlineArray<const TensorRef*> tensors(arguments.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    tensors[position] = &arguments[position];
  }

  SizeValues values(signature_.sizes.size());
  Solver solver(*this, tensors, values);
  solver.check_types_and_ranks();
  for (bool has_copies = false;; has_copies = true) {
    solver.take(named);
    solver.solve(/*use_strides=*/false);
    solver.solve(/*use_strides=*/true);
    if (has_copies) solver.prefer_row_major();
    solver.choose(/*strides=*/true);
    solver.check_all_bound();
    solver.check_shapes();
    if (!solver.mark_copied_inputs()) break;
    solver.forget_values();
  }
  solver.check_strides();
  solver.check_requirements();
  return values;
}

void SizeBinder::check_late_output(size_t output, const TensorRef& tensor,
                                   std::span<const int64_t> sizes) const {
  const size_t position = signature_.inputs.size() + output;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  for (const Axis& axis : layouts_[position].axes) {
    shape.push_back(axis.size.value(sizes));
    strides.push_back(axis.stride.value(sizes));
  }
  require(std::ranges::equal(tensor.shape, shape) && has_strides(position, tensor, sizes),
          Status::InvalidShape,
          "output '{}' turns out to have the shape [{}] and the strides [{}], but the given tensor "
          "has [{}] and [{}]; leave it to the run to allocate",
          signature_.outputs[output].name, join(shape), join(strides), join(tensor.shape),
          join(tensor.strides));
}

bool SizeBinder::has_strides(size_t position, const TensorRef& tensor,
                             std::span<const int64_t> sizes) const {
  const std::span<const Axis> axes = layouts_[position].axes;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (tensor.strides[axis] != axes[axis].stride.value(sizes) && stride_matters(tensor, axis)) {
      return false;
    }
  }
  return true;
}

KnownSizes SizeBinder::determine(std::span<const TensorRef* const> inputs,
                                 std::span<const NamedSize> named) const {
  SizeValues values(signature_.sizes.size());
  Solver solver(*this, inputs, values);
  solver.check_types_and_ranks();
  solver.take(named);
  solver.solve(/*use_strides=*/false);
  KnownSizes known(values.size());
  for (int slot = 0; slot < std::ssize(known); ++slot) {
    if (solver.is_bound(slot)) known[slot] = values[slot];
  }
  return known;
}

SizeValues SizeBinder::suggest(std::span<const TensorRef* const> inputs,
                               std::span<const NamedSize> named) const {
  check_count(signature_.inputs, inputs.size(), "input");
  SizeValues values(signature_.sizes.size());
  Solver solver(*this, inputs, values);
  solver.check_types_and_ranks();
  solver.take(named);
  solver.solve(/*use_strides=*/false);
  solver.choose(/*strides=*/false);
  solver.check_shapes();
  solver.prefer_row_major();
  solver.choose(/*strides=*/true);
  solver.check_requirements();
  return values;
}

}  // namespace frit::impl
