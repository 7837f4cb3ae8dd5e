#include <unistd.h>

#include <filesystem>

#include "on_engine.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;

class Saved : public OnEngine {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  /// y = x * w, for a row x of 2 and w of 2 by 3.
  void add_product() {
    const value x = g.input("x", dtype::f32, {g.symbol("n"), 2});
    g.output("y", matmul(x, g.input("w", dtype::f32, {2, 3})));
  }

  std::string path = ::testing::TempDir() + "frit-" + std::to_string(getpid()) + ".fritx";
  graph g;
};

TEST_F(Saved, FrozenInputsBecomeConstants) {
  add_product();
  std::vector<float> columns{1, 4, 2, 5, 3, 6};
  const tensor weights = tensor::wrap(host, columns.data(), {2, 3}, {1, 2});
  save_executable(g, path, {.frozen = {{"w", weights}}});
  std::ranges::fill(columns, 0);

  const executable loaded = load_executable(device, path);
  std::filesystem::remove(path);
  ASSERT_EQ(loaded.inputs().size(), 1);
  EXPECT_EQ(loaded.kernel_count(), 1);
  EXPECT_THAT(elements<float>(loaded.run(queue, {put<float>({1, 0, 1, 10}, {2, 2})})[0]),
              ElementsAre(1, 2, 3, 41, 52, 63));
}

TEST_F(Saved, AFrozenTensorMustFitItsInput) {
  add_product();
  const tensor weights(host, dtype::f32, {3, 2});
  EXPECT_THAT([&] { save_executable(g, path, {.frozen = {{"w", weights}}}); },
              fails_with(frit_invalid_shape, "input 'w' is f32[2, 3]"));
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(Saved, UpdatesScalarsAndChecksSurvive) {
  save_executable(graph::parse(R"(frit 1
      size n min=2
      scalar a: f32
      input y: f32[n]
      input ids: i64[1]
      output sum = add(y, a) reuses=y
      output picked = index(y, ids))"),
                  path);
  const executable loaded = load_executable(device, path);
  float a = 10;
  const tensor scalar = tensor::wrap(host, &a, {});
  const tensor y = put<float>({1, 2, 3});
  EXPECT_THAT(elements<float>(loaded.run(queue, {scalar, y, put<int64_t>({2})})[1]),
              ElementsAre(3));
  EXPECT_THAT(elements<float>(y), ElementsAre(11, 12, 13));
  const auto run = [&](const tensor& values, int64_t id) {
    loaded.run(queue, {scalar, values, put<int64_t>({id})});
    queue.wait();
  };
  EXPECT_THAT([&] { run(y, 3); }, fails_with(frit_invalid_arguments, "picked"));
  EXPECT_THAT([&] { run(put<float>({1}), 0); }, fails_with(frit_invalid_shape, "at least 2"));
}

TEST_F(Saved, TheGraphAndTheOptionsComeBack) {
  g.output("y", exp(sum(g.input("x", dtype::f32, {9}) * 3)));
  save_executable(g, path,
                  {.target = "gfx942",
                   .fusion = false,
                   .fpmath = fpmath_mode::tf32,
                   .accumulation = accumulation_mode::relaxed});
  const auto [source, options] = load_saved_graph(path);
  EXPECT_EQ(source.print(), g.print());
  EXPECT_EQ(options.target, "gfx942");
  EXPECT_FALSE(options.fusion);
  EXPECT_EQ(options.fpmath, fpmath_mode::tf32);
  EXPECT_EQ(options.accumulation, accumulation_mode::relaxed);
  EXPECT_EQ(load_executable(host, path).kernel_count(), 3);  // Compiled again, without fusion.
}

}  // namespace
}  // namespace frit
