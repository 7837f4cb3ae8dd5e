#include "lower/simd/dot/squares.hpp"

#include <algorithm>
#include <array>

#include "symbolic/bounds.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

constexpr int kSquareLanes = 4;

/// Takes the same lanes from each four of `a` and `b`. In `pattern`, those of `b` count from 4.
Value shuffle_fours(Value a, Value b, const std::array<int, kSquareLanes>& pattern) {
  std::vector<int64_t> lanes;
  for (int first = 0; first < a.lanes(); first += kSquareLanes) {
    for (const int lane : pattern) {
      lanes.push_back(first + (lane % kSquareLanes) + (lane < kSquareLanes ? 0 : a.lanes()));
    }
  }
  return a.builder->shuffle(a, b, std::move(lanes));
}

bool has_words_in_twos(const CostModel& model, const DotPlan& plan, int depth) {
  const tile::Axis& axis = model.kernel().axes[depth];
  const tile::Range range = axis.window.value_or(tile::Range{0, axis.extent});
  const auto is_odd = [&](const DotPlan::Block& block) {
    return block.axis == depth && block.length % 2 != 0;
  };
  const bool are_neighbours =
      plan.scalar_copy
          ? plan.scalar_copy->to == depth && model.varying(plan.scalar_factor).contains(depth)
          : model.stride(plan.scalar_factor, depth) == Expr(1);
  return are_neighbours && known_divisor(range.length()) % 2 == 0 &&
         std::ranges::none_of(plan.depth_blocks, is_odd);
}

}  // namespace

void choose_squares(const CostModel& model, DotChoice& choice) {
  DotPlan& plan = choice.dot();
  const tile::Instruction& root = model.first_root(choice.stage.stage);
  const auto& dot = root.as<inst::Dot>();
  if (!dot.words || dot.scales_blocks || plan.fields || plan.rows % 2 != 0 ||
      choice.stage.lanes % kSquareLanes != 0 ||
      !has_words_in_twos(model, plan, root.inner.last())) {
    return;
  }
  const DotInstruction* instruction = model.target().find_square_dot(
      plan.scalar_factor == root.operands.front() ? *dot.words : dot.words->swapped());
  if (instruction == nullptr) return;
  plan.squares = instruction->factors;
  choice.stage.cost *= instruction->cost;
  choice.product_cost *= instruction->cost;
}

void add_to_squares(WordFactors factors, const Values& rows, const Values& first,
                    const Values& second, Values& squares) {
  lane::Builder& builder = *squares.front().builder;
  const int lanes = squares.front().lanes();
  Values columns;
  for (size_t vector = 0; vector < first.size(); ++vector) {
    const Value a = builder.splat(first[vector], lanes);
    const Value b = builder.splat(second[vector], lanes);
    columns.insert(columns.end(),
                   {shuffle_fours(a, b, {0, 4, 1, 5}), shuffle_fours(a, b, {2, 6, 3, 7})});
  }
  std::vector<int64_t> repeated(lanes);
  for (int lane = 0; lane < lanes; ++lane) repeated[lane] = lane % kSquareLanes;
  for (size_t position = 0, row = 0; row < rows.size(); row += 2) {
    const Value both = builder.shuffle(rows[row], rows[row + 1], repeated);
    for (const Value two : columns) {
      squares[position] = builder.dot_squares(factors, squares[position], both, two);
      ++position;
    }
  }
}

Values rows_of_squares(const Values& squares, int vectors) {
  const size_t per_pair = 2 * static_cast<size_t>(vectors);
  Values sums;
  for (size_t pair = 0; pair < squares.size(); pair += per_pair) {
    for (const std::array<int, kSquareLanes>& row : {std::array{0, 1, 4, 5}, {2, 3, 6, 7}}) {
      for (size_t position = pair; position < pair + per_pair; position += 2) {
        sums.push_back(shuffle_fours(squares[position], squares[position + 1], row));
      }
    }
  }
  return sums;
}

}  // namespace frit::impl::simd
