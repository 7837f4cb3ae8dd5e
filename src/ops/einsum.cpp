#include "ops/einsum.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "ops/contraction.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

constexpr std::string_view kEllipsis = "...";

/// A character for each axis: a letter, or for the axes of an ellipsis, 1, 2, ... from its end.
using Subscripts = std::string;

struct Subscripted {
  Value value;
  Subscripts axes;
};

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool has_axis(const Subscripts& axes, char axis) {
  return axes.find(axis) != Subscripts::npos;
}

Subscripts spelled_out(std::string term, int64_t ellipsis_rank) {
  const size_t dots = term.find(kEllipsis);
  if (dots != std::string::npos) term.erase(dots, kEllipsis.size());
  require(std::ranges::all_of(term, is_letter), Status::InvalidArguments,
          "the subscripts '{}' are not all letters", term);
  for (char axis = 1; dots != std::string::npos && axis <= ellipsis_rank; ++axis) {
    term.insert(dots, 1, axis);
  }
  return term;
}

/// The axes of `from` that `others` has or lacks, each once.
Subscripts filtered(const Subscripts& from, const Subscripts& others, bool are_shared) {
  Subscripts kept;
  for (const char axis : from) {
    if (has_axis(others, axis) == are_shared && !has_axis(kept, axis)) kept += axis;
  }
  return kept;
}

class Einsum {
 public:
  Einsum(std::string equation, std::span<const Value> operands) {
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    std::string rest = equation.substr(0, arrow) + ',';
    require(std::ranges::count(rest, ',') == std::ssize(operands), Status::InvalidArguments,
            "the equation '{}' is not for {} operands", equation, operands.size());
    for (const Value operand : operands) {
      const std::string term = rest.substr(0, rest.find(','));
      rest.erase(0, term.size() + 1);
      add_operand(operand, term);
    }
    const Subscripts all = axes_from(0);
    const auto ellipsis_rank =
        std::ranges::count_if(sizes_, [](const auto& entry) { return !is_letter(entry.first); });
    std::string result = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
    for (const auto& [axis, size] : sizes_) {
      const bool is_free = is_letter(axis) && std::ranges::count(all, axis) == 1;
      if (arrow == std::string::npos && is_free) result += axis;
    }
    result_ = spelled_out(result, ellipsis_rank);
    require(filtered(result_, all, true) == result_, Status::InvalidArguments,
            "the result of '{}' repeats a subscript, or has one that no operand has", equation);
  }

  [[nodiscard]] Value compute() const {
    Subscripted total = operands_.front();
    for (size_t next = 1; next < operands_.size(); ++next) {
      total = contracted(total, operands_[next], result_ + axes_from(next + 1));
    }
    return cast(arranged(total, result_), operands_.front().value.dtype());
  }

 private:
  void add_operand(Value value, const std::string& term) {
    const Subscripts axes =
        spelled_out(term, value.rank() - std::ranges::count_if(term, is_letter));
    require(std::ssize(axes) == value.rank(), Status::InvalidShape,
            "the subscripts '{}' do not fit the shape {}", term, value.shape());
    for (int axis = 0; axis < value.rank(); ++axis) {
      Expr& size = sizes_.emplace(axes[axis], 1).first->second;
      size = broadcast_size(value.graph(), size, value.size(axis));
    }
    operands_.push_back({value, axes});
  }

  [[nodiscard]] Subscripts axes_from(size_t first_operand) const {
    Subscripts axes;
    for (const Subscripted& operand : std::span(operands_).subspan(first_operand)) {
      axes += operand.axes;
    }
    return axes;
  }

  /// `x` with the axes `wanted`, and summed over its others.
  [[nodiscard]] Value arranged(const Subscripted& x, const Subscripts& wanted) const {
    const Subscripts axes = wanted + filtered(x.axes, wanted, false);
    Shape shape;
    for (const char axis : axes) shape.push_back(sizes_.at(axis));
    const Index index = identity_index(shape);
    Index map(x.axes.size());
    for (int axis = 0; axis < x.value.rank(); ++axis) {
      const size_t place = axes.find(x.axes[axis]);
      map[axis] =
          broadcast_coordinate(x.value.graph(), x.value.size(axis), shape[place], index[place]);
    }
    const Value ordered = view(x.value, shape, std::move(map));
    if (axes == wanted) return ordered;
    return reduce(Reduction::Sum, cast(ordered, compute_type(ordered.dtype())),
                  axis_range(static_cast<int>(wanted.size()), ordered.rank()));
  }

  /// Sums the products over all axes but the `needed` ones.
  [[nodiscard]] Subscripted contracted(const Subscripted& a, const Subscripted& b,
                                       const Subscripts& needed) const {
    const Subscripts shared = filtered(a.axes, b.axes, true);
    const Subscripts batch = filtered(shared, needed, true);
    const Subscripts depth = filtered(shared, needed, false);
    const Subscripts rows = filtered(filtered(a.axes, shared, false), needed, true);
    const Subscripts columns = filtered(filtered(b.axes, shared, false), needed, true);
    const Value left = unsqueeze(arranged(a, batch + rows + depth), {-1});
    const Value right = unsqueeze(arranged(b, batch + columns + depth), {-1});
    const prim::Contract axes{static_cast<int>(batch.size()), static_cast<int>(depth.size()) + 1};
    return {contract(left, right, axes, summing_type(left, right, b.value.dtype())),
            batch + rows + columns};
  }

  std::vector<Subscripted> operands_;
  std::map<char, Expr> sizes_;
  Subscripts result_;
};

}  // namespace

Value einsum(std::string_view equation, std::span<const Value> operands) {
  require_same_type(operands);
  return Einsum(std::string(equation), operands).compute();
}

}  // namespace frit::impl::ops
