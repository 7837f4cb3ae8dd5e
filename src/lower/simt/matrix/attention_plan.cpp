#include "lower/simt/matrix/attention_plan.hpp"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.hpp"

namespace frit::impl::simt {
namespace {

using tile::AxisSet;
using tile::ValueId;

constexpr int kMostKeys = 64;
constexpr int kMostColumns = 256;
constexpr int kMostResidentDepth = 256;
/// For finding the keys that a block's queries can see.
constexpr int64_t kReservedBytes = 256;

/// The parts of a streamed kernel.
struct Roles {
  AxisSet rows;
  AxisSet keys;
  AxisSet columns;
  std::vector<ProductRequest> requests;  ///< The scores, and last the total.
};

std::optional<ProductRequest> find_total(const Problem& problem, const tile::Stream& stream) {
  const tile::Kernel& kernel = problem.kernel;
  std::vector<ValueId> dots = stream.totals;
  std::erase_if(dots, [&](ValueId id) { return !kernel[id].is<inst::Dot>(); });
  if (dots.size() != 1) return std::nullopt;
  std::array operands{kernel[dots[0]].operands[0], kernel[dots[0]].operands[1]};
  if (tile::needs_reduction(kernel, operands[kRight])) std::swap(operands[kLeft], operands[kRight]);
  return ProductRequest{dots[0], operands};
}

/// A dot that is no product of queries and keys is left for each thread to sum by itself.
void add_scores(const Problem& problem, ValueId id, Roles& roles) {
  std::array operands{problem.kernel[id].operands[0], problem.kernel[id].operands[1]};
  const auto along = [&](int side, AxisSet axes) {
    return problem.varying[operands.at(side)].intersects(axes);
  };
  if (along(kLeft, roles.keys)) std::swap(operands[kLeft], operands[kRight]);
  const AxisSet kept = problem.varying[id] - problem.kernel.parallel_axes();
  if (along(kLeft, roles.keys) || kept != roles.keys) return;
  if (!roles.requests.empty() && along(kRight, roles.rows)) return;
  roles.rows = roles.rows - problem.varying[operands[kRight]];
  roles.requests.push_back({id, operands});
}

/// Whether every store is along the columns, or can be left to the first tile of them.
bool has_plain_stores(const Problem& problem, AxisSet columns) {
  const auto may_be_empty = [&](int axis) { return problem.kernel.axes[axis].may_be_empty(); };
  // Without columns there are no blocks. The first phase of a split then has no use either.
  const bool is_first_phase = problem.kernel.has_windows();
  const bool allows_rows =
      !problem.updates() && (is_first_phase || std::ranges::none_of(columns.list(), may_be_empty));
  return std::ranges::all_of(problem.kernel.values, [&](const tile::Instruction& value) {
    return !value.is<inst::Store>() || value.inner == columns ||
           (value.inner.empty() && allows_rows);
  });
}

std::optional<Roles> find_roles(const Problem& problem, const tile::Stream& stream) {
  const tile::Kernel& kernel = problem.kernel;
  const std::optional<ProductRequest> total = find_total(problem, stream);
  if (!total) return std::nullopt;
  Roles roles{.rows = kernel.parallel_axes() - problem.varying[total->operands[kRight]],
              .keys = stream.summed,
              .columns = problem.varying[total->dot] - kernel.parallel_axes()};
  roles.rows = roles.rows - tile::window_pickers(kernel);
  if (!has_plain_stores(problem, roles.columns) || tile::scatters(kernel)) return std::nullopt;
  const ValueId scores =
      stream.maximum ? kernel[*stream.maximum].operands.front() : total->operands[kLeft];
  for (const ValueId id : problem.needed_by({&scores, 1})) {
    if (kernel[id].is<inst::Dot>()) add_scores(problem, id, roles);
  }
  roles.requests.push_back(*total);
  return roles;
}

/// Whether the lanes hold a tile of sums just as they would hold it as the left factor.
bool sums_are_fragments(const Unit& unit) {
  const auto lanes_of = [](Bits bits) {
    std::ranges::replace_if(bits, [](char bit) { return lane_mask({bit}) == 0; }, '.');
    return bits.substr(0, bits.find_last_not_of('.') + 1);
  };
  const Layout& factor = unit.factors[kLeft];
  return lanes_of(factor.major) == lanes_of(unit.sums.major) &&
         lanes_of(factor.minor) == lanes_of(unit.sums.minor);
}

class AttentionPlanner {
 public:
  AttentionPlanner(const Problem& problem, const tile::Stream& stream, const Roles& roles)
      : problem_(problem), roles_(roles), products_(choose_products(problem, roles.requests)) {
    plan_.stream = stream;
    plan_.total = products_.back();
    products_.pop_back();
    std::vector<ValueId> roots = problem.stages.back().roots;
    roots.push_back(plan_.total.factors[kRight].value);
    plan_.batch = (problem.kernel.parallel_axes() - roles.rows).list();
    plan_.rows.axes = roles.rows.list();
    plan_.keys.axes = roles.keys.list();
    plan_.columns.axes = in_memory_order(problem, roots, roles.columns);
    plan_.waves = std::clamp(64 / unit().rows(), 2, 4);
    plan_.threads = plan_.waves * problem.gpu.wave_size;
  }

