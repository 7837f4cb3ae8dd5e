#include "lower/simt/emit/team.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;

/// Few enough that several blocks fit beside each other on any GPU.
constexpr int64_t kPartialsBytes = 24 << 10;

/// How a team lies in the waves of a block.
struct TeamWaves {
  TeamWaves(Thread& thread, Team team)
      : thread(thread),
        team(team),
        in_wave(std::clamp(thread.problem().gpu.wave_size / team.stride, 1, team.size)),
        waves(team.size / in_wave) {}

  [[nodiscard]] int slots() const { return thread.threads() / in_wave; }
  [[nodiscard]] Expr own_wave() const {
    return thread.digit(int64_t{team.stride} * in_wave, waves);
  }

  /// Where the team's wave number `wave` leaves its state in shared memory.
  [[nodiscard]] Expr slot_of(const Expr& wave) const {
    const int span = team.stride * team.size;
    const Expr outer_team = thread.digit(span, thread.threads() / span);
    return (((outer_team * waves) + wave) * team.stride) + thread.digit(1, team.stride);
  }

  /// The team's first lane in each wave leaves `value` in its slot.
  [[nodiscard]] Region publish(Value value) const {
    const Access own{slot_of(own_wave()), {-thread.digit(team.stride, in_wave)}};
    Region region = thread.shared().allocate(value.element(), slots());
    region.store(thread.indices(), {&own, 1}, {value});
    return region;
  }

  Thread& thread;
  Team team;
  int in_wave;  ///< Members of a team.
  int waves;
};

/// Merges the states of a team's waves, through shared memory.
class WaveMerger {
 public:
  explicit WaveMerger(const TeamWaves& waves) : thread_(waves.thread), waves_(waves) {}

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
  [[nodiscard]] bool fits(const Partial& partial) const {
    int64_t bytes = thread_.shared().used_bytes();
    for (const Value part : partial.state) bytes += byte_size(part.element(), waves_.slots());
    return bytes <= kPartialsBytes;
  }

  [[nodiscard]] std::vector<Region> publish(const Partial& partial) const {
    std::vector<Region> regions;
    for (const Value part : partial.state) regions.push_back(waves_.publish(part));
    return regions;
  }

  /// The team's lanes share out the waves, and then merge what they have read.
  void collect(std::span<Region> regions, Partial& partial) {
    const int stride = waves_.team.stride;
    const int readers = std::min(waves_.waves, waves_.in_wave);
    for (int first = 0; first < waves_.waves; first += readers) {
      const Access slot{waves_.slot_of(thread_.digit(stride, readers) + first)};
      Values state;
      for (Region& region : regions) {
        state.push_back(region.load(thread_.indices(), {&slot, 1}).front());
      }
      partial.state = first == 0 ? state : partial.combiner.merge(partial.state, state);
    }
    reduce_across_lanes(thread_, (readers - 1) * stride, partial);
  }

  Thread& thread_;
  const TeamWaves& waves_;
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
  const TeamWaves waves(thread, team);
  for (Partial& partial : partials) {
    reduce_across_lanes(thread, (waves.in_wave - 1) * team.stride, partial);
  }
  if (waves.waves > 1) WaveMerger(waves).run(partials);
}

Scanned scan_across(Thread& thread, Team team, const math::Combiner& combiner, Value value) {
  lane::Builder& builder = thread.builder();
  const TeamWaves waves(thread, team);
  const auto merge = [&](Value a, Value b) { return combiner.merge({a}, {b}).front(); };
  const Value nothing = combiner.identity().front();
  Scanned scanned{nothing, value};
  for (int bit = team.stride; bit < waves.in_wave * team.stride; bit *= 2) {
    const Value other = builder.exchange(scanned.total, bit);
    const Value is_second = not_equal(builder.thread_index() & bit, 0);
    scanned.earlier = select(is_second, merge(other, scanned.earlier), scanned.earlier);
    scanned.total =
        merge(select(is_second, other, scanned.total), select(is_second, scanned.total, other));
  }
  if (waves.waves == 1) return scanned;

  Region totals = waves.publish(scanned.total);
  builder.barrier();
  Scanned of_waves{nothing, nothing};
  for (int wave = 0; wave < waves.waves; ++wave) {
    const Value is_own = equal(thread.indices().evaluate(waves.own_wave()), wave);
    const Access slot{waves.slot_of(wave)};
    of_waves.earlier = select(is_own, of_waves.total, of_waves.earlier);
    of_waves.total = merge(of_waves.total, totals.load(thread.indices(), {&slot, 1}).front());
  }
  thread.shared().recycle();
  return {merge(of_waves.earlier, scanned.earlier), of_waves.total};
}

}  // namespace frit::impl::simt
