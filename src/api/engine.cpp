// Engines, and the caller's allocator.
#include <algorithm>
#include <memory>
#include <string>
#include <tuple>

#include "api/boundary.hpp"
#include "api/devices.hpp"
#include "api/handles.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

namespace {

class CallersAllocator final : public Allocator,
                               public std::enable_shared_from_this<CallersAllocator> {
 public:
  explicit CallersAllocator(const frit_allocator_t& functions) : functions_(functions) {
    require(functions.allocate != nullptr && functions.deallocate != nullptr,
            Status::InvalidArguments, "an allocator needs both 'allocate' and 'deallocate'");
  }

  [[nodiscard]] Memory allocate(int64_t wanted) override {
    const int64_t bytes = std::max<int64_t>(wanted, 1);
    void* data = functions_.allocate(functions_.context, bytes, kMemoryAlignment);
    require(data != nullptr, Status::OutOfMemory, "the engine's allocator cannot give {} bytes",
            bytes);
    Memory memory(static_cast<std::byte*>(data),
                  {.allocator = this, .bytes = bytes, .owner = shared_from_this()});
    require(reinterpret_cast<uintptr_t>(data) % kMemoryAlignment == 0, Status::InvalidArguments,
            "the engine's allocator gave the address {}, which is not aligned to {} bytes", data,
            kMemoryAlignment);
    return memory;
  }

 private:
  void release(std::byte* data, int64_t bytes) noexcept override {
    functions_.deallocate(functions_.context, data, bytes, kMemoryAlignment);
  }

  frit_allocator_t functions_;
};

std::string name_of(frit_engine_kind_t kind) {
  switch (kind) {
    case frit_any_engine: return "any";
    case frit_cpu: return "cpu";
    case frit_gpu: return "gpu";
    default: return std::to_string(static_cast<int>(kind));
  }
}

Device& device_at(frit_engine_kind_t kind, size_t index) {
  const std::vector<Device*> devices = devices_of(kind);
  if (index < devices.size()) return *devices[index];
  const bool lacks_gpus = kind == frit_gpu && devices.empty();
  fail(Status::InvalidArguments, "there is no engine {} of kind {}: this machine has {}{}", index,
       name_of(kind), devices.size(), lacks_gpus ? "; " + why_no_gpu() : "");
}

frit_engine* new_engine(Device& device, std::shared_ptr<Allocator> allocator = nullptr) {
  std::ignore = device.target();  // Reports a bad architecture file now, not at a compile.
  Accelerator* accelerator = device.accelerator();
  if (accelerator != nullptr && allocator) allocator = accelerator->adopt(std::move(allocator));
  return new frit_engine{.kind = accelerator == nullptr ? frit_cpu : frit_gpu,
                         .device = device,
                         .callers_allocator = std::move(allocator)};
}

}  // namespace

size_t frit_engine_get_count(frit_engine_kind_t kind) {
  if (kind == frit_cpu) return 1;
  size_t count = 0;
  guard([&] { count = devices_of(kind).size(); });
  return count;
}

frit_status_t frit_engine_why_no_gpu(char** text) {
  return guard([&] {
    char*& result = argument(text, "text");
    result = new_text(why_no_gpu());
  });
}

frit_status_t frit_engine_create(frit_engine_t* engine, frit_engine_kind_t kind, size_t index) {
  return guard([&] {
    frit_engine_t& result = argument(engine, "engine");
    result = new_engine(device_at(kind, index));
  });
}

frit_status_t frit_engine_create_with_allocator(frit_engine_t* engine, frit_engine_kind_t kind,
                                                size_t index, const frit_allocator_t* allocator) {
  return guard([&] {
    frit_engine_t& result = argument(engine, "engine");
    result = new_engine(device_at(kind, index),
                        std::make_shared<CallersAllocator>(argument(allocator, "allocator")));
  });
}

frit_status_t frit_engine_create_by_name(frit_engine_t* engine, const char* name) {
  return guard([&] {
    frit_engine_t& result = argument(engine, "engine");
    result = new_engine(device_named(text_argument(name, "name")));
  });
}

frit_status_t frit_engine_get_kind(frit_engine_t engine, frit_engine_kind_t* kind) {
  return guard([&] { argument(kind, "kind") = argument(engine, "engine").kind; });
}

frit_status_t frit_engine_destroy(frit_engine_t engine) {
  if (engine != nullptr && --engine->owners == 0) delete engine;
  return frit_success;
}
