// Engines, and the caller's allocator.
#include <algorithm>
#include <memory>
#include <string>
#include <tuple>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "device/cpu/cpu_device.hpp"
#include "support/suggest.hpp"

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

frit_engine* new_engine(frit_engine_kind_t kind, size_t index,
                        std::shared_ptr<Allocator> allocator) {
  const size_t count = frit_engine_get_count(kind);
  require(index < count, Status::InvalidArguments,
          "there is no engine {} of kind {}: this machine has {}", index, name_of(kind), count);
  std::ignore = cpu_device().target();  // Reports a bad architecture file now, not at a compile.
  return new frit_engine{
      .kind = kind, .device = cpu_device(), .callers_allocator = std::move(allocator)};
}

}  // namespace

size_t frit_engine_get_count(frit_engine_kind_t kind) {
  return kind == frit_cpu ? 1 : 0;
}

frit_status_t frit_engine_create(frit_engine_t* engine, frit_engine_kind_t kind, size_t index) {
  return guard([&] {
    frit_engine_t& result = argument(engine, "engine");
    result = new_engine(kind, index, nullptr);
  });
}

frit_status_t frit_engine_create_with_allocator(frit_engine_t* engine, frit_engine_kind_t kind,
                                                size_t index, const frit_allocator_t* allocator) {
  return guard([&] {
    frit_engine_t& result = argument(engine, "engine");
    result = new_engine(kind, index,
                        std::make_shared<CallersAllocator>(argument(allocator, "allocator")));
  });
}

frit_status_t frit_engine_create_by_name(frit_engine_t* engine, const char* name) {
  return guard([&] {
    frit_engine_t& result = argument(engine, "engine");
    const std::string plain = plain_name(text_argument(name, "name"));
    require(plain == "cpu" || plain == "cpu:0", Status::InvalidArguments,
            "there is no engine '{}'; this machine has: cpu", name);
    result = new_engine(frit_cpu, 0, nullptr);
  });
}

frit_status_t frit_engine_get_kind(frit_engine_t engine, frit_engine_kind_t* kind) {
  return guard([&] { argument(kind, "kind") = argument(engine, "engine").kind; });
}

frit_status_t frit_engine_destroy(frit_engine_t engine) {
  if (engine != nullptr && --engine->owners == 0) delete engine;
  return frit_success;
}
