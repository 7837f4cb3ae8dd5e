#include "lower/simt/plan/rows_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace frit::impl::simt {
namespace {

using tile::AxisSet;
using tile::ValueId;

constexpr int kMostElements = 32;
/// What a thread has in flight when it loops, at least.
constexpr int kLoopElements = 16;
constexpr int kLoopAccesses = 4;

/// How many threads the device needs to hide the latency of memory.
double busy_threads(const Problem& problem) {
  return problem.tuning.cores * problem.tuning.simt.busy_threads;
}

class RowsPlanner {
 public:
  explicit RowsPlanner(const Problem& problem)
      : problem_(problem),
        values_(problem.all_values()),
        parallel_(problem.kernel.parallel_axes()),
        row_grain_(find_grain(problem, values_, parallel_)),
        rows_(problem.points(parallel_)) {
    for (const tile::Stage& stage : problem.stages) {
      if (!stage.kept.empty() || stage.inner.empty()) continue;
      const Grain grain = find_grain(problem, values_, stage.inner);
      grains_[stage.inner] = grain;
      ++inner_stages_;
      if (problem.points(stage.inner) < length_) continue;
      length_ = problem.points(stage.inner);
      inner_grain_ = grain;
    }
    most_elements_ = most_elements();
  }

  RowsPlan run() && {
    plan_.is_serial = tile::scatters(problem_.kernel) && !grains_.empty();
    if (grains_.empty()) take_thin_axis();
    plan_.rows.order = parallel_.ending_with(row_grain_.axis);
    const bool along_rows = !plan_.is_serial && runs_along_rows();
    if (plan_.is_serial) {
      plan_serially();
    } else if (along_rows) {
      plan_along_rows();
    } else {
      plan_across_rows();
    }
    keep_blocks_in_lines();
    for (const auto& [axes, grain] : grains_) {
      plan_.inner[axes] = inner_share(axes, along_rows ? fitting_width(grain) : 1);
    }
    return std::move(plan_);
  }

 private:
  /// How many points a thread may hold, given its registers and the size of the code.
  [[nodiscard]] int most_elements() const {
    constexpr double kMostInstructions = 4096;
    const auto largest = std::ranges::max(problem_.varying, {}, &AxisSet::size);
    double registers = 1;
    for (const ValueId id : values_) {
      const tile::Instruction& value = problem_.kernel[id];
      const bool is_held = value.is<inst::Load>() && problem_.varying[id] == largest;
      if (is_held) registers += std::max(bit_width(value.type), 16) / 32.0;
    }
    const double fitting = std::min(kMostInstructions / problem_.cost(values_),
                                    problem_.tuning.simt.row_registers / registers);
    return static_cast<int>(
        std::bit_floor(static_cast<unsigned>(std::clamp<double>(fitting, 4, kMostElements))));
  }

  void take_thin_axis() {
    constexpr int64_t kLongestThin = 8;
    if (tile::scatters(problem_.kernel) || parallel_.size() < 2) return;
    for (const int axis : parallel_.list()) {
      const int64_t extent = problem_.kernel.axes[axis].extent.as_constant().value_or(0);
      if (extent == 0 || extent > std::min<int64_t>(kLongestThin, most_elements_) ||
          find_grain(problem_, values_, AxisSet::of(axis)).bytes == 0) {
        continue;
      }
      const Grain other = find_grain(problem_, values_, parallel_ - AxisSet::of(axis));
      if (other.bytes == 0) continue;
      plan_.thin_axis = axis;
      parallel_ = parallel_ - AxisSet::of(axis);
      row_grain_ = other;
      rows_ = problem_.points(parallel_);
      most_elements_ =
          static_cast<int>(std::bit_floor(static_cast<unsigned>(most_elements_ / extent)));
      return;
    }
  }

