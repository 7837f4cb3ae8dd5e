#include "device/gpu/fault_records.hpp"

#include <span>

namespace frit::impl::gpu {

void FaultRecords::GiveBack::operator()(Fault* record) const noexcept {
  const std::scoped_lock lock(records->mutex_);
  records->unused_.push_back(record);
}

FaultRecords::Record FaultRecords::take() {
  const std::scoped_lock lock(mutex_);
  if (unused_.empty()) add_page();
  Fault* record = unused_.back();
  unused_.pop_back();
  *record = {};
  return {record, GiveBack{this}};
}

void FaultRecords::add_page() {
  constexpr size_t kPageRecords = 1024;
  unused_.reserve((pages_.size() + 1) * kPageRecords);  // Giving one back must not allocate.
  const Driver& driver = *context_.driver;
  const Scope scope(context_);
  void* page = nullptr;
  driver.perform(driver.allocate_host, &page, kPageRecords * sizeof(Fault),
                 kHostPortable | kHostMapped);
  pages_.push_back(Owned(page, Destroy{&context_, &driver.free_host}));
  for (Fault& record : std::span(static_cast<Fault*>(page), kPageRecords)) {
    unused_.push_back(&record);
  }
}

}  // namespace frit::impl::gpu
