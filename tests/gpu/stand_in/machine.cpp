#include "machine.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <utility>

namespace stand_in {

Machine& machine() {
  static Machine& instance = *new Machine;
  return instance;
}

Thread& this_thread() {
  thread_local Thread state;
  return state;
}

void Machine::expect(bool condition, const std::string& rule) {
  if (condition) return;
  misuses.push_back(rule);
  std::fprintf(stderr, "stand-in driver: %s\n", rule.c_str());
  throw Code{InvalidValue};
}

void Machine::reset() {
  setup = {};
  inject = nullptr;
  misuses.clear();
  call_counts.clear();
  retained_contexts = 0;
  sticky_failure = Success;
  objects_.clear();
  default_streams_.clear();
  allocations_.clear();
  this_thread() = {};
}

size_t Machine::bytes_in_use(int device) const {
  size_t bytes = 0;
  for (const auto& [address, allocation] : allocations_) {
    if (allocation.device == device) bytes += allocation.contents.size();
  }
  return bytes;
}

void* Machine::allocate(std::optional<int> device, size_t bytes) {
  expect(bytes > 0, "an allocation has no bytes");
  if (device && bytes > setup.gpus.at(*device).memory_bytes - bytes_in_use(*device)) {
    throw Code{OutOfMemory};
  }
  Allocation allocation{device, std::vector(bytes, std::byte{0xcd})};
  void* address = allocation.contents.data();
  if (device) address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  allocations_.emplace(std::bit_cast<uint64_t>(address), std::move(allocation));
  return address;
}

// The addresses stay reserved, so that a late use cannot meet a new allocation.
void Machine::free(void* address, bool is_on_device) {
  const auto found = allocations_.find(std::bit_cast<uint64_t>(address));
  expect(found != allocations_.end() && found->second.device.has_value() == is_on_device,
         "memory is freed that was not allocated that way");
  allocations_.erase(found);
}

std::map<uint64_t, Machine::Allocation>::const_iterator Machine::holder_of(uint64_t address) const {
  auto holder = allocations_.upper_bound(address);
  if (holder == allocations_.begin()) return allocations_.end();
  --holder;
  return address - holder->first < holder->second.contents.size() ? holder : allocations_.end();
}

std::optional<int> Machine::owner_of(const void* address) const {
  const auto holder = holder_of(std::bit_cast<uint64_t>(address));
  return holder == allocations_.end() ? std::nullopt : holder->second.device;
}

Machine::Reach Machine::reach(uint64_t address, size_t bytes) {
  const auto holder = holder_of(address);
  expect(holder != allocations_.end(), "a device touches memory that is not allocated");
  const std::span<std::byte> contents = allocations_.at(holder->first).contents;
  const uint64_t offset = address - holder->first;
  expect(offset + bytes <= contents.size(), "a device touches memory past an allocation");
  return {contents.data() + offset, contents};
}

void* Machine::create(Object object) {
  const auto made = std::make_shared<Object>(std::move(object));
  objects_[made.get()] = made;
  return made.get();
}

void Machine::destroy(void* handle, Object::Kind kind) {
  const auto found = objects_.find(handle);
  expect(found != objects_.end() && found->second->kind == kind, "a bad handle is destroyed");
  expect(found->second->steps.empty(), "a stream is destroyed with work that nothing waited for");
  expect(kind != Object::Kind::Module || found->second.use_count() == 1,
         "a module is unloaded before its kernel has run");
  objects_.erase(found);
}

std::shared_ptr<Object> Machine::find(void* handle, Object::Kind kind, std::optional<int> device) {
  if (handle == nullptr && kind == Object::Kind::Stream) {
    return default_streams_.try_emplace(device.value(), std::make_shared<Object>()).first->second;
  }
  const auto found = objects_.find(handle);
  expect(found != objects_.end() && found->second->kind == kind, "a handle is bad");
  expect(!device || found->second->device == device,
         "a handle is of another device than the current one");
  return found->second;
}

void Machine::enqueue(Object& stream, Step step) {
  const Step guarded = [this, step = std::move(step)] {
    try {
      step();
    } catch (const Code& /*code*/) {
      sticky_failure = IllegalAddress;
    }
  };
  stream.capture ? stream.capture->push_back(guarded) : stream.steps.push_back(guarded);
}

void Machine::advance(Object& stream, uint64_t count) {
  for (; !stream.steps.empty() && stream.performed_count < count; ++stream.performed_count) {
    const Step step = std::move(stream.steps.front());
    stream.steps.pop_front();
    step();
  }
}

void Machine::begin_capture(void* stream) {
  objects_.at(stream)->capture.emplace();
}

Step Machine::end_capture(void* stream) {
  return [steps = *std::exchange(objects_.at(stream)->capture, std::nullopt)] {
    for (const Step& step : steps) step();
  };
}

bool Machine::is_any_capturing() const {
  return std::ranges::any_of(objects_,
                             [](const auto& entry) { return entry.second->capture.has_value(); });
}

}  // namespace stand_in
