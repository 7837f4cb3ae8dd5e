#include "schedule/stream_softmax.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Skipping takes no score to be larger than this. A score that is has all but overflowed f32, and
/// the usual additive mask, the least finite number, still outweighs it.
constexpr double kLargestScore = 1e38;

/// A step from a softmax's exponentials towards the operand of a sum. Its operand `through` leads
/// back to them, and its others are the same for the whole row.
struct Scaling {
  ValueId id = 0;
  size_t through = 0;
};

/// The operand `weighted` of a sum is the exponentials after `scalings`.
struct Total {
  size_t weighted = 0;
  std::vector<Scaling> scalings;
};

struct Softmax {
  ValueId maximum = 0;
  ValueId exponentials = 0;
  std::map<ValueId, Total> totals;
};

bool is_float_cast(const Kernel& kernel, const Instruction& value) {
  const auto is_plain_float = [](DType type) { return is_float(type) && has_arithmetic(type); };
  return value.op() == Op::Cast && is_plain_float(value.type) &&
         is_plain_float(kernel[value.operands.front()].type);
}

/// By value: whether it is one that `is_source` accepts, or is computed from one without a sum or
/// a maximum along `axes` in between.
std::vector<bool> find_dependents(const Kernel& kernel, AxisSet axes,
                                  const std::function<bool(ValueId)>& is_source) {
  std::vector<bool> depends;
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    const auto inherits = [&](ValueId operand) -> bool { return depends[operand]; };
    const bool is_total = kernel[id].reduces() && kernel[id].inner == axes;
    depends.push_back(is_source(id) ||
                      (!is_total && std::ranges::any_of(kernel[id].operands, inherits)));
  }
  return depends;
}

class Matcher {
 public:
  explicit Matcher(const Kernel& kernel) : kernel_(kernel), varying_(tile::varying_axes(kernel)) {}

  std::optional<Softmax> run() && {
    if (!find_exponentials()) return std::nullopt;
    axes_ = kernel_[softmax_.maximum].inner;
    if (!varying_[softmax_.exponentials].includes(axes_)) return std::nullopt;
    const std::vector<bool> needs_row = find_dependents(kernel_, axes_, [&](ValueId id) {
      return kernel_[id].reduces() && kernel_[id].inner.intersects(axes_);
    });
    const std::vector<bool> needs_scores = find_dependents(kernel_, axes_, [&](ValueId id) {
      return kernel_[id].is<inst::Dot>() && varying_[id].intersects(axes_);
    });
    const auto is_free = [&](ValueId id) -> bool { return !needs_row[id]; };
    for (ValueId id = 0; id < kernel_.values.size(); ++id) {
      const Instruction& value = kernel_[id];
      if (value.is<inst::Store>() && value.inner.intersects(axes_)) return std::nullopt;
      if (!value.reduces()) continue;
      const bool is_scores = needs_scores[id] && varying_[id].includes(axes_);
      const bool fits = id == softmax_.maximum || is_scores
                            ? std::ranges::all_of(value.operands, is_free)
                            : match_total(id, needs_row);
      if (!fits) return std::nullopt;
    }
    const auto is_dot = [&](const std::pair<const ValueId, Total>& total) {
      return kernel_[total.first].is<inst::Dot>();
    };
    if (std::ranges::none_of(softmax_.totals, is_dot)) return std::nullopt;
    return std::move(softmax_);
  }

 private:
  bool find_exponentials() {
    for (ValueId id = 0; id < kernel_.values.size(); ++id) {
      if (kernel_[id].op() != Op::Exp) continue;
      const Instruction& difference = kernel_[kernel_[id].operands.front()];
      if (difference.op() != Op::Sub) continue;
      const Instruction& maximum = kernel_[difference.operands[1]];
      if (maximum.is<inst::Reduce>() && maximum.reduction() == Reduction::Max &&
          maximum.operands.front() == difference.operands[0]) {
        softmax_ = {difference.operands[1], id};
        return true;
      }
    }
    return false;
  }

