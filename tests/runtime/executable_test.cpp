// The runtime alone: kernels are C++ functions, on a device that counts what it is asked for.
#include "runtime/executable.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <thread>
#include <tuple>

#include "device/cpu/memory_pool.hpp"
#include "device/cpu/share_tasks.hpp"
#include "helpers/errors.hpp"

namespace {
thread_local int64_t heap_allocations = 0;
}  // namespace

void* operator new(size_t bytes) {
  ++heap_allocations;
  if (void* data = std::malloc(bytes)) return data;
  throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++heap_allocations;
  return std::malloc(bytes);
}
void operator delete(void* data) noexcept {
  std::free(data);
}
void operator delete(void* data, size_t /*bytes*/) noexcept {
  std::free(data);
}

namespace frit::impl {
namespace {

using ::testing::ElementsAre;
using testing::error_message;
using ::testing::HasSubstr;
using Kind = BufferRef::Kind;

class FunctionDevice final : public Device {
 public:
  [[nodiscard]] std::string_view name() const override { return "functions"; }
  [[nodiscard]] const Target& target() const override { return host_target(); }
  [[nodiscard]] bool can_run(const Target& other) const override { return runs_on_host(other); }
  [[nodiscard]] int workers_for(int64_t tasks, double /*nanoseconds*/,
                                const ThreadPool& /*pool*/) const override {
    return static_cast<int>(std::min<int64_t>(tasks, workers));
  }
  [[nodiscard]] Memory allocate(int64_t bytes) override {
    last_request = bytes;
    bytes_in_use += bytes;
    return {pool_.allocate(bytes), Release{this, bytes}};
  }
  [[nodiscard]] std::unique_ptr<LoadedKernel> load(const KernelCode& code) override {
    auto kernel = std::make_unique<Kernel>(launches);
    std::memcpy(static_cast<void*>(&kernel->function), code.data(), sizeof(CpuKernel));
    return kernel;
  }

  int workers = 1;
  std::atomic<int> launches = 0;
  std::atomic<int64_t> last_request = 0;
  std::atomic<int64_t> bytes_in_use = 0;

 private:
  struct Kernel final : LoadedKernel {
    explicit Kernel(std::atomic<int>& counter) : launches(counter) {}
    [[nodiscard]] Fault launch(const KernelCall& call) const override {
      ++launches;
      return run_on_threads(function, call);
    }
    std::atomic<int>& launches;
    CpuKernel function = nullptr;
  };

  void release(std::byte* data, int64_t bytes) noexcept override {
    bytes_in_use -= bytes;
    pool_.release(data, bytes);
  }

  MemoryPool pool_{1 << 24};
};

/// Adds one to each element, by way of the scratch. A negative element is a fault.
void increment(void* const* buffers, const int64_t* /*sizes*/, int64_t first, int64_t end,
               void* scratch, Fault* fault) {
  EXPECT_EQ(reinterpret_cast<uintptr_t>(scratch) % kMemoryAlignment, 0);
  volatile int32_t& held = *static_cast<int32_t*>(scratch);
  for (int64_t task = first; task < end; ++task) {
    held = static_cast<const int32_t*>(buffers[0])[task];
    if (held < 0) *fault = {.check = 1, .index = held};
    static_cast<int32_t*>(buffers[1])[task] = held + 1;
  }
}

/// y = x + steps, over i32[n], with a launch for each step.
Program chain(int steps, std::optional<int> reuses = {}) {
  const SizeSymbol symbol{"n"};
  const Expr n = Expr::size(0, symbol);
  Program program{.target = host_target(),
                  .signature = {.sizes = {symbol},
                                .inputs = {{"x", DType::I32, {n}, {1}}},
                                .outputs = {{"y", DType::I32, {n}, {1}, reuses}}},
                  .temporaries = std::vector<Expr>(steps - 1, 4 * n)};
  const CpuKernel function = increment;
  const auto code = std::as_bytes(std::span(&function, 1));
  program.kernels.emplace_back(code.begin(), code.end());
  for (int step = 0; step < steps; ++step) {
    const BufferRef from =
        step == 0 ? BufferRef{Kind::Input} : BufferRef{Kind::Temporary, step - 1};
    const BufferRef to =
        step == steps - 1 ? BufferRef{Kind::Output} : BufferRef{Kind::Temporary, step};
    program.launches.push_back({.buffers = {from, to},
                                .tasks = n,
                                .elements = n,
                                .scratch_bytes = 4,
                                .checks = {{.op = "lookup", .axis = 1, .size = n}}});
  }
  program.launch_in_order();
  return program;
}

class Running : public ::testing::Test {
 protected:
  /// A list of one tensor, of `length` elements.
  std::array<TensorRef, 1> at(void* data) {
    return {TensorRef{data, DType::I32, {&length, 1}, {&stride, 1}}};
  }

