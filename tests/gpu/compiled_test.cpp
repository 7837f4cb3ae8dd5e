// Compiled graphs through the whole of the host code. The stand-in driver loads the real code, and
// has the simulator perform the same kernel on the arguments that it was launched with.
#include <algorithm>

#include "compiler/compile.hpp"
#include "device/sim/sim_device.hpp"
#include "gpu/driven.hpp"
#include "helpers/graphs.hpp"
#include "runtime/state.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::ElementsAre;

class CompiledGraphs : public Driven {
 protected:
  Shared compile_and_load(std::string_view statements,
                          std::map<std::string, std::string> ties = {}) {
    CompileOptions options{.target = gpu().target(), .ties = std::move(ties)};
    const Program real = compile(graph_of(statements), options);
    options.target.gpu->is_simulated = true;
    const Program simulated = compile(graph_of(statements), options);

    machine().setup.compile = [&](const void* code) {
      const auto is_it = [&](const KernelCode& known) {
        return std::mismatch(known.begin(), known.end(), static_cast<const std::byte*>(code))
                   .first == known.end();
      };
      const int kernel = std::ranges::find_if(real.kernels, is_it) - real.kernels.begin();
      return simulating(simulated, *std::ranges::find(simulated.launches, kernel, &Launch::kernel));
    };
    return load(real);
  }

 private:
  static stand_in::Kernel simulating(const Program& program, const Launch& launch) {
    const std::shared_ptr<LoadedKernel> kernel =
        sim_device(program.target).load(program.kernels[launch.kernel]);
    std::vector<bool> is_scalar;
    for (const BufferRef& buffer : launch.buffers) {
      const bool is_input = buffer.kind == BufferRef::Kind::Input;
      is_scalar.push_back(is_input && program.signature.inputs[buffer.position].is_scalar);
    }
    return {.argument_count = static_cast<int>(1 + is_scalar.size() + launch.arguments.size()),
            .body = [=](const stand_in::Launch& given) { simulate(*kernel, is_scalar, given); }};
  }

  static void simulate(const LoadedKernel& kernel, const std::vector<bool>& is_scalar,
                       const stand_in::Launch& given) {
    std::vector<void*> buffers;
    std::vector<std::span<std::byte>> extents;
    auto argument = given.arguments.begin() + 1;
    for (const bool is_value : is_scalar) {
      const auto reach = is_value ? stand_in::Machine::Reach{std::bit_cast<std::byte*>(*argument)}
                                  : machine().reach(*argument, 0);
      buffers.push_back(reach.data);
      extents.push_back(reach.allocation);
      ++argument;
    }
    const std::vector<int64_t> numbers(argument, given.arguments.end());
    const Fault fault = kernel.launch({.buffers = buffers,
                                       .tasks = given.blocks,
                                       .arguments = numbers,
                                       .threads = static_cast<int>(given.threads),
                                       .shared_bytes = given.shared_bytes,
                                       .extents = extents});
    if (fault.check == 0) return;
    std::memcpy(machine().reach(given.arguments[0], sizeof(fault)).data, &fault, sizeof(fault));
  }
};
FRIT_FOR_EACH_VENDOR(CompiledGraphs);

TEST_P(CompiledGraphs, KeepStateOnTheDevice) {
  const Shared program = compile_and_load(R"(
    size past
    input ids: i32[2]
    input seen: i32[2, past]
    input totals: i32[2]
    table: i32[3] = prim.constant(values=[1, 10, 100])
    found = index(table, ids)
    output all = concat(seen, reshape(found, shape=[2, 1]), axis=1)
    output next = add(totals, found))",
                                          {{"all", "seen"}, {"next", "totals"}});
  Stream stream = new_stream();
  State state(program, {});
  const auto run = [&](const Numbers& ids) {
    state.submit(stream, [&](auto /*inputs*/) -> const auto& { return program; },
                 {.inputs = {{put(ids)}}});
  };
  Numbers expected(40, 1);
  std::fill_n(expected.begin(), 20, 100);
  for (int step = 0; step < 20; ++step) run({2, 0});
  Numbers seen(40);
  stream.copy(state.read("seen", stream),
              Tensor(TensorRef{seen.data(), DType::I32, {{2, 20}}, {{20, 1}}}));
  EXPECT_EQ(seen, expected);

  run({1, 9});  // It fails in the background.
  EXPECT_THAT([&] { run({0, 0}); }, fails_with(Status::InvalidArguments, "has lost 'seen'"));
  EXPECT_THAT([&] { stream.wait(); }, fails_with(Status::InvalidArguments, "index 9"));
  EXPECT_THAT(get(state.read("totals", stream)), ElementsAre(2000, 20));
}

TEST_P(CompiledGraphs, TakeScalarsSizesAndConstantsAndReportFaults) {
  const Shared program = compile_and_load(R"(
    size n
    input ids: i32[n]
    scalar alpha: i32
    table: i32[4] = prim.constant(values=[1, 10, 100, 1000])
    found = mul(index(table, ids), alpha)
    counts: i32[4] = prim.constant(values=[5, 6, 7, 8])
    output y = set_index(counts, found, ids, combine=add))");
  ASSERT_GE(program->program().launches.size(), 2);

  int32_t alpha = -3;
  Stream stream = new_stream();
  const Tensor y = row(gpu(), 4);
  const auto run = [&](const Numbers& ids) {
    const Tensor given = put(ids);
    stream.submit({.executable = program,
                   .inputs = {{given.ref(), {&alpha, DType::I32}}},
                   .outputs = {{y.ref()}}});
    alpha = 0;
    stream.wait();
  };
  run({3, 0, 3, 1, 3});
  EXPECT_THAT(get(y), ElementsAre(2, -24, 7, -8992));
  EXPECT_THAT([&] { run({1, 9}); },
              fails_with(Status::InvalidArguments, "index 9 is out of range"));
}

