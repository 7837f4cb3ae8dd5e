#include "device/sim/traffic.hpp"

#include <algorithm>
#include <array>

namespace frit::impl::sim {
namespace {

constexpr int kBanks = 32;
constexpr int kWordBytes = 4;

}  // namespace

int64_t GlobalTraffic::bytes() const {
  int64_t total = 0;
  for (const auto& [width, count] : accesses) total += width * count;
  return total;
}

GlobalTraffic& GlobalTraffic::operator+=(const GlobalTraffic& other) {
  for (const auto& [width, count] : other.accesses) accesses[width] += count;
  requests += other.requests;
  sectors += other.sectors;
  return *this;
}

Traffic& Traffic::operator+=(const Traffic& other) {
  reads += other.reads;
  writes += other.writes;
  shared_passes += other.shared_passes;
  bank_conflicts += other.bank_conflicts;
  return *this;
}

GlobalTraffic& TrafficCounter::direction_of(const Site& site) {
  return site.writes() ? traffic_.writes : traffic_.reads;
}

void TrafficCounter::record(const Site& site, int lane, uint64_t address, int bytes) {
  const int visit = visits_[{&site, lane}]++;
  if (site.space != Space::Shared) {
    ++direction_of(site).accesses[bytes];
    touched_[{&site, visit, 0}].insert(address / kSectorBytes);
    return;
  }
  const int words = std::max(bytes / kWordBytes, 1);
  std::set<uint64_t>& pass = touched_[{&site, visit, lane * words / kBanks}];
  for (int word = 0; word < words; ++word) pass.insert((address / kWordBytes) + word);
}

void TrafficCounter::settle() {
  for (const auto& [key, touched] : touched_) {
    const Site& site = *std::get<const Site*>(key);
    if (site.space == Space::Shared) {
      std::array<int, kBanks> demand{};
      for (const uint64_t word : touched) ++demand[word % kBanks];
      ++traffic_.shared_passes;
      traffic_.bank_conflicts += std::ranges::max(demand) - 1;
    } else {
      ++direction_of(site).requests;
      direction_of(site).sectors += std::ssize(touched);
    }
  }
  visits_.clear();
  touched_.clear();
}

}  // namespace frit::impl::sim