  FunctionDevice device;
  int64_t length = 3;
  int64_t stride = 1;
  std::vector<int32_t> x{1, 2, 3};
  std::vector<int32_t> y{0, 0, 0};
};

TEST_F(Running, IntermediatesThatNeverMeetShareMemory) {
  length = 1000;
  x.assign(length, 5);
  y.resize(length);
  Executable(chain(9), device).run(at(x.data()), at(y.data()));
  EXPECT_THAT(y, ::testing::Each(14));
  EXPECT_GE(device.last_request, 2 * 4000);
  EXPECT_LT(device.last_request, 3 * 4000);
  EXPECT_EQ(device.bytes_in_use, 0);
}

TEST(Workspace, PutsASmallIntermediateInTheMiddleOfALargerOnesMemory) {
  Program program = chain(4);
  program.temporaries = {64'000, 100, 640};
  const WorkspacePlan plan(program);
  std::vector<int64_t> offsets(plan.place_count(0));
  const int64_t end = plan.lay_out(0, std::vector<int64_t>{1}, offsets);
  EXPECT_EQ(offsets[plan.place_of(0)], 0);
  EXPECT_EQ(offsets[plan.place_of(2)] + 320, 32'000);
  EXPECT_GE(offsets[plan.place_of(1)], 64'000);
  EXPECT_GE(end, offsets[plan.place_of(1)] + 100);
}

TEST_F(Running, AllocatesOutputsAndUpdatesInPlace) {
  const std::vector<Tensor> fresh = Executable(chain(1), device).run_and_allocate(at(x.data()));
  const auto* elements = static_cast<const int32_t*>(fresh[0].ref().data);
  EXPECT_THAT(std::vector(elements, elements + 3), ElementsAre(2, 3, 4));

  const std::vector<Tensor> same = Executable(chain(2, 0), device).run_and_allocate(at(x.data()));
  EXPECT_EQ(same[0].ref().data, x.data());
  EXPECT_THAT(x, ElementsAre(3, 4, 5));
}

TEST_F(Running, SkipsLaunchesWithNoTasks) {
  length = 0;
  Executable(chain(3), device).run(at(nullptr), at(nullptr));
  EXPECT_EQ(device.launches, 0);
}

TEST_F(Running, RefusesBadMemoryBeforeAnyLaunch) {
  const auto refusal = [&](const Program& program, void* input, void* output) {
    return error_message([&] { Executable(program, device).run(at(input), at(output)); });
  };
  EXPECT_EQ(refusal(chain(1), nullptr, y.data()),
            "input 'x' has elements, but its pointer is null");
  EXPECT_EQ(refusal(chain(1), x.data(), &x[2]), "output 'y' overlaps input 'x' in memory");
  EXPECT_EQ(refusal(chain(1, 0), x.data(), y.data()),
            "output 'y' updates input 'x', so it must be the same memory");

  Program broadcast = chain(1);
  broadcast.signature.inputs[0].strides = broadcast.signature.outputs[0].strides = {stride = 0};
  EXPECT_EQ(refusal(broadcast, x.data(), y.data()),
            "output 'y' overlaps itself: its shape is [3] and its strides [0]");
  EXPECT_EQ(error_message([&] { Executable(chain(1), device).run(at(x.data()), {}); }),
            "the graph has 1 output (y), but got 0");
  EXPECT_EQ(device.launches, 0);
}

TEST_F(Running, RefusesCodeForAnotherMachine) {
  Program program = chain(1);
  program.target = *std::ranges::find_if_not(cpu_targets(), runs_on_host);
  EXPECT_THAT(error_message([&] { Executable(program, device); }),
              HasSubstr(fmt::format("cannot run code for {}", program.target.name)));
}

TEST_F(Running, AFaultIsTheSameForAnyNumberOfWorkers) {
  x = {1, -7, 2, 3, -9, 4};
  y.resize(length = 6);
  const Executable executable(chain(2), device);
  for (device.workers = 1; device.workers <= 6; ++device.workers) {
    EXPECT_EQ(error_message([&] { executable.run(at(x.data()), at(y.data())); }),
              "lookup: index -9 is out of range for axis 1 of size 6");
  }
  EXPECT_EQ(device.launches, 6);
  EXPECT_EQ(device.bytes_in_use, 0);
}

TEST_F(Running, TakesNothingFromTheHeapOnceWarm) {
  const Executable executable(chain(4), device);
  executable.run(at(x.data()), at(y.data()));
  const int64_t before = heap_allocations;
  executable.run(at(x.data()), at(y.data()));
  EXPECT_EQ(heap_allocations - before, 0);
}

TEST_F(Running, ManyThreadsShareOneExecutable) {
  length = 500;
  const Executable executable(chain(4), device);
  std::vector<std::jthread> threads;
  for (int32_t start = 0; start < 4; ++start) {
    threads.emplace_back([&, start] {
      std::vector<int32_t> input(length, start);
      std::vector<int32_t> output(length);
      for (int run = 0; run < 200; ++run) {
        executable.run(at(input.data()), at(output.data()));
        ASSERT_EQ(std::ranges::count(output, start + 4), length);
      }
    });
  }
}

/// Stands in for a simulated GPU, whose one kernel is `body`.
class BlockDevice final : public Device {
 public:
  [[nodiscard]] std::string_view name() const override { return "blocks"; }
  [[nodiscard]] const Target& target() const override { return find_target("sm_90"); }
  [[nodiscard]] bool can_run(const Target& /*target*/) const override { return true; }
  [[nodiscard]] int workers_for(int64_t /*tasks*/, double /*nanoseconds*/,
                                const ThreadPool& /*pool*/) const override {
    return 1;
  }
  [[nodiscard]] Memory allocate(int64_t bytes) override { return memory.allocate(bytes); }
  [[nodiscard]] std::unique_ptr<LoadedKernel> load(const KernelCode& /*code*/) override {
    return std::make_unique<Kernel>(body);
  }

  FunctionDevice memory;
  std::function<void(const KernelCall&)> body;

 private:
  struct Kernel final : LoadedKernel {
    explicit Kernel(std::function<void(const KernelCall&)> function) : body(std::move(function)) {}
    [[nodiscard]] Fault launch(const KernelCall& call) const override {
      body(call);
      return {};
    }
    std::function<void(const KernelCall&)> body;
  };

  void release(std::byte* /*data*/, int64_t /*bytes*/) noexcept override {}
};

class RunningBlocks : public Running {
 protected:
  /// One launch of `chain`, whose tensors must be aligned to 16 bytes.
  static Program simulated(std::optional<int> reuses = {}) {
    Program program = chain(1, reuses);
    program.target = find_target("sm_90");
    program.target.gpu->is_simulated = true;
    program.signature.inputs[0].alignment = program.signature.outputs[0].alignment = 16;
    program.launches[0].threads = 96;
    program.launches[0].shared_bytes = 1024;
    return program;
  }

  /// Doubles the last element that memory holds, and clears the others unless it is in place.
  static void double_last(const KernelCall& call) {
    for (void* buffer : call.buffers) EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer) % 16, 0);
    const auto* from = reinterpret_cast<const int32_t*>(call.extents[0].data());
    auto* to = reinterpret_cast<int32_t*>(call.extents[1].data());
    const size_t last = (call.extents[0].size() / 4) - 1;
    if (to != from) std::fill_n(to, last, 0);
    to[last] = 2 * from[last];
  }

  BlockDevice gpu;
  alignas(16) std::array<int32_t, 12> cells{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
};

TEST_F(RunningBlocks, PassesScalarsByValueAndConstantsAligned) {
  Program program = simulated();
  program.signature.inputs.push_back({.name = "s", .dtype = DType::I16, .is_scalar = true});
  for (const int bytes : {3, 5}) {
    program.constants.push_back(share(std::vector<std::byte>(bytes, std::byte(bytes))));
  }
  program.launches[0].buffers = {{Kind::Input, 0}, {Kind::Input, 1}, {Kind::Constant, 1}};
  int launches = 0;
  gpu.body = [&](const KernelCall& call) {
    ++launches;
    EXPECT_EQ(std::tuple(call.tasks, call.threads, call.shared_bytes), std::tuple(3, 96, 1024));
    EXPECT_EQ(call.buffers[0], cells.data());
    EXPECT_EQ(call.extents[0].size(), 12);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(call.buffers[1]), 0xfffe);
    EXPECT_TRUE(call.extents[1].empty());
    EXPECT_EQ(reinterpret_cast<uintptr_t>(call.buffers[2]) % kMemoryAlignment, 0);
    EXPECT_TRUE(std::ranges::equal(call.extents[2], *program.constants[1]));
  };
  int16_t number = -2;
  Executable(program, gpu).run({{at(cells.data())[0], {&number, DType::I16}}}, at(&cells[4]));
  EXPECT_EQ(launches, 1);
  EXPECT_EQ(gpu.memory.bytes_in_use, 0);
}

TEST_F(RunningBlocks, CopiesTensorsThatAreMisaligned) {
  gpu.body = double_last;
  Executable(simulated(), gpu).run(at(&cells[1]), at(&cells[6]));
  EXPECT_THAT(cells, ElementsAre(1, 2, 3, 4, 5, 6, 0, 0, 8, 10, 11, 12));
  Executable(simulated(0), gpu).run(at(&cells[1]), at(&cells[1]));
  EXPECT_THAT(cells, ElementsAre(1, 2, 3, 8, 5, 6, 0, 0, 8, 10, 11, 12));

  Program reversed = simulated();
  reversed.signature.inputs[0].strides = reversed.signature.outputs[0].strides = {stride = -1};
  Executable(reversed, gpu).run(at(&cells[2]), at(&cells[11]));
  EXPECT_THAT(cells, ElementsAre(1, 2, 3, 8, 5, 6, 0, 0, 8, 0, 0, 6));
  EXPECT_EQ(gpu.memory.bytes_in_use, 0);
}

TEST_F(Running, ATensorWithNegativeStridesOwnsAllItsElements) {
  const Tensor tensor(device, DType::F64, {{3, 4}}, {{-8, 2}});
  EXPECT_EQ(device.last_request, (16 + 6 + 1) * 8);
  EXPECT_EQ((reinterpret_cast<uintptr_t>(tensor.ref().data) - (16 * 8)) % kMemoryAlignment, 0);
  EXPECT_THAT(error_message([&] { Tensor(device, DType::F64, {{-3}}, {{1}}); }),
              HasSubstr("negative size"));
}

}  // namespace
}  // namespace frit::impl
