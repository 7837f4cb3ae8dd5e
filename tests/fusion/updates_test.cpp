// An update in place that changes a small part of its input costs only that part.
#include <gmock/gmock.h>

#include "compiler/pipeline.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"
#include "helpers/random.hpp"
#include "support/format.hpp"

namespace frit::impl::testing {
namespace {

constexpr std::string_view kCacheInputs = R"(
    size start hint=7
    size count hint=2
    input cache: f32[3, 4, 64, 8]
    input row: f32[8]
    input at: i64[1]
)";
constexpr double kCacheBytes = 3 * 4 * 64 * 8 * 4;

Graph cache_graph(std::string_view statements) {
  return graph_of(fmt::format("{}{}\noutput updated = new reuses=cache", kCacheInputs, statements));
}

void expect_small_update(std::string_view statements, int kernels) {
  const Graph graph = cache_graph(statements);
  std::vector<Trial> trials;
  for (const auto& [start, count] : {std::pair{0, 1}, {7, 5}, {60, 9}, {64, 1}, {80, 2}, {3, 0}}) {
    trials.push_back({.sizes = {{"start", start}, {"count", count}}});
  }
  EXPECT_EQ(checked_kernel_count(graph, trials), kernels) << statements;
  double bytes = 0;
  for (const Explanation::Kernel& kernel : explain(graph, {}).kernels) bytes += kernel.bytes;
  EXPECT_LT(bytes, kCacheBytes / 8) << statements;
}

TEST(Updates, ASliceCostsItsRows) {
  expect_small_update("new = set_slice(cache, row, axis=2, start=start, stop=start + count)", 1);
  expect_small_update("new = set_slice(cache, row, axis=2, stop=2)", 1);
  expect_small_update("new = set_pick(cache, row, axis=2, index=-1)", 1);
}

TEST(Updates, SoDoesOneInsideAView) {
  expect_small_update(R"(
    layer = set_index(pick(cache, axis=0, index=1), row, at, axes=[1])
    new = set_pick(cache, layer, axis=0, index=1))",
                      1);
  expect_small_update(R"(
    heads = slice(cache, axis=1, stop=3)
    rows = set_slice(heads, row, axis=2, start=start, stop=start + count)
    new = set_slice(cache, rows, axis=1, stop=3))",
                      1);
}

TEST(Updates, SoDoSeveralThatReadEachOther) {
  expect_small_update(R"(
    first = set_pick(cache, row, axis=2, index=5)
    new = set_pick(first, neg(pick(first, axis=2, index=5)), axis=2, index=6))",
                      3);
}

TEST(Updates, AnIndexIsCheckedAgainstItsViewAndNotTheWhole) {
  const Graph graph = cache_graph(R"(
    rows = set_index(slice(cache, axis=2, stop=2), row, at, axes=[2])
    new = set_slice(cache, rows, axis=2, stop=2))");
  const auto write_at = [&](double at) {
    return checked_kernel_count(graph, {{.inputs = {{"at", tensor_of(DType::I64, {1}, {at})}}}});
  };
  write_at(1);
  EXPECT_THAT(error_message([&] { write_at(2); }), ::testing::HasSubstr("out of range"));
}

TEST(Updates, MayNestToAnyDepth) {
  const auto nested = [](int depth) {
    std::string text = fmt::format("input a0: f32[{}]\ninput v: f32[]\n", 10 * depth);
    for (int level = 0; level < depth; ++level) {
      text += fmt::format("a{} = slice(a{}, axis=0, start=1)\n", level + 1, level);
    }
    text += fmt::format("b{0} = set_pick(a{0}, v, axis=0, index=0)\n", depth);
    for (int level = depth; level > 0; --level) {
      text += fmt::format("b{0} = set_slice(a{0}, b{1}, axis=0, start=1)\n", level - 1, level);
    }
    return graph_of(text + "output y = b0 reuses=a0");
  };
  checked_kernel_count(nested(40), {Trial{}}, {CompileOptions{}});
  EXPECT_EQ(prepare(nested(20'000), {}).outputs().size(), 1);
}

/// Writes statements that change parts of tensors through random views.
class RandomWrites {
 public:
  explicit RandomWrites(uint64_t seed) : random_(seed) {}

  std::string statements() {
    const std::vector<int64_t> shape{3, 6, 9, 5};
    text_ = "input x: i32[3, 6, 9, 5]\ninput at: i64[2]\ninput k: i32[]\n";
    std::string value = "x";
    for (int64_t writes = random_.between(1, 3); writes > 0; --writes) {
      value = written(value, shape, random_.between(1, 3));
      if (random_.one_in(4)) text_ += fmt::format("output {}\n", define("amax({})", value));
    }
    if (random_.one_in(6)) text_ += fmt::format("output {}\n", define("sub({}, x)", value));
    return text_ + fmt::format("output y = {} reuses=x\n", value);
  }

 private:
  template <class... Args>
  std::string define(fmt::format_string<Args...> call, Args&&... args) {
    const std::string name = fmt::format("v{}", count_++);
    text_ += fmt::format("{} = {}\n", name, fmt::format(call, std::forward<Args>(args)...));
    return name;
  }

  /// `base`, changed in a part that lies `depth` views further in.
  std::string written(const std::string& base, std::vector<int64_t> shape, int64_t depth) {
    if (depth == 0) return random_.one_in(2) ? define("add({}, k)", base) : "k";
    const int64_t axis = random_.below(std::ssize(shape));
    if (shape[axis] >= 3 && random_.one_in(4)) {
      return define("set_index({}, k, at, axes=[{}], combine=add)", base, axis);
    }
    if (shape.size() > 1 && random_.one_in(3)) {
      const int64_t index = random_.below(shape[axis]);
      shape.erase(shape.begin() + axis);
      const std::string place = fmt::format("axis={}, index={}", axis, index);
      const std::string part = written(define("pick({}, {})", base, place), shape, depth - 1);
      return define("set_pick({}, {}, {})", base, part, place);
    }
    const int64_t length = random_.between(1, shape[axis]);
    const auto place = [&, room = shape[axis] - length] {
      const int64_t start = random_.between(0, room);
      return fmt::format("axis={}, start={}, stop={}", axis, start, start + length);
    };
    // Sometimes the part comes from elsewhere, or is turned round, and is then no patch.
    const std::string to = place();
    std::string old = define("slice({}, {})", base, random_.one_in(6) ? place() : to);
    const bool flips = random_.one_in(5);
    if (flips) old = define("flip({}, axes=[{}])", old, axis);
    shape[axis] = length;
    std::string part = written(old, shape, depth - 1);
    if (flips && part != "k" && random_.one_in(2)) part = define("flip({}, axes=[{}])", part, axis);
    return define("set_slice({}, {}, {})", base, part, to);
  }

  Random random_;
  std::string text_;
  int count_ = 0;
};

TEST(Updates, RandomWritesThroughViewsAgreeWithTheReference) {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    const std::string statements = RandomWrites(seed).statements();
    SCOPED_TRACE(statements);
    checked_kernel_count(graph_of(statements), {Trial{}}, {CompileOptions{}});
  }
}

}  // namespace
}  // namespace frit::impl::testing