  bool match_total(ValueId id, const std::vector<bool>& needs_row) {
    const Instruction& total = kernel_[id];
    if (total.inner != axes_ || !is_sum(total.reduction())) return false;
    const size_t weighted = needs_row[total.operands.front()] ? 0 : total.operands.size() - 1;
    if (total.operands.size() == 2 && needs_row[total.operands[1 - weighted]]) return false;
    std::vector<Scaling> scalings;
    for (ValueId at = total.operands[weighted]; at != softmax_.exponentials;) {
      const std::optional<size_t> through = scaled_operand(kernel_[at]);
      if (!through) return false;
      scalings.insert(scalings.begin(), {at, *through});
      at = kernel_[at].operands[*through];
    }
    softmax_.totals[id] = {weighted, std::move(scalings)};
    return true;
  }

  /// The operand of which `value` is the same multiple in the whole row.
  [[nodiscard]] std::optional<size_t> scaled_operand(const Instruction& value) const {
    const auto is_uniform = [&](size_t position) {
      return !varying_[value.operands[position]].intersects(axes_);
    };
    if (is_float_cast(kernel_, value)) return 0;
    if ((value.op() == Op::Mul || value.op() == Op::Div) && is_uniform(1)) return 0;
    if (value.op() == Op::Mul && is_uniform(0)) return 1;
    if (value.op() != Op::Select || !is_uniform(0)) return std::nullopt;
    if (kernel_[value.operands[1]].is_constant(0)) return 2;
    return kernel_[value.operands[2]].is_constant(0) ? std::optional<size_t>(1) : std::nullopt;
  }

  const Kernel& kernel_;
  std::vector<AxisSet> varying_;
  Softmax softmax_;
  AxisSet axes_;
};

class Rewriter {
 public:
  Rewriter(const Kernel& source, const Softmax& softmax)
      : source_(source),
        softmax_(softmax),
        axes_(source[softmax.maximum].inner),
        needs_dot_(
            find_dependents(source, axes_, [&](ValueId id) { return source[id].is<inst::Dot>(); })),
        result_{source.axes},
        ir_(result_) {}

  Kernel run() && {
    for (ValueId id = 0; id < source_.values.size(); ++id) ids_.push_back(rewrite(id));
    result_.axes[axes_.first()].streamed = true;
    tile::remove_dead_code(result_);
    return std::move(result_);
  }

 private:
  ValueId rewrite(ValueId id) {
    if (id == softmax_.maximum) return add_maximum();
    if (id == softmax_.exponentials) return add_exponentials();
    if (softmax_.totals.contains(id)) return add_total(id, softmax_.totals.at(id));
    return ir_.add(tile::renumbered(source_[id], ids_));
  }

  ValueId add_maximum() {
    Instruction maximum = tile::renumbered(source_[softmax_.maximum], ids_);
    ValueId scores = source_[softmax_.maximum].operands.front();
    while (true) {
      const std::span<const Expr> conditions = tile::mask_conditions(source_, scores, -kInfinity);
      if (conditions.empty()) break;
      std::ranges::copy(conditions, std::back_inserter(maximum.conditions));
      scores = source_[scores].operands[1];
    }
    if (const std::optional<ValueId> bound = ceiling(scores)) {
      maximum.operands.push_back(ir_.cast(*bound, maximum.type));
    }
    return ir_.add(std::move(maximum));
  }

  /// A bound on the scores `id` that needs no dot, if a mask could make it a useful one. It is
  /// rounded wherever the scores are, since rounding can raise them.
  std::optional<ValueId> ceiling(ValueId id) {
    if (!needs_dot_[id]) return ids_[id];
    const Instruction& value = source_[id];
    if (is_float_cast(source_, value)) {
      const std::optional<ValueId> bound = ceiling(value.operands[0]);
      return bound ? std::optional(ir_.cast(*bound, value.type)) : std::nullopt;
    }
    const size_t first = value.op() == Op::Select ? 1 : 0;
    if (value.op() != Op::Add && (value.op() != Op::Select || needs_dot_[value.operands[0]])) {
      return std::nullopt;
    }
    if (needs_dot_[value.operands[first]] && needs_dot_[value.operands[first + 1]]) {
      return std::nullopt;
    }
    std::vector<ValueId> operands;
    if (first > 0) operands.push_back(ids_[value.operands[0]]);
    for (const ValueId operand : std::span(value.operands).subspan(first)) {
      operands.push_back(ceiling(operand).value_or(ir_.number(value.type, kLargestScore)));
    }
    return ir_.map(*value.op(), std::move(operands));
  }

