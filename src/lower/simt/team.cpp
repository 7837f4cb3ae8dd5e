#include "lower/simt/team.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;

/// Few enough that several blocks fit beside each other on any GPU.
constexpr int64_t kPartialsBytes = 24 << 10;

/// Merges the states of a team's waves, through shared memory.
class WaveMerger {
 public:
  WaveMerger(Thread& thread, Team team, int in_wave)
      : thread_(thread), team_(team), in_wave_(in_wave), waves_(team.size / in_wave) {}

  void run(std::span<Partial> partials) {
    while (!partials.empty()) {
      if (!fits(partials.front())) thread_.shared().recycle();
      std::vector<std::vector<Region>> published;
      do {
        published.push_back(publish(partials[published.size()]));
      } while (published.size() < partials.size() && fits(partials[published.size()]));
      thread_.builder().barrier();
      for (size_t number = 0; number < published.size(); ++number) {
        collect(published[number], partials[number]);
      }
      partials = partials.subspan(published.size());
    }
  }

 private:
  [[nodiscard]] int slots() const { return thread_.threads() / in_wave_; }

  [[nodiscard]] bool fits(const Partial& partial) const {
    int64_t bytes = thread_.shared().used_bytes();
    for (const Value part : partial.state) bytes += byte_size(part.element(), slots());
    return bytes <= kPartialsBytes;
  }

  /// Where the team's wave number `wave` leaves its state.
  Expr slot_of(const Expr& wave) {
    const int span = team_.stride * team_.size;
    const Expr outer_team = thread_.digit(span, thread_.threads() / span);
    return (((outer_team * waves_) + wave) * team_.stride) + thread_.digit(1, team_.stride);
  }

  std::vector<Region> publish(const Partial& partial) {
    const Access own{slot_of(thread_.digit(int64_t{team_.stride} * in_wave_, waves_)),
                     {-thread_.digit(team_.stride, in_wave_)}};
    std::vector<Region> regions;
    for (const Value part : partial.state) {
      regions.push_back(thread_.shared().allocate(part.element(), slots()));
      regions.back().store(thread_.indices(), {&own, 1}, {part});
    }
    return regions;
  }

  /// The team's lanes share out the waves, and then merge what they have read.
  void collect(std::span<Region> regions, Partial& partial) {
    const int readers = std::min(waves_, in_wave_);
    for (int first = 0; first < waves_; first += readers) {
      const Access slot{slot_of(thread_.digit(team_.stride, readers) + first)};
      Values state;
      for (Region& region : regions)
        state.push_back(region.load(thread_.indices(), {&slot, 1}).front());
      partial.state = first == 0 ? state : partial.combiner.merge(partial.state, state);
    }
    reduce_across_lanes(thread_, (readers - 1) * team_.stride, partial);
  }

  Thread& thread_;
  Team team_;
  int in_wave_;  ///< Members of a team.
  int waves_;
};

}  // namespace

void reduce_across_lanes(Thread& thread, int lane_mask, Partial& partial) {
  lane::Builder& builder = thread.builder();
  for (int bit = 1; bit <= lane_mask; bit *= 2) {
    if ((lane_mask & bit) == 0) continue;
    Values first = partial.state;
    Values second;
    for (const Value part : first) second.push_back(builder.exchange(part, bit));
    if (!partial.combiner.commutes()) {
      const Value is_second = not_equal(builder.thread_index() & bit, 0);
      for (size_t part = 0; part < first.size(); ++part) {
        const Value other = second[part];
        second[part] = select(is_second, first[part], other);
        first[part] = select(is_second, other, first[part]);
      }
    }
    partial.state = partial.combiner.merge(first, second);
  }
}

void reduce_across(Thread& thread, Team team, std::span<Partial> partials) {
  const int in_wave = std::clamp(thread.problem().gpu.wave_size / team.stride, 1, team.size);
  for (Partial& partial : partials)
    reduce_across_lanes(thread, (in_wave - 1) * team.stride, partial);
  if (in_wave < team.size) WaveMerger(thread, team, in_wave).run(partials);
}

}  // namespace frit::impl::simt
