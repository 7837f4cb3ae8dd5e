#include "runtime/workspace.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "runtime/device.hpp"
#include "runtime/size_binder.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl {
namespace {

/// Regions of a page or more are set this far apart. Their sizes are often powers of two, which
/// would map them all to the same cache sets.
constexpr int64_t kPageBytes = 4096;
constexpr int64_t kGapBytes = 5 * kMemoryAlignment;

/// The positions of the first and the last launch that name an intermediate.
struct Lifetime {
  int temporary = 0;
  size_t first = 0;
  size_t last = 0;
};

/// In order of birth. The launches of a cascade count as one, since they overlap. An intermediate
/// that no launch names has none, and nor has a rolling buffer.
std::vector<Lifetime> find_lifetimes(std::span<const Launch> launches) {
  std::vector<Lifetime> lifetimes;
  std::map<int, size_t> entries;
  for (size_t turn = 0; const Launch& launch : launches) {
    for (int number = 0; number < std::ssize(launch.buffers); ++number) {
      const auto [kind, position] = launch.buffers[number];
      if (kind != BufferRef::Kind::Temporary || launch.rolls(number)) continue;
      const auto [entry, is_new] = entries.try_emplace(position, lifetimes.size());
      if (is_new) lifetimes.push_back({.temporary = position, .first = turn});
      lifetimes[entry->second].last = turn;
    }
    if (!launch.feeds_next()) ++turn;
  }
  return lifetimes;
}

struct Occupancy {
  size_t until = 0;  ///< The last launch of the latest tenant.
  double bytes = 0;  ///< Of the largest tenant, at the hints.
};

/// The region that is free by launch `from` and whose size is nearest to `bytes`, or a new one.
size_t best_fit(std::span<const Occupancy> regions, size_t from, double bytes) {
  const auto misfit = [&](size_t region) { return std::abs(regions[region].bytes - bytes); };
  size_t best = regions.size();
  for (size_t region = 0; region < regions.size(); ++region) {
    if (regions[region].until >= from) continue;
    if (best == regions.size() || misfit(region) < misfit(best)) best = region;
  }
  return best;
}

}  // namespace

WorkspacePlan::WorkspacePlan(const Program& program) : place_of_(program.temporaries.size()) {
  for (int piece = 0; piece < std::ssize(program.pieces); ++piece)
    pieces_.push_back(plan(program, piece));
}

WorkspacePlan::Places WorkspacePlan::plan(const Program& program, int piece) {
  Places places;
  std::vector<Occupancy> occupancy;
  for (const Lifetime& lifetime : find_lifetimes(program.launches_of(piece))) {
    const Expr& bytes = program.temporaries[lifetime.temporary];
    const size_t region = best_fit(occupancy, lifetime.first, estimate(bytes));
    if (region == occupancy.size()) {
      places.regions.emplace_back();
      occupancy.emplace_back();
    }
    occupancy[region] = {.until = lifetime.last,
                         .bytes = std::max(occupancy[region].bytes, estimate(bytes))};
    std::vector<size_t>& inside = places.regions[region];
    auto place =
        std::ranges::find_if(inside, [&](size_t each) { return places.bytes[each] == bytes; });
    if (place == inside.end()) {
      place = inside.insert(place, places.bytes.size());
      places.bytes.push_back(bytes);
    }
    place_of_[lifetime.temporary] = *place;
  }
  return places;
}

int64_t WorkspacePlan::lay_out(int piece, std::span<const int64_t> sizes,
                               std::span<int64_t> offsets) const {
  const Places& places = pieces_[piece];
  int64_t end = 0;
  for (const std::vector<size_t>& region : places.regions) {
    int64_t room = 0;
    for (const size_t place : region) {
      offsets[place] = std::max<int64_t>(value_of(places.bytes[place], sizes), 0);  // For now.
      room = std::max(room, offsets[place]);
    }
    const int64_t start = std::exchange(end, checked_add(end, padded(room)));
    for (const size_t place : region) {
      const int64_t margin = (room - offsets[place]) / 2;
      offsets[place] = start + margin - (margin % kMemoryAlignment);
    }
  }
  return end;
}

int64_t padded(int64_t bytes) {
  const int64_t lines = ceil_div(bytes, kMemoryAlignment);
  return checked_add(checked_mul(lines, kMemoryAlignment), bytes >= kPageBytes ? kGapBytes : 0);
}

}  // namespace frit::impl