  ValueId add_exponentials() {
    const ValueId maximum = ids_[softmax_.maximum];
    const ValueId scores = ids_[source_[softmax_.maximum].operands.front()];
    return ir_.map(Op::Exp, {ir_.map(Op::Sub, {scores, softmax_shift(ir_, maximum)})});
  }

  ValueId add_total(ValueId id, const Total& total) {
    Instruction sum = tile::renumbered(source_[id], ids_);
    const DType type = sum.type;
    sum.operands[total.weighted] = ir_.cast(ids_[softmax_.exponentials], type);

    // The weights of a row of minus infinities were NaN, and have become zeros.
    const ValueId maximum = ids_[softmax_.maximum];
    const ValueId hidden = ir_.map(Op::Eq, {maximum, ir_.number(ir_.type_of(maximum), -kInfinity)});
    ValueId result = ir_.map(Op::Select, {hidden, ir_.number(type, NAN), ir_.add(std::move(sum))});
    for (const auto& [step, through] : total.scalings) {
      const Op op = source_[step].op().value();
      if (op == Op::Cast) continue;
      std::vector<ValueId> operands;
      for (const ValueId operand : source_[step].operands) {
        const bool is_condition = op == Op::Select && operands.empty();
        operands.push_back(is_condition ? ids_[operand] : ir_.cast(ids_[operand], type));
      }
      operands[through] = result;
      result = ir_.map(op, std::move(operands));
    }
    return zero_if_empty(result);
  }

  ValueId zero_if_empty(ValueId total) {
    std::vector<Expr> has_elements;
    for (const int axis : axes_.list()) {
      if (source_.axes[axis].may_be_empty()) has_elements.push_back(source_.axes[axis].extent - 1);
    }
    if (has_elements.empty()) return total;
    return ir_.map(Op::Select, {ir_.test(has_elements), total, ir_.number(ir_.type_of(total), 0)});
  }

  const Kernel& source_;
  const Softmax& softmax_;
  AxisSet axes_;
  std::vector<bool> needs_dot_;
  Kernel result_;
  tile::Builder ir_;
  std::vector<ValueId> ids_;  ///< By value of the source.
};

/// Whether everything that is stored of the value `id` has been rounded to `type`.
bool is_rounded_to(const Kernel& kernel, ValueId id, DType type) {
  std::vector<bool> is_unrounded(kernel.values.size());
  is_unrounded[id] = true;
  for (ValueId user = id + 1; user < kernel.values.size(); ++user) {
    const Instruction& value = kernel[user];
    const auto inherits = [&](ValueId operand) -> bool { return is_unrounded[operand]; };
    const bool rounds = value.op() == Op::Cast && value.type == type;
    is_unrounded[user] = !rounds && std::ranges::any_of(value.operands, inherits);
    if (is_unrounded[user] && value.is<inst::Store>()) return false;
  }
  return true;
}

}  // namespace

ValueId softmax_shift(tile::Builder& ir, ValueId maximum) {
  return ir.map(Op::Max, {maximum, ir.constant(tile::least_shift(ir.type_of(maximum)))});
}

void stream_softmax(Kernel& kernel) {
  const std::optional<Softmax> softmax = Matcher(kernel).run();
  if (!softmax) return;
  kernel = Rewriter(kernel, *softmax).run();
  for (const ValueId id : tile::find_stream(kernel).value_or(tile::Stream()).totals) {
    for (const DType type : {DType::F16, DType::BF16}) {
      if (kernel[id].is<inst::Dot>() && is_rounded_to(kernel, id, type)) {
        kernel.values[id].as<inst::Dot>().rounded_to = type;
      }
    }
  }
}

}  // namespace frit::impl::schedule
