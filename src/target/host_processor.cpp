#include "target/host_processor.hpp"

#include <cpuinfo.h>

namespace frit::impl {

std::vector<std::pair<Capability, int64_t>> measure_host_processor() {
  using enum Capability;
  if (!cpuinfo_initialize()) return {};
  // All of the machine's, whichever this process may use, so that no affinity changes a sum.
  std::vector<std::pair<Capability, int64_t>> facts{{Cores, cpuinfo_get_processors_count()}};
  const auto& caches = cpuinfo_get_processor(0)->cache;
  if (caches.l1d != nullptr) facts.emplace_back(CacheLineBytes, caches.l1d->line_size);
  for (const auto& [capability, cache] : {std::pair{L1CacheBytes, caches.l1d},
                                          {L2CacheBytes, caches.l2},
                                          {L3CacheBytes, caches.l3}}) {
    if (cache != nullptr) facts.emplace_back(capability, cache->size);
  }
  // On server chips with Skylake's core, streamed lines hold on to the buffers that loads need.
  const bool is_server = caches.l2 != nullptr && caches.l2->size >= (1 << 20);
  if (is_server && cpuinfo_get_core(0)->uarch == cpuinfo_uarch_sky_lake) {
    facts.emplace_back(StoreStreams, 2);
  }
  return facts;
}

}  // namespace frit::impl
