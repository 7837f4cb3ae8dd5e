// A GPU's pool, the caller's allocator, and the memory that runs are given.

#include "gpu/driven.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::ElementsAre;

class GpuMemory : public Driven {};
FRIT_FOR_EACH_VENDOR(GpuMemory);

/// Takes its memory straight from the driver.
class CallersMemory final : public Allocator {
 public:
  [[nodiscard]] Memory allocate(int64_t bytes) override {
    bytes_in_use += bytes;
    return {static_cast<std::byte*>(machine().allocate(1, bytes)), Release{this, bytes}};
  }

  int64_t bytes_in_use = 0;

 private:
  void release(std::byte* data, int64_t bytes) noexcept override {
    bytes_in_use -= bytes;
    machine().free(data, /*is_on_device=*/true);
  }
};

TEST_P(GpuMemory, RunsOnOneStreamReuseMemoryWithoutWaiting) {
  const Shared add = load(chain(3));
  Stream stream = new_stream();
  Tensor x = put({0});
  const int waits = calls("cuStreamSynchronize", "hipStreamSynchronize");
  for (int run = 0; run < 20; ++run) {
    const Tensor y = row(*stream.context().allocator, 1);
    submit(stream, add, x, y);
    x = y;
  }
  EXPECT_EQ(allocations(), 3);
  EXPECT_EQ(calls("cuStreamSynchronize", "hipStreamSynchronize"), waits);
  EXPECT_EQ(calls("cuEventSynchronize", "hipEventSynchronize"), 0);
  stream.wait();
  EXPECT_THAT(get(x), ElementsAre(60));
}

TEST_P(GpuMemory, FreedMemoryServesOthersOnlyOnceAllItsRunsAreOver) {
  const Shared add = load(chain(1));
  const std::array results{put({0}), put({0})};
  Stream first = new_stream();
  Stream second = new_stream();
  std::optional<Tensor> x = put({1});
  const void* address = x->ref().data;
  submit(first, add, *x, results[0]);
  submit(second, add, *x, results[1]);
  x.reset();

  const Tensor for_the_host = row(gpu(), 1);
  const Tensor for_first = row(*first.context().allocator, 1);
  EXPECT_NE(for_the_host.ref().data, address);
  EXPECT_NE(for_first.ref().data, address);
  second.wait();
  const Tensor for_second = row(*second.context().allocator, 1);
  EXPECT_NE(for_second.ref().data, address);
  EXPECT_EQ(row(*first.context().allocator, 1).ref().data, address);
  first.wait();
  EXPECT_EQ(row(gpu(), 1).ref().data, address);
}

TEST_P(GpuMemory, ThePoolIsBoundedAndGivesWayWhenMemoryRunsOut) {
  constexpr int64_t kMebibyte = 1 << 20;  // The device has 64.
  for (int64_t size = 1; size <= 6; ++size) std::ignore = gpu().allocate(size * kMebibyte);
  EXPECT_EQ(machine().bytes_in_use(1), 6 * kMebibyte);

  const Memory all = gpu().allocate(64 * kMebibyte);
  EXPECT_THAT([&] { return gpu().allocate(64); },
              fails_with(Status::OutOfMemory, "cannot allocate 64 bytes on " + name()));
  EXPECT_THAT([&] { return gpu().allocate(INT64_MAX); },
              fails_with(Status::OutOfMemory, "cannot allocate"));
}

TEST_P(GpuMemory, ALargeWorkspaceIsKeptAsLongAsItsExecutable) {
  const std::array rows{put({1}), put({0})};
  const size_t bytes_before = machine().bytes_in_use(1);
  Program program = chain(2);
  program.temporaries[0] = 32 << 20;  // Half of the device's memory.
  Shared add = load(program);
  Stream stream = new_stream();
  const int allocations_before = allocations();
  for (int run = 0; run < 3; ++run) {
    submit(stream, add, rows[0], rows[1]);
    stream.wait();
  }
  EXPECT_EQ(allocations(), allocations_before + 1);
  add.reset();
  EXPECT_EQ(machine().bytes_in_use(1), bytes_before);
}

