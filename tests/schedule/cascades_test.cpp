#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <string>
#include <tuple>

#include "device/cpu/cpu_device.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/graphs.hpp"
#include "helpers/random.hpp"
#include "runtime/executable.hpp"

namespace frit::impl::testing {
namespace {

Target two_cores() {
  Target target = host_target();
  target.tuning.cores = 2;
  target.tuning.l2_bytes = 1 << 20;
  return target;
}

int64_t rolling_buffers(const Program& program) {
  return std::ranges::count_if(program.launches, &Launch::feeds_next);
}

int64_t rolling_buffers(std::string_view statements) {
  return rolling_buffers(compile(graph_of(statements), {.target = two_cores()}));
}

/// Its members arrive one after another, and the last comes first. So that one starts in the middle
/// of the stripes, and then goes back to those of the others.
class LatecomersPool final : public ThreadPool, private Team {
 public:
  explicit LatecomersPool(int threads) : threads_(threads) {}

  [[nodiscard]] int thread_count() const override { return threads_; }
  void with_team(const std::function<void(Team&)>& run) const override {
    LatecomersPool team(threads_);
    run(team);
  }

 private:
  void share(int members, const Job& job) override {
    for (int member = members; member-- > 0;) job(member);
  }

  int threads_;
};

/// For inputs of f32 with static shapes.
std::vector<Tensor> random_inputs(const Executable& executable) {
  std::vector<Tensor> inputs;
  Random random(1);
  for (const TensorSpec& spec : executable.program().signature.inputs) {
    const TensorRef input = inputs.emplace_back(executable.allocate(spec, {})).ref();
    for (float& value : std::span(static_cast<float*>(input.data), byte_range(input).end / 4)) {
      value = static_cast<float>(random.between(-99, 99)) / 77;
    }
  }
  return inputs;
}

std::vector<TensorRef> refs_of(const std::vector<Tensor>& tensors) {
  std::vector<TensorRef> refs;
  for (const Tensor& tensor : tensors) refs.push_back(tensor.ref());
  return refs;
}

constexpr std::string_view kInvertedResidual = R"(
  input x: f32[1, 16, 96, 96]
  input expand: f32[96, 16, 1, 1]
  input depthwise: f32[96, 1, 3, 3]
  input project: f32[16, 96, 1, 1]
  wide = relu(conv(x, expand))
  filtered = relu(conv(wide, depthwise, before=1, groups=96))
  output y = permute(conv(filtered, project), axes=[0, 2, 3, 1])
)";

TEST(Cascades, KeepTheWideTensorsOfAnInvertedResidualOutOfMemory) {
  const Program program = compile(graph_of(kInvertedResidual), {.target = two_cores()});
  EXPECT_EQ(program.launches.size(), 3);
  EXPECT_EQ(rolling_buffers(program), 2);
  const LatecomersPool pool(2);
  constexpr int64_t kWideBytes = int64_t{4} * 96 * 96 * 96;
  EXPECT_LT(Executable(program, cpu_device()).workspace_size({}, {.pool = &pool}), kWideBytes);
}

TEST(Cascades, GiveTheSameBitsOnAnyNumberOfThreadsAndTimeEachKernel) {
  const Executable executable(compile(graph_of(kInvertedResidual), {.target = two_cores()}),
                              cpu_device());
  const std::vector<Tensor> inputs = random_inputs(executable);
  const auto result_on = [&](int threads) {
    const LatecomersPool pool(threads);
    std::vector<KernelTime> times(3);
    const std::vector<Tensor> outputs =
        executable.run_and_allocate(refs_of(inputs), {}, {.pool = &pool, .times = times});
    for (const KernelTime& time : times) EXPECT_GT(time.duration, 0);
    const auto* bytes = static_cast<const std::byte*>(outputs.front().ref().data);
    return std::vector(bytes, bytes + byte_range(outputs.front().ref()).end);
  };
  const std::vector<std::byte> unstriped = result_on(500);
  for (const int threads : {1, 2, 3, 5}) EXPECT_TRUE(result_on(threads) == unstriped) << threads;
}

TEST(Cascades, JoinTheProductsOfAnMlpOnlyIfItsWeightsFitTheCache) {
  const auto mlp = [](int tokens, int width) {
    return fmt::format(R"(
      input x: f32[{0}, {1}]
      input up: f32[{1}, {2}]
      input down: f32[{2}, {1}]
      output y = matmul(relu(matmul(x, up)), down))",
                       tokens, width, 4 * width);
  };
  EXPECT_EQ(rolling_buffers(mlp(20'000, 64)), 1);
  EXPECT_EQ(rolling_buffers(mlp(200, 64)), 0);
  EXPECT_EQ(rolling_buffers(mlp(20'000, 512)), 0);
}

TEST(Cascades, LeaveOutATensorThatIsNeededElsewhereOrReadBackwards) {
  const std::string start = R"(
    input x: f32[20000, 64]
    input up: f32[64, 256]
    input down: f32[256, 64]
    hidden = relu(matmul(x, up))
  )";
  EXPECT_EQ(rolling_buffers(start + "output y = matmul(hidden, down)\noutput z = neg(hidden)"), 0);
  EXPECT_EQ(rolling_buffers(start + "output y = matmul(flip(hidden, axes=[0]), down)"), 0);
}

TEST(Cascades, StayInsideTheWorkspaceWhenTheDepthIsEmpty) {
  const Graph graph = graph_of(R"(
    size n hint=512
    size k hint=16
    input x: f32[n, k, 1024]
    input w: f32[k, 32]
    output y = einsum(softmax(x, axis=1), w, equation="nkc,kj->ncj"))");
  const CompileOptions options{.target = two_cores()};
  EXPECT_EQ(rolling_buffers(compile(graph, options)), 1);
  EXPECT_EQ(checked_kernel_count(graph, {{.sizes = {{"n", 9}, {"k", 0}}}}, {options}), 2);
}

TEST(Cascades, ReportAnOffsetThatOverflowsOnAnyThread) {
  const Executable executable(compile(graph_of(R"(
    size s min=1 hint=1
    input x: f32[8, 64, 256, 32]
    input up: f32[32, 128]
    input down: f32[128, 32]
    output y = matmul(slice(relu(matmul(x, up)), axis=1, step=s), down))"),
                                      {.target = two_cores()}),
                              cpu_device());
  const std::vector<Tensor> inputs = random_inputs(executable);
  const std::array<NamedSize, 1> step{{{"s", int64_t{1} << 50}}};
  EXPECT_THAT([&] { std::ignore = executable.run_and_allocate(refs_of(inputs), step); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("overflows 64 bits")));
}

/// A few convolutions and pools on integers, so that all sums are exact.
std::string random_network(Random& random) {
  const bool is_image = !random.one_in(3);
  const auto with_width = [&](auto height, auto width) {
    return is_image ? fmt::format("{}, {}", height, width) : fmt::format("{}", height);
  };
  int64_t channels = random.between(2, 9);
  std::string text = fmt::format(
      "size n hint=2\nsize h min=60 hint=70\ninput x: i8[{}, {}, {}]\nv0 = cast(x, dtype=f32)\n",
      random.one_of<std::string>({"1", "2", "n"}), channels,
      with_width(random.one_of<std::string>({"61", "96", "h"}), random.between(9, 20)));
  const int64_t layers = random.between(2, 4);
  for (int64_t layer = 0; layer < layers; ++layer) {
    const int64_t taps = random.one_of({1, 1, 2, 3, 5});
    const std::string window =
        fmt::format("stride={}, before={}, after={}", layer == 1 ? random.between(1, 3) : 1,
                    taps / 2, random.between((taps - 1) / 2, taps / 2));
    if (layer > 0 && random.one_in(5)) {
      text += fmt::format("v{} = max_pool(v{}, size=[{}], {})\n", layer + 1, layer,
                          with_width(taps, taps), window);
      continue;
    }
    const bool is_depthwise = layer > 0 && random.one_in(2);
    const int64_t outputs = is_depthwise ? channels : random.one_of({5, 16, 24, 35});
    text += fmt::format("input w{}: i8[{}, {}, {}]\n", layer, outputs, is_depthwise ? 1 : channels,
                        with_width(taps, taps));
    text += fmt::format("v{} = rem(conv(v{}, cast(w{}, dtype=f32), groups={}, {}), 7.0)\n",
                        layer + 1, layer, layer, is_depthwise ? channels : 1, window);
    channels = outputs;
  }
  return text + fmt::format("output y = neg(v{})", layers);
}

TEST(Cascades, AgreeWithTheReferenceOnRandomNetworks) {
  constexpr int kNetworks = 12;
  int64_t rolling = 0;
  for (int seed = 0; seed < kNetworks; ++seed) {
    Random random(seed);
    const std::string statements = random_network(random);
    SCOPED_TRACE(statements);
    const Graph graph = graph_of(statements);
    CompileOptions options{.target = random.pick(targets_of_each_width())};
    options.target.tuning = cascading_eagerly(options.target.tuning);
    checked_kernel_count(
        graph,
        {{.sizes = {{"n", random.below(4)}, {"h", random.between(60, 90)}}, .integers_below = 3}},
        {options});
    rolling += rolling_buffers(compile(graph, options));
  }
  EXPECT_GT(rolling, kNetworks);
}

}  // namespace
}  // namespace frit::impl::testing