  [[nodiscard]] bool runs_along_rows() const {
    if (grains_.empty()) return false;
    if (inner_grain_.bytes != row_grain_.bytes) return inner_grain_.bytes > row_grain_.bytes;
    // As in a sliding window, which is contiguous along both.
    return problem_.points(AxisSet::of(inner_grain_.axis)) >= problem_.gpu.wave_size;
  }

  /// The grain's width, unless the ends that it leaves over would be a large part.
  [[nodiscard]] int fitting_width(const Grain& grain) const {
    if (grain.axis < 0) return 1;
    const int width = std::min(grain.width, most_elements_);
    const int aligned = std::min(width, problem_.alignment({&grain.axis, 1}));
    constexpr int kLeastGroups = 16;
    const bool is_long = problem_.points(AxisSet::of(grain.axis)) >= kLeastGroups * width;
    return is_long && 2 * aligned < width ? width : aligned;
  }

  /// Grows a team until the device is busy, for as long as each member has `least_each` points.
  [[nodiscard]] int grown(int size, double teams, int least_each, int most) const {
    while (size < most && teams * size < busy_threads(problem_) && size * least_each < length_) {
      size *= 2;
    }
    return size;
  }

  /// In the product of a matrix and a vector, a thread takes several rows. It then loads and widens
  /// each element of the vector once for all of them.
  [[nodiscard]] int rows_that_share_loads(int width) const {
    // Without instructions for pairs, each weight of a step takes a register of its own.
    const int most_rows = std::clamp((problem_.gpu.has_bf16_pairs ? 128 : 64) / width, 1, 4);
    constexpr double kLeastTeamsPerCore = 8;
    const std::optional<ValueId> dot = problem_.kernel.find<inst::Dot>();
    if (!dot || inner_stages_ > 1 || parallel_.empty() ||
        length_ < kThreadsPerLine * kMostElements) {
      return 1;
    }
    const auto is_shared = [&](ValueId factor) {
      return !problem_.varying[factor].contains(plan_.rows.order.back());
    };
    if (std::ranges::none_of(problem_.kernel[*dot].operands, is_shared)) return 1;
    const double spare = rows_ / (kLeastTeamsPerCore * problem_.tuning.cores);
    return power_of_two_above(spare / 2, 1, most_rows);
  }

  /// Neighbouring threads work on one row.
  void plan_along_rows() {
    const int width = fitting_width(inner_grain_);
    const int coalescing = power_of_two_above(length_ / width, 1, kThreadsPerLine);
    plan_.rows.copies = rows_that_share_loads(width);
    // Several rows fill a thread's registers anyway, and a team of one wave needs no barrier.
    const int most = plan_.rows.copies > 1 ? problem_.gpu.wave_size : kMostTeamSize;
    const int holding = power_of_two_above(length_ / most_elements_, coalescing, most);
    int size = grown(holding, rows_, width, kMostTeamSize);
    const auto padded = [&](int team) { return std::ceil(length_ / width / team) * team; };
    constexpr double kMostPadding = 1.125;
    while (size > holding && padded(size) > kMostPadding * padded(holding)) size /= 2;
    // A row that is read again should still be in the cache, so fewer of them run at once.
    const bool is_reread = inner_stages_ > 1 && length_ > 1.0 * kMostTeamSize * kMostElements;
    if (is_reread && most_elements_ == kMostElements) {
      size = kMaxBlockThreads;
      most_elements_ = kLoopElements;
    }
    plan_.team = {size, 1};
    plan_.threads = std::max(plan_.team.size, kUsualThreads / 2);
  }