TEST_P(GpuMemory, NoRoomForTheWorkspaceFailsOnlyThatRun) {
  const Shared add = load(chain(2));
  const std::array rows{put({1}), put({0})};
  Stream stream = new_stream();
  machine().setup.gpus[1].memory_bytes = machine().bytes_in_use(1);
  EXPECT_THAT([&] { submit(stream, add, rows[0], rows[1]); },
              fails_with(Status::OutOfMemory, "the workspace: "));
  machine().setup.gpus[1].memory_bytes += 64;
  submit(stream, add, rows[0], rows[1]);
  stream.wait();
  EXPECT_THAT(get(rows[1]), ElementsAre(3));
}

TEST_P(GpuMemory, TheCallersAllocatorGetsItsMemoryBackAfterTheRuns) {
  const auto memory = std::make_shared<CallersMemory>();
  const Shared add = load(chain(2));
  const std::array rows{put({1, 2, 3}), put({0, 0, 0})};
  Stream other = new_stream();
  std::shared_ptr<Allocator> adopted = gpu().adopt(memory);
  {
    Stream stream(gpu(), *adopted, {});
    submit(stream, add, rows[0], row(*adopted, 3));
    EXPECT_EQ(memory->bytes_in_use, 12 + 64);
    stream.wait();
    EXPECT_EQ(memory->bytes_in_use, 0);
  }
  {
    const Tensor middle = row(*adopted, 3);
    submit(other, add, rows[0], middle);
    submit(other, add, middle, rows[1]);
  }
  EXPECT_EQ(memory->bytes_in_use, 12);
  adopted.reset();
  EXPECT_EQ(memory->bytes_in_use, 0);
  EXPECT_THAT(get(rows[1]), ElementsAre(5, 6, 7));
}

TEST_P(GpuMemory, MemoryOfAnotherDeviceIsRefused) {
  const Shared add = load(chain(1));
  Stream stream = new_stream();
  int32_t number = 0;
  const Tensor here = put({1});
  const Tensor there = row(gpu(0), 1);
  EXPECT_THAT([&] { submit(stream, add, view(&number, 1), here); },
              fails_with(Status::InvalidArguments,
                         "input 'x' is in the memory of cpu, but the engine is " + name()));
  EXPECT_THAT([&] { submit(stream, add, here, view(there.ref().data, 1)); },
              fails_with(Status::InvalidArguments, "output 'y' is in the memory of " + name(0)));
  EXPECT_THAT([&] { stream.copy(here, there); },
              fails_with(Status::InvalidArguments, "a tensor is on " + name(0)));
  EXPECT_THAT([&] { Stream(cpu_device(), cpu_device(), {}).copy(here, view(&number, 1)); },
              fails_with(Status::InvalidArguments, "but the stream is on cpu"));
}

TEST_P(GpuMemory, MisalignedTensorsAreCopiedOnTheStream) {
  const Tensor all = put({1, 2, 3, 4, 5, 6, 7, 8});
  auto* const first = static_cast<int32_t*>(all.ref().data);
  Stream stream = new_stream();
  submit(stream, load(chain(1)), view(first + 1, 2), view(first + 5, 2));
  EXPECT_THAT(get(all), ElementsAre(1, 2, 3, 4, 5, 3, 4, 8));
}

TEST_P(GpuMemory, ConstantsAndThePreparationAreOnTheDevice) {
  const Numbers numbers{10, 20, 30};
  const auto bytes = std::as_bytes(std::span(numbers));
  Program preparation = chain(1);
  preparation.signature.sizes[0].min = preparation.signature.sizes[0].max = 3;
  preparation.signature.outputs = {
      {.name = "prepared", .dtype = DType::U8, .shape = {12}, .strides = {1}}};
  preparation.constants = {share(std::vector<std::byte>(bytes.begin(), bytes.end()))};
  preparation.launches[0].buffers[0] = {BufferRef::Kind::Constant};
  Program program = chain(1);
  program.frozen_inputs = {0};
  program.preparation = std::make_shared<Program>(preparation);
  program.launches[0].buffers[0] = {BufferRef::Kind::Prepared};

  const Tensor x = put({0, 0, 0});
  const std::vector<Tensor> y =
      Executable(program, gpu(), {{x.ref()}}).run_and_allocate({{x.ref()}});
  EXPECT_THAT(get(y.at(0)), ElementsAre(12, 22, 32));
}

}  // namespace
}  // namespace frit::impl::testing
