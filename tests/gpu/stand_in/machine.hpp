// A machine with GPUs that exist only for tests, behind the entry points of CUDA and HIP. It is as
// strict and as late as a driver may be: the host cannot touch device memory, and work takes place
// only once something waits for it, so a missing order gives a wrong result every time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace stand_in {

// The results that it gives. Both vendors have these numbers.
enum Code : int {  // NOLINT(performance-enum-size): a driver's result is an int.
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NoDevice = 100,
  InvalidImage = 218,
  NotReady = 600,
  IllegalAddress = 700,
  Unknown = 999,
};

struct Gpu {
  int compute_capability = 90;
  std::string architecture = "gfx942:sramecc+:xnack-";
  int multiprocessors = 132;
  int shared_bytes = 227 << 10;
  size_t memory_bytes = 64 << 20;
};

struct Launch {
  unsigned blocks = 0;
  unsigned threads = 0;
  unsigned shared_bytes = 0;
  std::vector<uint64_t> arguments;
};

struct Kernel {
  int argument_count = 0;
  std::function<void(const Launch&)> body = [](const Launch&) {};
};

using Step = std::function<void()>;

/// What a handle points to.
struct Object {
  enum class Kind : uint8_t { Stream, Event, Module, Graph, Instance };
  Kind kind = Kind::Stream;
  int device = 0;

  // Of a stream.
  std::deque<Step> steps;
  uint64_t performed_count = 0;
  std::optional<std::vector<Step>> capture;
  // Of an event: it is reached once so many steps of that stream are performed.
  std::shared_ptr<Object> stream;
  uint64_t position = 0;
  bool has_timing = false;
  float milliseconds = 0;
  // Of a module, which is also its one function.
  Kernel kernel;
  int allowed_shared_bytes = 48 << 10;
  std::string text;  ///< If it is PTX.
  // Of a graph and of its instances.
  Step replay;
};

/// What a test sets up.
struct Setup {
  std::vector<Gpu> gpus{Gpu(), Gpu()};
  int driver_version = 13000;
  /// Nothing refuses the code. Without it, PTX and ELF load as kernels that do nothing.
  std::function<std::optional<Kernel>(const void* code)> compile;
};

/// The state of one host thread.
struct Thread {
  std::vector<int> contexts;  ///< CUDA's stack, as devices.
  int hip_device = 0;
  int hip_last_error = Success;
  int capture_mode = 0;

  bool operator==(const Thread&) const = default;
};

class Machine {
 public:
  Setup setup;
  /// Says what a call, by its name, should fail with. Calls that only clean up never fail.
  std::function<Code(const std::string& call)> inject;

  /// The calls that broke a driver's rules.
  std::vector<std::string> misuses;
  std::map<std::string, int> call_counts;
  int retained_contexts = 0;
  Code sticky_failure = Success;  ///< Every wait and query gives it.

  std::recursive_mutex mutex;

  /// How many streams, events, modules and allocations there are.
  [[nodiscard]] size_t held_count() const { return objects_.size() + allocations_.size(); }
  [[nodiscard]] size_t bytes_in_use(int device) const;

  // What the host may do with a driver itself. Failures are thrown as a `Code`.
  [[nodiscard]] void* allocate(std::optional<int> device, size_t bytes);
  void free(void* address, bool is_on_device);
  [[nodiscard]] void* create(Object object);
  void destroy(void* handle, Object::Kind kind);
  /// It must be on `device`, if that is given.
  [[nodiscard]] std::shared_ptr<Object> find(void* handle, Object::Kind kind,
                                             std::optional<int> device);
  void enqueue(Object& stream, Step step);
  /// Performs steps until `count` of them are done, or all.
  void advance(Object& stream, uint64_t count = UINT64_MAX);

  void begin_capture(void* stream);
  /// The result replays the graph at once.
  [[nodiscard]] Step end_capture(void* stream);
  [[nodiscard]] bool is_any_capturing() const;

  /// The device that has `address`, if any.
  [[nodiscard]] std::optional<int> owner_of(const void* address) const;
  /// Where a kernel's `address` really is, and all of the allocation that holds it.
  struct Reach {
    std::byte* data;
    std::span<std::byte> allocation;
  };
  [[nodiscard]] Reach reach(uint64_t address, size_t bytes);

  /// Unless `condition` holds, notes a misuse and fails the call.
  void expect(bool condition, const std::string& rule);
  /// The next reading of the devices' clock.
  [[nodiscard]] float tick() { return milliseconds_ += 0.25F; }
  /// Forgets everything.
  void reset();

 private:
  struct Allocation {
    std::optional<int> device;  ///< None for the host's memory that devices can reach.
    std::vector<std::byte> contents;
  };

  [[nodiscard]] std::map<uint64_t, Allocation>::const_iterator holder_of(uint64_t address) const;

  std::map<void*, std::shared_ptr<Object>> objects_;
  std::map<int, std::shared_ptr<Object>> default_streams_;  ///< By device.
  std::map<uint64_t, Allocation> allocations_;
  float milliseconds_ = 0;
};

[[nodiscard]] Machine& machine();
[[nodiscard]] Thread& this_thread();

}  // namespace stand_in
#pragma GCC visibility pop