  /// Neighbouring threads work on neighbouring rows.
  void plan_across_rows() {
    const int width = plan_.rows.width = fitting_width(row_grain_);
    const double groups = std::ceil(rows_ / width);
    const int least_teams = power_of_two_above(groups, 1, kThreadsPerLine);
    const int most = kMostTeamSize / least_teams;
    const double holding = length_ * width / most_elements_;
    const bool can_hold = inner_stages_ > 1 && holding <= most;
    const int size = grown(can_hold ? power_of_two_above(holding, 1, most) : 1, groups, 4, most);
    plan_.threads = std::max(size * least_teams, kUsualThreads);
    plan_.team = {size, plan_.threads / size};
    if (!grains_.empty() || plan_.thin_axis) return;
    constexpr int kPointwiseElements = 8;
    const int most_copies = std::max(std::min(most_elements_, kPointwiseElements) / width, 1);
    plan_.rows.copies = power_of_two_above(groups / busy_threads(problem_) / 4, 1, most_copies);
  }

  /// Spares each point a division by a size, unless the last block of a line would be too idle.
  void keep_blocks_in_lines() {
    constexpr double kMostIdleness = 1.35;
    Share& rows = plan_.rows;
    if (rows.order.size() < 2 || problem_.kernel.axes[rows.order.back()].extent.is_constant()) {
      return;
    }
    const double length = problem_.points(AxisSet::of(rows.order.back()));
    for (int copies = rows.copies; copies > 0; copies /= 2) {
      const double per_block = 1.0 * plan_.teams() * copies * rows.width;
      if (std::ceil(length / per_block) * per_block > kMostIdleness * length) continue;
      plan_.lines.assign(rows.order.begin(), rows.order.end() - 1);
      rows = {{rows.order.back()}, rows.width, copies};
      return;
    }
  }

  void plan_serially() {
    plan_.threads = 2 * problem_.gpu.wave_size;
    plan_.team = {1, 1};
    if (rows_ >= busy_threads(problem_)) plan_.rows.width = fitting_width(row_grain_);
  }

  [[nodiscard]] Share inner_share(AxisSet axes, int width) const {
    Share share{plan_.is_serial ? axes.list() : axes.ending_with(grains_.at(axes).axis), width};
    const int per_copy = width * plan_.rows.width * plan_.rows.copies;
    const auto copies_for = [&](double length) {
      return std::ceil(length / (plan_.team.size * width));
    };
    const double longest = copies_for(static_cast<double>(problem_.size(share.order).bounds().max));
    const double looping = std::max(
        std::min(std::max(kLoopElements, kLoopAccesses * per_copy), most_elements_) / per_copy, 1);
    const double needed = copies_for(problem_.points(axes));
    const bool is_held = longest * per_copy <= most_elements_ && longest <= 2 * needed;
    share.copies = static_cast<int>(is_held ? std::max(longest, 1.0) : std::min(needed, looping));
    return share;
  }

  const Problem& problem_;
  std::vector<ValueId> values_;
  AxisSet parallel_;
  Grain row_grain_;
  double rows_;
  std::map<AxisSet, Grain> grains_;
  int inner_stages_ = 0;
  double length_ = 1;  ///< Of the largest stage.
  Grain inner_grain_;  ///< Of that stage.
  int most_elements_ = 1;
  RowsPlan plan_;
};

std::string to_string(const Share& share) {
  std::vector<std::string> names;
  for (const int axis : share.order) names.push_back(fmt::format("i{}", axis));
  return fmt::format("[{}]: {} x {} for each thread", join(names), share.copies, share.width);
}

}  // namespace

RowsPlan plan_rows(const Problem& problem) {
  return RowsPlanner(problem).run();
}

std::string to_string(const RowsPlan& plan) {
  std::string text =
      fmt::format("  rows: {} threads in teams of {}, {} apart\n  parallel {}\n", plan.threads,
                  plan.team.size, plan.team.stride, to_string(plan.rows));
  if (!plan.lines.empty()) text += "  each block stays in one line\n";
  if (plan.thin_axis) text += fmt::format("  all of i{} for each thread\n", *plan.thin_axis);
  for (const auto& [axes, share] : plan.inner) {
    text += fmt::format("  inner {}\n", to_string(share));
  }
  return text;
}

}  // namespace frit::impl::simt
