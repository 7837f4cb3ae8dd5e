// The functions that CUDA's and HIP's libraries export. Names and numbers are spelled out from the
// vendors' manuals, and none is taken from Frit's declarations.
#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>
#include <utility>

#include "machine.hpp"

namespace stand_in {
namespace {

using Kind = Object::Kind;

enum class Rule : uint8_t {
  Free,     ///< It needs no current device.
  Current,  ///< It needs one.
  Unsafe,   ///< It also spoils any capture, unless the thread's mode is relaxed.
  Cleanup,  ///< It is unsafe, but needs no device, and never fails.
  Restore,  ///< It needs nothing, and never fails.
};

constexpr int kRelaxed = 2;
thread_local bool is_in_hip = false;

int current() {
  if (is_in_hip) return this_thread().hip_device;
  machine().expect(!this_thread().contexts.empty(), "no context is current");
  return this_thread().contexts.back();
}

int entry(const std::string& name, Rule rule, const std::function<void()>& body) {
  Machine& state = machine();
  const std::scoped_lock lock(state.mutex);
  ++state.call_counts[name];
  is_in_hip = name.starts_with("hip");
  try {
    const bool may_fail = rule != Rule::Cleanup && rule != Rule::Restore;
    const Code injected = state.inject && may_fail ? state.inject(name) : Success;
    // A wait fails because the work did, so that has ended.
    if (injected != Success && name.ends_with("Synchronize")) body();
    if (injected != Success) throw Code{injected};
    if (rule == Rule::Current || rule == Rule::Unsafe) current();
    if (rule == Rule::Unsafe || rule == Rule::Cleanup) {
      state.expect(this_thread().capture_mode == kRelaxed || !state.is_any_capturing(),
                   name + " is called during a capture");
    }
    body();
    return Success;
  } catch (const Code& code) {
    if (is_in_hip) this_thread().hip_last_error = code;
    return code;
  }
}

const Gpu& gpu(int device) {
  machine().expect(device >= 0 && device < std::ssize(machine().setup.gpus), "a device is bad");
  return machine().setup.gpus[device];
}

std::shared_ptr<Object> find(void* handle, Kind kind) {
  return machine().find(handle, kind, current());
}

/// The host may wait for the streams and events of any device.
std::shared_ptr<Object> find_anywhere(void* handle, Kind kind) {
  return handle == nullptr ? find(handle, kind) : machine().find(handle, kind, std::nullopt);
}

void report_sticky_failure() {
  if (machine().sticky_failure != Success) throw Code{machine().sticky_failure};
}

void start(unsigned flags) {
  machine().expect(flags == 0, "the flags for starting are not 0");
  if (machine().setup.gpus.empty()) throw Code{NoDevice};
}

const char* error_name(int code) {
  switch (code) {
    case OutOfMemory: return "OUT_OF_MEMORY";
    case InvalidImage: return "INVALID_IMAGE";
    case IllegalAddress: return "ILLEGAL_ADDRESS";
    default: throw Code{InvalidValue};
  }
}

void* allocate_mapped(size_t bytes, unsigned flags) {
  machine().expect((flags & 2) != 0, "host memory is not mapped for devices");
  return machine().allocate(std::nullopt, bytes);
}

void copy(void* to, const void* from, size_t bytes, void* stream) {
  const auto real = [bytes](const void* address, bool is_on_device) {
    if (!is_on_device) return static_cast<std::byte*>(const_cast<void*>(address));
    return machine().reach(std::bit_cast<uint64_t>(address), bytes).data;
  };
  const bool writes_device = machine().owner_of(to).has_value();
  const bool reads_device = machine().owner_of(from).has_value();
  machine().enqueue(*find(stream, Kind::Stream),
                    [=] { std::memcpy(real(to, writes_device), real(from, reads_device), bytes); });
}

void wait_for_stream(void* handle) {
  const std::shared_ptr<Object> stream = find_anywhere(handle, Kind::Stream);
  machine().expect(!stream->capture, "a stream that is capturing is waited for");
  machine().advance(*stream);
  report_sticky_failure();
}

void record(void* handle, void* stream) {
  const std::shared_ptr<Object> event = find(handle, Kind::Event);
  event->stream = find(stream, Kind::Stream);
  machine().expect(!event->stream->capture, "an event is recorded in a capture");
  machine().enqueue(*event->stream, [weak = std::weak_ptr(event)] {
    if (const auto alive = weak.lock()) alive->milliseconds = machine().tick();
  });
  event->position = event->stream->performed_count + event->stream->steps.size();
}

std::shared_ptr<Object> recorded(void* handle) {
  std::shared_ptr<Object> event = find_anywhere(handle, Kind::Event);
  machine().expect(event->stream != nullptr, "an event is used before it is recorded");
  return event;
}

void follow(void* handle, void* earlier) {
  const std::shared_ptr<Object> stream = find(handle, Kind::Stream);
  const std::shared_ptr<Object> event = recorded(earlier);
  machine().expect(!stream->capture, "a capture depends on work outside it");
  machine().enqueue(*stream, [other = event->stream, position = event->position] {
    machine().advance(*other, position);
  });
}

/// HIP refuses this during any capture, whatever the thread's mode.
void check_asking_for_event() {
  machine().expect(!is_in_hip || !machine().is_any_capturing(),
                   "an event is asked for in a capture");
}

void query(void* handle) {
  check_asking_for_event();
  const std::shared_ptr<Object> event = recorded(handle);
  report_sticky_failure();
  if (event->stream->performed_count < event->position) throw Code{NotReady};
}

void wait_for_event(void* handle) {
  check_asking_for_event();
  const std::shared_ptr<Object> event = recorded(handle);
  machine().advance(*event->stream, event->position);
  report_sticky_failure();
}

float reading(void* handle) {
  query(handle);
  machine().expect(recorded(handle)->has_timing, "an event without timing is timed");
  return recorded(handle)->milliseconds;
}

void* load(const void* code) {
  const std::string_view text = static_cast<const char*>(code);
  const bool is_code =
      is_in_hip ? text.starts_with("\177ELF") : text.find(".entry ") != std::string_view::npos;
  std::optional<Kernel> kernel = is_code ? std::optional(Kernel()) : std::nullopt;
  if (machine().setup.compile) kernel = machine().setup.compile(code);
  if (!kernel) throw Code{InvalidImage};
  Object module{.kind = Kind::Module, .device = current(), .kernel = *kernel};
  if (text.find(".entry ") != std::string_view::npos) module.text = text;
  if (is_in_hip) module.allowed_shared_bytes = gpu(current()).shared_bytes;
  return machine().create(module);
}

void* load_with_log(const void* code, std::span<const int> options, void** values) {
  const auto value = [&](int option) {
    const auto found = std::ranges::find(options, option);
    machine().expect(found != options.end(), "PTX is loaded without a log");
    return values[found - options.begin()];
  };
  try {
    return load(code);
  } catch (const Code& /*code*/) {
    std::strncpy(static_cast<char*>(value(5)), "line 1: bad PTX", std::bit_cast<size_t>(value(6)));
    throw;
  }
}

void* function_of(void* handle, const std::string& name) {
  const std::shared_ptr<Object> module = find(handle, Kind::Module);
  const bool is_there = module->text.find(".entry " + name + "(") != std::string::npos;
  machine().expect(!name.empty() && (is_there || module->text.empty()),
                   "a function is not in its module");
  return module.get();
}

void launch(void* function, Launch call, bool is_flat, void* stream, void** arguments) {
  const std::shared_ptr<Object> module = find(function, Kind::Module);
  machine().expect(is_flat && call.blocks > 0 && call.threads > 0 && call.threads <= 1024,
                   "a launch has a bad shape");
  machine().expect(std::cmp_less_equal(call.shared_bytes, module->allowed_shared_bytes),
                   "a launch has more shared memory than its function is allowed");
  call.arguments.resize(module->kernel.argument_count);
  for (uint64_t& argument : call.arguments) std::memcpy(&argument, *arguments++, sizeof(argument));
  machine().enqueue(*find(stream, Kind::Stream), [module, call] { module->kernel.body(call); });
}

int cuda_attribute(int attribute, const Gpu& device) {
  switch (attribute) {
    case 16: return device.multiprocessors;
    case 75: return device.compute_capability / 10;
    case 76: return device.compute_capability % 10;
    case 97: return device.shared_bytes;
    default: machine().expect(false, "an unknown attribute of a device"); return 0;
  }
}

int cuda_pointer_attribute(int attribute, const void* address) {
  const std::optional<int> owner = machine().owner_of(address);
  machine().expect(attribute == 2 || attribute == 8 || attribute == 9, "an unknown attribute");
  if (attribute == 2) return owner ? 2 : 0;
  return attribute == 9 ? owner.value_or(-2) : 0;
}

void hip_properties(char* properties, const Gpu& device) {
  const size_t shared_bytes = device.shared_bytes;
  std::memset(properties, 0, 1472);
  std::memcpy(properties + 288, &device.memory_bytes, sizeof(size_t));
  std::memcpy(properties + 296, &shared_bytes, sizeof(size_t));
  std::memcpy(properties + 388, &device.multiprocessors, sizeof(int));
  std::ranges::copy(device.architecture, properties + 1160);
}

/// CUDA's devices are not their ordinals here, and a context is not its device.
constexpr int kFirstDevice = 70;
constexpr uintptr_t kFirstContext = 0x7000;

}  // namespace

// The vendors chose their names and parameters.
// NOLINTBEGIN(readability-identifier-naming, readability-function-size, bugprone-macro-parentheses)
#define ENTRY(name, rule, parameters, ...)                                \
  extern "C" __attribute__((visibility("default"))) int name parameters { \
    return entry(#name, Rule::rule, [&] { __VA_ARGS__; });                \
  }
#define BOTH(cuda, hip, ...) ENTRY(cuda, __VA_ARGS__) ENTRY(hip, __VA_ARGS__)

// clang-format off
BOTH(cuInit, hipInit, Free, (unsigned flags), start(flags))
BOTH(cuGetErrorName, hipDrvGetErrorName, Restore, (int code, const char** name),
     *name = error_name(code))
BOTH(cuDeviceGetCount, hipGetDeviceCount, Free, (int* count), *count = machine().setup.gpus.size())
BOTH(cuMemAlloc_v2, hipMalloc, Unsafe, (void** data, size_t bytes),
     *data = machine().allocate(current(), bytes))
BOTH(cuMemFree_v2, hipFree, Cleanup, (void* data), machine().free(data, true))
BOTH(cuMemHostAlloc, hipHostMalloc, Unsafe, (void** data, size_t bytes, unsigned flags),
     *data = allocate_mapped(bytes, flags))
BOTH(cuMemFreeHost, hipHostFree, Cleanup, (void* data), machine().free(data, false))
BOTH(cuStreamCreate, hipStreamCreateWithFlags, Current, (void** stream, unsigned),
     *stream = machine().create({.kind = Kind::Stream, .device = current()}))
BOTH(cuStreamDestroy_v2, hipStreamDestroy, Cleanup, (void* stream),
     machine().destroy(stream, Kind::Stream))
BOTH(cuStreamSynchronize, hipStreamSynchronize, Unsafe, (void* stream), wait_for_stream(stream))
BOTH(cuStreamWaitEvent, hipStreamWaitEvent, Current, (void* stream, void* event, unsigned),
     follow(stream, event))
BOTH(cuStreamIsCapturing, hipStreamIsCapturing, Current, (void* stream, int* status),
     *status = find(stream, Kind::Stream)->capture ? 1 : 0)
BOTH(cuEventCreate, hipEventCreateWithFlags, Current, (void** event, unsigned flags),
     *event = machine().create({.kind = Kind::Event, .device = current(), .has_timing = flags != 2}))
BOTH(cuEventDestroy_v2, hipEventDestroy, Cleanup, (void* event),
     machine().destroy(event, Kind::Event))
BOTH(cuEventRecord, hipEventRecord, Current, (void* event, void* stream), record(event, stream))
BOTH(cuEventQuery, hipEventQuery, Unsafe, (void* event), query(event))
BOTH(cuEventSynchronize, hipEventSynchronize, Unsafe, (void* event), wait_for_event(event))
BOTH(cuEventElapsedTime, hipEventElapsedTime, Current, (float* time, void* first, void* second),
     *time = reading(second) - reading(first))
BOTH(cuModuleUnload, hipModuleUnload, Cleanup, (void* module),
     machine().destroy(module, Kind::Module))
BOTH(cuModuleGetFunction, hipModuleGetFunction, Current,
     (void** function, void* module, const char* name),
     *function = function_of(module, name))
BOTH(cuStreamBeginCapture_v2, hipStreamBeginCapture, Current, (void* stream, int mode),
     machine().expect(stream != nullptr && mode == kRelaxed, "a capture would hinder the host");
     machine().begin_capture(find(stream, Kind::Stream).get()))
BOTH(cuStreamEndCapture, hipStreamEndCapture, Restore, (void* stream, void** graph),
     *graph = machine().create(
         {.kind = Kind::Graph, .device = current(), .replay = machine().end_capture(stream)}))
BOTH(cuGraphDestroy, hipGraphDestroy, Cleanup, (void* graph), machine().destroy(graph, Kind::Graph))
BOTH(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, Unsafe,
     (void** instance, void* graph, uint64_t),
     *instance = machine().create(
         {.kind = Kind::Instance, .device = current(), .replay = find(graph, Kind::Graph)->replay}))
BOTH(cuGraphLaunch, hipGraphLaunch, Current, (void* instance, void* stream),
     machine().enqueue(*find(stream, Kind::Stream), find(instance, Kind::Instance)->replay))
BOTH(cuGraphExecDestroy, hipGraphExecDestroy, Cleanup, (void* instance),
     machine().destroy(instance, Kind::Instance))
BOTH(cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode, Restore, (int* mode),
     std::swap(*mode, this_thread().capture_mode))
BOTH(cuLaunchKernel, hipModuleLaunchKernel, Current,
     (void* function, unsigned blocks, unsigned rows, unsigned layers, unsigned threads,
      unsigned thread_rows, unsigned thread_layers, unsigned shared_bytes, void* stream,
      void** arguments, void** extra),
     launch(function, {blocks, threads, shared_bytes},
            rows * layers * thread_rows * thread_layers == 1 && extra == nullptr, stream, arguments))

ENTRY(cuDriverGetVersion, Free, (int* version), *version = machine().setup.driver_version)
ENTRY(cuDeviceGet, Free, (int* device, int ordinal), *device = kFirstDevice + ordinal)
ENTRY(cuDeviceGetAttribute, Free, (int* value, int attribute, int device),
      *value = cuda_attribute(attribute, gpu(device - kFirstDevice)))
ENTRY(cuDeviceTotalMem_v2, Free, (size_t* bytes, int device),
      *bytes = gpu(device - kFirstDevice).memory_bytes)
ENTRY(cuDevicePrimaryCtxRetain, Free, (uintptr_t* context, int device),
      gpu(device - kFirstDevice);
      ++machine().retained_contexts;
      *context = kFirstContext + device - kFirstDevice)
ENTRY(cuDevicePrimaryCtxRelease_v2, Cleanup, (int device),
      gpu(device - kFirstDevice);
      --machine().retained_contexts)
ENTRY(cuCtxPushCurrent_v2, Free, (uintptr_t context),
      gpu(context - kFirstContext);
      this_thread().contexts.push_back(context - kFirstContext))
ENTRY(cuCtxPopCurrent_v2, Restore, (uintptr_t* context),
      *context = kFirstContext + current();
      this_thread().contexts.pop_back())
ENTRY(cuPointerGetAttributes, Current,
      (unsigned count, const int* attributes, int** values, const void* address),
      while (count-- > 0) *values[count] = cuda_pointer_attribute(attributes[count], address))
ENTRY(cuMemcpyAsync, Current, (void* to, const void* from, size_t bytes, void* stream),
      copy(to, from, bytes, stream))
ENTRY(cuModuleLoadDataEx, Unsafe,
      (void** module, const void* code, unsigned count, const int* options, void** values),
      *module = load_with_log(code, {options, count}, values))
ENTRY(cuFuncSetAttribute, Current, (void* function, int attribute, int bytes),
      machine().expect(attribute == 8 && bytes <= gpu(current()).shared_bytes, "a bad attribute");
      find(function, Kind::Module)->allowed_shared_bytes = bytes)

ENTRY(hipGetLastError, Restore, (), this_thread().hip_last_error = Success)
ENTRY(hipGetDevice, Free, (int* device), *device = current())
ENTRY(hipSetDevice, Restore, (int device), gpu(device); this_thread().hip_device = device)
ENTRY(hipGetDevicePropertiesR0600, Free, (char* properties, int device),
      hip_properties(properties, gpu(device)))
ENTRY(hipPointerGetAttributes, Current, (int* attributes, const void* address),
      if (!machine().owner_of(address)) throw Code{InvalidValue};
      attributes[0] = 2;
      attributes[1] = *machine().owner_of(address))
ENTRY(hipMemcpyAsync, Current, (void* to, const void* from, size_t bytes, int kind, void* stream),
      machine().expect(kind == 4, "a copy names its direction");
      copy(to, from, bytes, stream))
ENTRY(hipModuleLoadData, Unsafe, (void** module, const void* code), *module = load(code))
// clang-format on
// NOLINTEND(readability-identifier-naming, readability-function-size, bugprone-macro-parentheses)

}  // namespace stand_in
