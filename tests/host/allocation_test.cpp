// Each allocation of a call fails in its turn. The call must say so, and work when it is repeated.
#include <atomic>
#include <functional>
#include <new>

#include "api/onnx_bytes.hpp"
#include "host/process.hpp"

namespace frit::host {
namespace {

/// The allocation that finds this at 0 fails.
std::atomic<int64_t> allocations_before_failure = -1;

}  // namespace
}  // namespace frit::host

void* operator new(size_t bytes) {
  std::atomic<int64_t>& left = frit::host::allocations_before_failure;
  const bool fails = left >= 0 && left.fetch_sub(1) == 0;
  void* memory = fails ? nullptr : std::malloc(std::max<size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(std::max<size_t>(bytes, 1));
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace frit::host {
namespace {

/// Performs `action` until its `skipped` first allocations are all that it needs, with `step` more
/// each time. Gives how many times it failed.
int64_t until_it_works(const std::function<void()>& action, int64_t step = 1) {
  for (int64_t skipped = 0, failures = 0;; skipped += step) {
    allocations_before_failure = skipped;
    try {
      action();
      if (allocations_before_failure.exchange(-1) >= 0) return failures;
    } catch (const error& failure) {
      allocations_before_failure = -1;
      EXPECT_EQ(failure.status, frit_out_of_memory) << skipped << ": " << failure.what();
      ++failures;
    } catch (const std::bad_alloc&) {  // In the C++ API itself.
      allocations_before_failure = -1;
    }
  }
}

constexpr const char* kTwoKernels = R"(frit 1
  size n
  input x: f32[n, 8]
  w = cast(reshape(arange(stop=64), shape=[8, 8]), dtype=f32)
  output y = sum(matmul(pick(x, axis=0, index=2), w))
  output z = cumsum(x, axis=0))";

using FailingAllocation = WithCache;

TEST_F(FailingAllocation, LeavesAGraphThatCanBeFinished) {
  const auto build = [](const std::function<void(const std::function<void()>&)>& perform) {
    graph result;
    std::vector<value> values;
    values.reserve(4);
    const dim n = result.symbol("n");
    const std::vector<dim> shape{n, 4};
    perform([&] { values.push_back(result.input("the_first_input", dtype::f32, shape)); });
    perform([&] {
      values.push_back(result.apply("pick", {values[0]}, {{"axis", 0}, {"index", 5}})[0]);
    });
    perform([&] { values.push_back(exp(values[1])); });
    perform([&] { result.output("the_first_output", values[2]); });
    return result.print();
  };
  const std::string expected = build([](const auto& step) { step(); });
  ASSERT_THAT(expected, ::testing::HasSubstr("require n - 6 >= 0"));
  EXPECT_EQ(build([](const auto& step) { EXPECT_GT(until_it_works(step), 0); }), expected);
}

TEST_F(FailingAllocation, WhileReadingAndPrinting) {
  std::string text;
  EXPECT_GT(until_it_works([&] { text = graph::parse(kTwoKernels).print(); }), 100);
  EXPECT_EQ(text, graph::parse(kTwoKernels).print());
}

// The disk cache has the machine code, since LLVM is kept from failing in another way.
TEST_F(FailingAllocation, WhileCompiling) {
  const engine cpu("cpu");
  const graph source = graph::parse(kTwoKernels);
  executable compiled(cpu, source);
  std::string listed;
  EXPECT_GT(until_it_works([&] { compiled = executable(cpu, source); }, 7), 100);
  EXPECT_GT(until_it_works([&] { listed = emit(source, listing::kernel); }, 29), 100);
  EXPECT_EQ(listed, emit(source, listing::kernel));
  const auto [inputs, sizes] = compiled.make_inputs(1, {}, {{"n", 9}});
  EXPECT_THAT(compiled.check(source, inputs),
              ::testing::Each(::testing::Field(&comparison::mismatches, 0)));
}

TEST_F(FailingAllocation, WhileExplaining) {
  const graph source = graph::parse(kTwoKernels);
  const std::string expected = explain(source);
  std::string text;
  const auto explain_again = [&] {
    text = explain(source);
    if (text != expected) FAIL() << text;
  };
  EXPECT_GT(until_it_works(explain_again, 5), 100);
}

TEST_F(FailingAllocation, WhileSavingAndLoadingArchitectures) {
  const std::vector<architecture> rows{architecture("avx2"), architecture("sm_90")};
  const architecture_database database = architecture_database::of(rows);
  for (const char* name : {"rows.json", "rows.msgpack", "rows.yaml"}) {
    const std::string path = folder / name;
    const auto save_and_load = [&] {
      database.save(path);
      if (architecture_database::load(path).targets() != rows) FAIL() << name;
    };
    EXPECT_GT(until_it_works(save_and_load), 100);
  }
}

TEST_F(FailingAllocation, WhileImportingOnnx) {
  const std::string bytes = onnx_bytes("Mul");
  const std::string expected = onnx_model::parse(bytes).to_graph().print();
  const auto import = [&] {
    if (onnx_model::parse(bytes).to_graph().print() != expected) FAIL();
  };
  EXPECT_GT(until_it_works(import), 50);
}

TEST_F(FailingAllocation, WhileLoadingAndRunning) {
  const engine cpu("cpu");
  const std::string path = folder / "saved.fritx";
  save_executable(scaled_softmax(3), path);
  executable loaded;
  EXPECT_GT(until_it_works([&] { loaded = load_executable(cpu, path); }), 100);
  for (const auto order : {stream::flags::in_order, stream::flags::out_of_order}) {
    const stream queue(cpu, order | stream::flags::profiling);
    bool is_right = false;
    EXPECT_GT(until_it_works([&] { is_right = runs_right(loaded, queue, 3, 200); }), 0);
    EXPECT_TRUE(is_right);
  }
}

}  // namespace
}  // namespace frit::host
