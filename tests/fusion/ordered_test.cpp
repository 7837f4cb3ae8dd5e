// Scans and sorts. Their rows are long enough for every level of each lowering.
#include <gmock/gmock.h>

#include <cmath>

#include "helpers/check_graph.hpp"
#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"
#include "reference/evaluate.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<Trial> rows_of_length(std::initializer_list<int64_t> lengths) {
  std::vector<Trial> trials;
  for (const int64_t length : lengths) {
    trials.push_back({.sizes = {{"n", length}}, .integers_below = 1000});
  }
  return trials;
}

/// The second output of `call` on `x`, by the reference and by the kernels.
std::vector<double> positions_of(std::string_view call, DType type, const std::vector<double>& x) {
  const Graph graph = graph_of(
      fmt::format("input x: {}[{}]\nvalues, positions = {}\noutput values\noutput positions", type,
                  x.size(), call));
  const reference::HostTensor input = tensor_of(type, {std::ssize(x)}, x);
  checked_kernel_count(graph, {{.inputs = {{"x", input}}}});
  return values_of(reference::evaluate(graph, {}, {&input, 1}).back());
}

TEST(Ordered, ScansAlongEitherAxisWithThePrologueFused) {
  for (const int axis : {0, 1}) {
    EXPECT_EQ(checked_kernel_count(fmt::format(R"(
      size n hint=5000
      input x: f32[{}]
      output y = cumsum(exp(x), axis={}))",
                                               axis == 0 ? "n, 19" : "3, n", axis),
                                   rows_of_length({0, 1, 9, 4500})),
              tested_device().target().gpu && axis == 0 ? 3 : 1);  // A GPU splits the columns.
  }
}

TEST(Ordered, ScansInPlaceAndInAWiderType) {
  EXPECT_EQ(
      checked_kernel_count("input x: bf16[2, 3000]\noutput y = cumsum(abs(x), axis=1) reuses=x"),
      1);
  EXPECT_EQ(checked_kernel_count("input x: i64[70, 40]\noutput y = cumprod(add(x, 1), axis=0)"), 1);
  EXPECT_EQ(checked_kernel_count("input x: f64[5, 700]\noutput y = cummax(x, axis=1)"), 1);
}

TEST(Ordered, MapsFuseAfterAScanOrASort) {
  for (const std::string_view result : {
           "output y = div(cumsum(x, axis=1), add(abs(x), 1))",
           "total = cumsum(abs(x), axis=0)\noutput y = total\noutput z = lt(total, 3)",
           "output y = add(cumsum(abs(x), axis=1), x) reuses=x",
           "values, positions = sort(x)\noutput y = exp(values)\noutput positions",
       }) {
    const Trial trial{.tolerances = {{"y", {.relative = 1e-5, .absolute = 1e-5}}}};
    EXPECT_EQ(checked_kernel_count(fmt::format("input x: f32[37, 50]\n{}", result), {trial}), 1)
        << result;
  }
}

TEST(Ordered, SelectsAFewRanksAtAnyLength) {
  for (const std::string_view type : {"f32", "i32", "i64"}) {  // The integers have many ties.
    for (const std::string_view ranks : {"start=0, stop=5", "start=(n - 1)/2, stop=(n - 1)/2 + 1",
                                         "start=3, stop=5", "start=n - 4", "start=n/3, stop=n/2"}) {
      const std::string graph = fmt::format(R"(
        size n min=8 hint=300
        input x: {0}[3, n]
        values, positions = sort(x)
        output y = slice(values, axis=1, {1})
        output at = slice(positions, axis=1, {1}))",
                                            type, ranks);
      std::vector<Trial> trials = rows_of_length({8, 33, 300, 2500});
      trials.push_back({.sizes = {{"n", 700}}, .integers_below = 2});
      EXPECT_EQ(checked_kernel_count(graph, trials), 1) << graph;
      EXPECT_THAT(emit_listing(graph_of(graph), {}, Listing::Kernel), HasSubstr("selection"))
          << graph;
    }
  }
}

TEST(Ordered, SortsRowsOfAnyLength) {
  for (const std::string_view type : {"f32", "i64"}) {
    EXPECT_EQ(checked_kernel_count(fmt::format(R"(
      size n hint=100
      input x: {}[2, n]
      values, positions = sort(x)
      output positions)",
                                               type),
                                   rows_of_length({0, 1, 2, 37, 4200})),
              1);
  }
}

TEST(Ordered, SortsStablyWithNanLast) {
  const std::vector<double> x{1, NAN, 0.0, -0.0, -INFINITY, 1, -NAN, INFINITY, -2};
  for (const DType type : {DType::F16, DType::F32, DType::F64}) {
    EXPECT_THAT(positions_of("sort(x)", type, x), ElementsAre(4, 8, 2, 3, 0, 5, 7, 1, 6));
    EXPECT_THAT(positions_of("sort(x, descending=1)", type, x),
                ElementsAre(1, 6, 7, 0, 5, 2, 3, 8, 4));
  }
  EXPECT_THAT(positions_of("sort(x)", DType::U32, {4e9, 0, 7}), ElementsAre(1, 2, 0));
  EXPECT_THAT(positions_of("sort(x)", DType::I8, {3, -128, 127, -1}), ElementsAre(1, 3, 0, 2));
}

TEST(Ordered, TakesTheTopOfAnAxisThatIsLongEnough) {
  EXPECT_THAT(positions_of("top_k(x, k=3)", DType::F32, {1, 5, 2, 5, 4}), ElementsAre(1, 3, 4));
  EXPECT_THAT(positions_of("top_k(x, k=2, smallest=1)", DType::F32, {1, 5, 2, 5, 4}),
              ElementsAre(0, 2));
  EXPECT_THAT(error_message([] { positions_of("top_k(x, k=3)", DType::F32, {1, 2}); }),
              HasSubstr("an axis of size 2"));
}

}  // namespace
}  // namespace frit::impl::testing