  /// Tries the larger tiles first.
  std::optional<AttentionPlan> run() && {
    for (int parts = 1;; parts *= 2) {
      const auto share = static_cast<int64_t>(std::ceil(problem_.points(roles_.columns) / parts));
      if (share > kMostColumns) continue;
      plan_.columns.tile = static_cast<int>(round_up(share, unit().columns()));
      if (choose_tiles(/*is_resident=*/true) || choose_tiles(/*is_resident=*/false)) {
        return std::move(plan_);
      }
      if (plan_.columns.tile == unit().columns()) return std::nullopt;
    }
  }

 private:
  [[nodiscard]] const Unit& unit() const { return plan_.total.unit; }

  /// Two units of rows share each fragment of the keys and values, but make half as many blocks.
  [[nodiscard]] bool has_many_rows() const {
    const double rows = 2.0 * plan_.waves * unit().rows();
    return problem_.points(roles_.rows) >= rows &&
           problem_.points(problem_.kernel.parallel_axes()) / rows >= 2 * problem_.tuning.cores;
  }

  bool choose_tiles(bool is_resident) {
    const int least = std::max(unit().columns(), unit().depth());
    const int most = power_of_two_above(problem_.points(roles_.keys), least, kMostKeys);
    const int wide = std::max(least, most / 2);
    const auto any_fits = [&](int row_units, int fewest_keys) {
      for (int keys = most; keys >= fewest_keys; keys /= 2) {
        if (fits(row_units, keys, is_resident)) return true;
      }
      return false;
    };
    // Holding the queries is worth fewer rows, but no narrow tile of keys.
    plan_.holds_queries =
        is_resident && unit().instruction && problem_.size(plan_.keys.axes).bounds().max > most;
    if (plan_.holds_queries && ((has_many_rows() && any_fits(2, wide)) || any_fits(1, wide))) {
      return true;
    }
    plan_.holds_queries = false;
    return (has_many_rows() && any_fits(2, wide)) || any_fits(1, least);
  }

  [[nodiscard]] ScoresPlan plan_scores(const Product& product, bool may_be_resident) const {
    const std::array factors{product.factors[kLeft].value, product.factors[kRight].value};
    Dimension depth{in_memory_order(problem_, factors, problem_.kernel[product.dot].inner)};
    const int64_t length = problem_.size(depth.axes).as_constant().value_or(0);
    const bool is_resident = may_be_resident && length > 0 && length <= kMostResidentDepth;
    const int step = std::max(product.unit.depth(), 4);
    const int streamed =
        std::max(step, 64 / static_cast<int>(byte_size(product.unit.types[kLeft])));
    depth.tile = is_resident ? static_cast<int>(round_up(length, step)) : streamed;
    return {product, plan_tile(problem_, product, kLeft, plan_.rows, depth, plan_.threads),
            plan_tile(problem_, product, kRight, plan_.keys, depth, plan_.threads), is_resident};
  }

  [[nodiscard]] int64_t registers_of(const TilePlan& tile) const {
    const int bits = std::max(tile.source_bits, 16);
    // Each load has an address too.
    return (tile.staged_elements(plan_.threads) * bits / 32) +
           (tile.staged_elements(plan_.threads) / tile.run);
  }

  [[nodiscard]] static int64_t held_registers(const TilePlan& queries, int row_units) {
    const Unit& unit = queries.unit;
    const int64_t fragments = int64_t{row_units} * queries.depth.tile / unit.depth();
    return byte_size(queries.factor.type, fragments * unit.factors[kLeft].elements()) / 4;
  }

