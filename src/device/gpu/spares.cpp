#include "device/gpu/spares.hpp"

#include <span>

namespace frit::impl::gpu {

SpareEvents::Batch new_spare_event(const Context& context) {
  SpareEvents::Batch batch{new_event(context, kEventDisableTiming)};
  batch.items.push_back(batch.owner.get());
  return batch;
}

FaultRecords::Batch new_fault_records(const Context& context) {
  constexpr size_t kPageRecords = 1024;
  const Driver& driver = *context.driver;
  const Scope scope(context);
  void* page = nullptr;
  driver.perform(driver.allocate_host, &page, kPageRecords * sizeof(Fault),
                 kHostPortable | kHostMapped);
  FaultRecords::Batch batch{Owned(page, Destroy{&context, &driver.free_host})};
  for (Fault& record : std::span(static_cast<Fault*>(page), kPageRecords)) {
    batch.items.push_back(&record);
  }
  return batch;
}

}  // namespace frit::impl::gpu
