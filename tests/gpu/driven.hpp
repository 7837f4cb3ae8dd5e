// The CUDA and HIP devices over the stand-in driver, with programs whose kernels are host
// functions.
#pragma once

#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_driver.hpp"
#include "device/hip/hip_driver.hpp"
#include "gpu/stand_in/machine.hpp"
#include "runtime/stream.hpp"
#include "support/error.hpp"

namespace frit::impl::testing {

using stand_in::machine;
using Numbers = std::vector<int32_t>;

/// Matches a function that throws an `Error` with this status, whose message holds `words`.
inline auto fails_with(Status status, const std::string& words) {
  using namespace ::testing;
  return Throws<Error>(
      AllOf(Property(&Error::status, status), Property(&Error::what, HasSubstr(words))));
}

/// `vendor` is "cuda" or "hip".
inline GpuList open_stand_in(const std::string& vendor,
                             const std::vector<const char*>& blas_files = {}) {
  if (vendor == "cuda") return open_cuda(FRIT_STAND_INS "/cuda/libcuda.so.1", blas_files);
  return open_hip({{"/no/such/library.so", FRIT_STAND_INS "/hip/libamdhip64.so"}}, blas_files);
}

/// Takes (fault, x, y, n), and sets y = x + 1. A negative element is a fault.
inline void increment(const stand_in::Launch& launch) {
  const uint64_t count = launch.arguments.at(3);
  const auto numbers = [&](size_t argument) {
    return reinterpret_cast<int32_t*>(machine().reach(launch.arguments[argument], 4 * count).data);
  };
  machine().expect(launch.blocks == count && launch.threads == 64, "a launch has the wrong shape");
  machine().expect((launch.arguments[0] | launch.arguments[1] | launch.arguments[2]) % 16 == 0,
                   "a kernel's argument is misaligned");
  for (uint64_t position = 0; position < count; ++position) {
    const int32_t number = numbers(1)[position];
    const Fault fault{.check = 1, .index = number};
    if (number < 0) std::memcpy(machine().reach(launch.arguments[0], 16).data, &fault, 16);
    numbers(2)[position] = number + 1;
  }
}

/// Every test ends by checking that no rule of the driver was broken, that nothing is left on it,
/// and that the thread's current device is as it was.
class Driven : public ::testing::TestWithParam<std::string> {
 public:
  ~Driven() override { close(); }

 protected:
  using Shared = std::shared_ptr<const Executable>;

  Driven() { open(); }

  void open() {
    machine().reset();
    machine().setup.compile = [](const void* code) {
      const bool is_known =
          std::string_view(static_cast<const char*>(code)).starts_with("increment");
      return is_known ? std::optional(stand_in::Kernel{4, increment}) : std::nullopt;
    };
    stand_in::this_thread() = host_thread_;
    gpus = open_stand_in(GetParam());
  }

  void close() {
    machine().inject = nullptr;
    gpus = {};
    EXPECT_THAT(machine().misuses, ::testing::IsEmpty());
    EXPECT_EQ(machine().held_count(), 0);
    EXPECT_EQ(machine().retained_contexts, 0);
    EXPECT_TRUE(stand_in::this_thread() == host_thread_);
  }

  /// The tests' own is the second, while the host has the first current.
  Accelerator& gpu(int ordinal = 1) { return *gpus.devices.at(ordinal); }
  [[nodiscard]] static std::string name(int ordinal = 1) {
    return fmt::format("{}:{}", GetParam(), ordinal);
  }
  /// How often the driver has got a call, by CUDA's name and by HIP's.
  [[nodiscard]] static int calls(const std::string& cuda, const std::string& hip) {
    return machine().call_counts[cuda] + machine().call_counts[hip];
  }
  [[nodiscard]] static int allocations() { return calls("cuMemAlloc_v2", "hipMalloc"); }

  static KernelCode code(std::string_view text) {
    const std::string named = fmt::format("{0}{1}entry{1}", text, '\0');
    const auto bytes = std::as_bytes(std::span(named));
    return {bytes.begin(), bytes.end()};
  }

  /// y = x + steps, over i32[n], with a launch for each step.
  Program chain(int steps) {
    using Kind = BufferRef::Kind;
    const SizeSymbol symbol{"n"};
    const Expr n = Expr::size(0, symbol);
    const TensorSpec row{.dtype = DType::I32, .shape = {n}, .strides = {1}, .alignment = 16};
    Program program{.target = gpu().target(),
                    .signature = {.sizes = {symbol}, .inputs = {row}, .outputs = {row}},
                    .temporaries = std::vector<Expr>(steps - 1, 4 * n),
                    .kernels = {code("increment")}};
    program.signature.inputs[0].name = "x";
    program.signature.outputs[0].name = "y";
    for (int step = 0; step < steps; ++step) {
      const bool is_last = step == steps - 1;
      program.launches.push_back(
          {.name = fmt::format("step{}", step),
           .buffers = {step == 0 ? BufferRef{Kind::Input} : BufferRef{Kind::Temporary, step - 1},
                       is_last ? BufferRef{Kind::Output} : BufferRef{Kind::Temporary, step}},
           .tasks = n,
           .threads = 64,
           .arguments = {n},
           .checks = {{.op = fmt::format("lookup{}", step), .size = n}}});
    }
    program.launch_in_order();
    return program;
  }
  Shared load(Program program) { return std::make_shared<Executable>(std::move(program), gpu()); }

  Stream new_stream(Stream::Options options = {}) { return {gpu(), gpu(), std::move(options)}; }

  static Tensor row(Allocator& allocator, int64_t size) {
    return {allocator, DType::I32, {{size}}, {{1}}};
  }
  static Tensor view(void* data, int64_t size) {
    return Tensor(TensorRef{data, DType::I32, {{size}}, {{1}}});
  }

  Tensor put(Numbers numbers) {
    Tensor tensor = row(gpu(), std::ssize(numbers));
    new_stream().copy(view(numbers.data(), std::ssize(numbers)), tensor);
    return tensor;
  }

  /// It waits for no other stream.
  Numbers get(const Tensor& tensor) {
    Numbers numbers(tensor.ref().shape[0]);
    new_stream().copy(tensor, view(numbers.data(), std::ssize(numbers)));
    return numbers;
  }

  static Event submit(Stream& stream, const Shared& executable, const Tensor& x, const Tensor& y,
                      const std::vector<Event>& after = {}) {
    const std::array refs{x.ref(), y.ref()};
    return stream.submit({.executable = executable,
                          .inputs = {&refs[0], 1},
                          .outputs = {&refs[1], 1},
                          .after = after});
  }

  GpuList gpus;

 private:
  stand_in::Thread host_thread_{.contexts = {0}};
};

#define FRIT_FOR_EACH_VENDOR(Suite)                                   \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values("cuda", "hip"), \
                           [](const auto& vendor) { return vendor.param; })

}  // namespace frit::impl::testing