  /// LLVM loads many fragments ahead of their products. The budget leaves room for narrow ones.
  [[nodiscard]] int64_t registers_of_wide_fragments() const {
    constexpr int64_t kLoadedAhead = 12;
    constexpr int64_t kUsualRegisters = 4;
    if (!unit().instruction) return 0;
    const int64_t each = byte_size(unit().types[kRight], unit().factors[kRight].elements()) / 4;
    return kLoadedAhead * std::max<int64_t>(each - kUsualRegisters, 0);
  }

  /// How many masks and biases in memory have an element for each score.
  [[nodiscard]] int64_t masks_in_memory() const {
    const std::array roots{plan_.total.factors[kLeft].value};
    return std::ranges::count_if(problem_.needed_by(roots), [&](ValueId id) {
      const AxisSet varying = problem_.varying[id];
      return problem_.kernel[id].is<inst::Load>() && varying.intersects(roles_.keys) &&
             varying.intersects(roles_.rows);
    });
  }

  bool fits(int row_units, int keys, bool is_resident) {
    plan_.rows.tile = plan_.waves * row_units * unit().rows();
    plan_.keys.tile = keys;
    plan_.stages = problem_.size(plan_.keys.axes).bounds().max <= keys ? 1 : 2;
    plan_.values =
        plan_tile(problem_, plan_.total, kRight, plan_.columns, plan_.keys, plan_.threads);
    int64_t bytes = kReservedBytes + plan_.values.bytes(plan_.stages);
    if (!sums_are_fragments(unit())) {
      plan_.weights =
          plan_tile(problem_, plan_.total, kLeft, plan_.rows, plan_.keys, plan_.threads);
      bytes += plan_.weights->bytes(1);
    }
    const int64_t scores_count = std::max<int64_t>(std::ssize(products_), 1) + masks_in_memory();
    const int64_t sums = plan_.columns.tile + (keys * scores_count);
    int64_t registers = (sums * plan_.rows.tile * byte_size(unit().sum) / 4 / plan_.threads) +
                        registers_of(plan_.values) + registers_of_wide_fragments();
    int64_t query_bytes = 0;
    plan_.scores.clear();
    for (const Product& product : products_) {
      const ScoresPlan& scores = plan_.scores.emplace_back(plan_scores(product, is_resident));
      if (plan_.holds_queries && !scores.is_resident) return false;
      query_bytes += scores.queries.bytes(scores.is_resident ? 1 : kDepthStages);
      bytes += scores.keys.bytes(scores.is_resident ? plan_.stages : kDepthStages);
      registers += registers_of(scores.keys);
      if (!scores.is_resident) registers += registers_of(scores.queries);
      if (plan_.holds_queries) registers += held_registers(scores.queries, row_units);
    }
    bytes =
        plan_.holds_queries ? std::max(bytes, kReservedBytes + query_bytes) : bytes + query_bytes;
    return bytes <= problem_.gpu.shared_bytes &&
           registers <= problem_.tuning.simt.attention_registers;
  }

  const Problem& problem_;
  const Roles& roles_;
  std::vector<Product> products_;  ///< Of the scores.
  AttentionPlan plan_;
};

}  // namespace

std::optional<AttentionPlan> plan_attention(const Problem& problem) {
  const std::optional<tile::Stream> stream = tile::find_stream(problem.kernel);
  if (!stream) return std::nullopt;
  const std::optional<Roles> roles = find_roles(problem, *stream);
  return roles ? AttentionPlanner(problem, *stream, *roles).run() : std::nullopt;
}

std::string to_string(const AttentionPlan& plan) {
  std::string text =
      fmt::format("  attention: {} queries for {} waves, {} keys in {} stages, {} columns\n",
                  plan.rows.tile, plan.waves, plan.keys.tile, plan.stages, plan.columns.tile);
  const std::string_view residence =
      plan.holds_queries ? ", with queries in registers" : ", with resident queries";
  for (const ScoresPlan& scores : plan.scores) {
    text += fmt::format("  scores %{} by {}{}\n    {}\n    {}\n", scores.product.dot,
                        scores.product.unit, scores.is_resident ? residence : "", scores.queries,
                        scores.keys);
  }
  return text + fmt::format("  total %{} by {}, with weights in {}\n    {}\n", plan.total.dot,
                            plan.total.unit, plan.weights ? "shared memory" : "registers",
                            plan.values);
}

}  // namespace frit::impl::simt