constexpr std::string_view kChasePointers = R"(
  size n
  input next: i32[n]
  start = i32(0)
  starts = lt(start, 1)
  body = loop()
    goes_on = carry(body, starts)
    at = carry(body, start)
    following = index(next, at)
  ended, last, path = end_loop(body, ne(following, 0), following, following, conditional=true)
  output path)";

TEST_P(CompiledGraphs, ReadTheirConditionsAndAllocateLateOutputs) {
  const Shared program = compile_and_load(kChasePointers);
  Stream stream = new_stream({.profiling = true});
  const auto run = [&](const Numbers& next) {
    const Tensor given = put(next);
    std::vector<std::optional<Tensor>> late{
        Executable::empty_output(program->program().signature.outputs[0])};
    const Tensor placeholder = *late[0];
    stream.submit({.executable = program,
                   .inputs = {{given.ref()}},
                   .outputs = {{placeholder.ref()}},
                   .late_outputs = late});
    stream.wait();
    return get(late[0].value());
  };
  EXPECT_THAT(run({3, 0, 4, 2, 1}), ElementsAre(3, 2, 4, 1, 0));
  EXPECT_EQ(stream.kernel_times().size(), program->program().launches.size());

  // The fault ends the loop, which would else go on with what the kernel has left.
  EXPECT_THAT([&] { run({1, 7}); },
              fails_with(Status::InvalidArguments, "index 7 is out of range"));
  EXPECT_THAT(run({0}), ElementsAre(0));
}

TEST_P(CompiledGraphs, QueueACountedLoopWithoutWaitingAndReportItsFault) {
  const Shared program = compile_and_load(R"(
    size n
    input next: i32[n]
    body = loop(count=5)
      at = carry(body, next)
    output y = end_loop(body, index(next, at)))");
  Stream stream = new_stream({.profiling = true});
  const std::array rows{put({1, 2, 3, 0}), put({1, 2, 3, 4}), row(gpu(), 4)};
  const auto waits = [] { return calls("cuStreamSynchronize", "hipStreamSynchronize"); };
  const int waits_before = waits();
  ASSERT_GT(waits_before, 0);
  submit(stream, program, rows[0], rows[2]);
  EXPECT_EQ(waits(), waits_before);
  stream.wait();
  EXPECT_THAT(get(rows[2]), ElementsAre(2, 3, 0, 1));
  const std::vector<const KernelTime*> times = stream.kernel_times();
  ASSERT_EQ(times.size(), 3);
  EXPECT_GT(times[1]->duration, 2 * times[0]->duration);  // The stand-in's clock counts steps.

  submit(stream, program, rows[1], rows[2]);
  EXPECT_THAT([&] { stream.wait(); }, fails_with(Status::InvalidArguments, "index 4"));
}

TEST_P(CompiledGraphs, AreReplayedOnlyWithTheSameScalarsAndNeverWithFreshDraws) {
  const auto results = [&](std::string_view addend, const Numbers& alphas) {
    const Shared program = compile_and_load(fmt::format(R"(
      input x: i32[1]
      scalar alpha: i32
      start = add(x, {})
      body = loop(count=2)
        h = carry(body, start)
      output y = end_loop(body, add(h, h)))",
                                                        addend));
    const std::array rows{put({1}), put({0})};
    Stream stream = new_stream({.replaying = true});
    Numbers seen;
    for (int32_t alpha : alphas) {
      stream.submit({.executable = program,
                     .inputs = {{rows[0].ref(), {&alpha, DType::I32}}},
                     .outputs = {{rows[1].ref()}}});
      stream.wait();
      seen.push_back(get(rows[1])[0]);
    }
    return seen;
  };
  EXPECT_THAT(results("alpha", {1, 1, 2, 1}), ElementsAre(8, 8, 12, 8));
  EXPECT_THAT(results("cast(draw(), dtype=i32)", {0, 0, 0, 0}), ElementsAre(4, 8, 12, 16));
  EXPECT_EQ(calls("cuGraphLaunch", "hipGraphLaunch"), 2);
}

TEST_P(CompiledGraphs, AreCapturedUnlessTheHostDecidesOnData) {
  const auto captured = [&](std::string_view statements) {
    const Shared program = compile_and_load(fmt::format("input x: i32[1]\n{}", statements));
    const std::array rows{put({3}), put({0})};
    Stream owner = new_stream();
    Stream wrapped = new_stream({.native = owner.native()});
    machine().begin_capture(owner.native());
    try {
      submit(wrapped, program, rows[0], rows[1]);
    } catch (const Error&) {
      std::ignore = machine().end_capture(owner.native());
      throw;
    }
    machine().end_capture(owner.native())();
    return get(rows[1]);
  };
  EXPECT_THAT(
      captured("body = loop(count=3)\nh = carry(body, x)\noutput y = end_loop(body, add(h, h))"),
      ElementsAre(24));
  EXPECT_THAT([&] { captured("output y = add(x, cast(measure(x, name=m), dtype=i32))"); },
              fails_with(Status::InvalidArguments, "depend on data"));
  EXPECT_THAT([&] { captured("output y = add(x, cast(draw(), dtype=i32))"); },
              fails_with(Status::InvalidArguments, "each replay would repeat them"));
}

}  // namespace
}  // namespace frit::impl::testing
