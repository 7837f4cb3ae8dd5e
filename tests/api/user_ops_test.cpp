#include <mutex>
#include <stdexcept>

#include "on_engine.hpp"
#include "onnx_bytes.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Results = std::vector<tensor_type>;
using Lent = std::span<const tensor>;

/// Repeats each element `times` times, and also gives the sum of the elements times `scale`.
void register_stutter() {
  const auto infer = [](std::span<const tensor_type> operands,
                        op_attributes attributes) -> Results {
    if (operands.size() != 1 || operands[0].dtype != dtype::f32)
      throw error(frit_invalid_data_type, "it takes one f32 row");
    return {{dtype::f32, {operands[0].shape.at(0) * attributes.integers("times")[0]}},
            {dtype::f32, {}}};
  };
  const auto run = [](Lent operands, Lent results, op_attributes attributes) {
    const int64_t times = attributes.integers("times")[0];
    const std::span<const float> row(operands[0].data<float>(), operands[0].shape()[0]);
    if (std::ranges::count(row, 13) > 0) throw error(frit_invalid_shape, "13 is unlucky");
    if (std::ranges::count(row, 17) > 0) throw std::runtime_error("so is 17");
    for (int64_t k = 0; k < results[0].shape()[0]; ++k)
      results[0].data<float>()[k] = row[k / times];
    const double scale = attributes.has("scale") ? attributes.reals("scale")[0] : 1;
    *results[1].data<float>() = static_cast<float>(scale * std::reduce(row.begin(), row.end()));
  };
  register_op("test.stutter", {infer, run});
}

void register_shift() {
  const auto infer = [](std::span<const tensor_type> operands, op_attributes) {
    return Results{operands[0]};
  };
  const auto run = [](Lent operands, Lent results, op_attributes) {
    for (int64_t k = 0; k < results[0].shape()[0]; ++k) {
      results[0].data<int64_t>()[k] = operands[0].data<int64_t>()[k]
                                      << *operands[1].data<int64_t>();
    }
  };
  register_op("Shift", {infer, run});
}

class UserOps : public OnEngine {
 protected:
  static void SetUpTestSuite() {
    static std::once_flag once;
    std::call_once(once, [] {
      register_stutter();
      register_shift();
    });
  }

  graph source = graph::parse(
      "frit 1\nsize n\ninput x: f32[n]\n"
      "long, total = test.stutter(add(x, 1), times=2, scale=0.5)\noutput y = mul(long, total)");
  executable program{device, source};
};

TEST_F(UserOps, RunBetweenKernelsAtAnySize) {
  EXPECT_EQ(program.kernel_count(), 2);
  EXPECT_STREQ(program.outputs()[0].shape[0].expression, "2*n");
  const tensor x = put<float>({0, 2});
  EXPECT_THAT(elements<float>(program.run(queue, {x})[0]), ElementsAre(2, 2, 6, 6));
  EXPECT_THAT(elements<float>(program.run(queue, {put<float>({})})[0]), ElementsAre());
  EXPECT_EQ(program.check(source, {x})[0].position, -1);
}

TEST_F(UserOps, RunInALoop) {
  graph doubling;
  const value x = doubling.input("x", dtype::f32, {2});
  const value loop = doubling.apply("loop", {}, {{"count", 3}})[0];
  const value carried = doubling.apply("carry", {loop, x})[0];
  const value next = carried + doubling.apply("test.stutter", {carried}, {{"times", 1}})[1];
  doubling.output("y", doubling.apply("end_loop", {loop, next})[0]);
  EXPECT_THAT(elements<float>(executable(device, doubling).run(queue, {put<float>({2, 3})})[0]),
              ElementsAre(67, 68));
}

TEST_F(UserOps, SurviveTheTextFormAndASavedExecutable) {
  const std::string text = source.print();
  EXPECT_THAT(text, HasSubstr("op=\"test.stutter\", results=[f32[2*n], f32[]], "
                              "attributes=[scale=f64[0.5], times=i64[2]]"));
  EXPECT_EQ(graph::parse(text).print(), text);
  const std::string path = ::testing::TempDir() + "user_op.fritx";
  save_executable(source, path);
  EXPECT_THAT(elements<float>(load_executable(device, path).run(queue, {put<float>({1})})[0]),
              ElementsAre(2, 2));
}

TEST_F(UserOps, AreCalledByOnnxModels) {
  EXPECT_TRUE(is_onnx_op_supported("Shift"));
  const executable model = executable::compile_memory(device, onnx_bytes("Shift"));
  EXPECT_THAT(elements<int64_t>(model.run(queue, {put<int64_t>({1, 3}), put<int64_t>({4})})[0]),
              ElementsAre(16, 48));
}

TEST_F(UserOps, GiveTheirStatusAndMessageToTheCaller) {
  EXPECT_THAT([&] { program.run(queue, {put<float>({12})}); },
              fails_with(frit_invalid_shape, "13 is unlucky"));
  EXPECT_THAT([&] { program.run(queue, {put<float>({16})}); },
              fails_with(frit_runtime_error, "so is 17"));
  EXPECT_THAT(elements<float>(program.run(queue, {put<float>({1})})[0]), ElementsAre(2, 2));

  graph other;
  const value row = other.input("row", dtype::f32, {2});
  const auto refuses = [&](const value& operand, list<attribute> attributes, frit_status_t status,
                           const std::string& words) {
    EXPECT_THAT([&] { std::ignore = other.apply("test.stutter", {operand}, attributes); },
                fails_with(status, words));
  };
  refuses(other.input("ids", dtype::i32, {2}), {}, frit_invalid_data_type,
          "test.stutter(ids: i32[2]): it takes one f32 row");
  refuses(row, {{"times", 1.5}}, frit_invalid_arguments, "needs integers as its attribute 'times'");
  refuses(row, {{"times", -1}}, frit_invalid_shape, "negative size");
  refuses(row, {{"times", other.symbol("n")}}, frit_invalid_arguments, "is the dynamic size n");
}

TEST_F(UserOps, NeedANameOfTheirOwn) {
  const user_op op{[](std::span<const tensor_type>, op_attributes) { return Results(); },
                   [](Lent, Lent, op_attributes) {}};
  EXPECT_THAT([&] { register_op("Shift", op); },
              fails_with(frit_invalid_arguments, "already registered"));
  for (const char* name : {"relu", "Relu"}) {
    EXPECT_THAT([&] { register_op(name, op); }, fails_with(frit_invalid_arguments, "is built in"));
  }
  const graph unknown = graph::parse(
      "frit 1\n%0 = prim.call(op=\"absent\", results=[f32[1]])\n%1: f32[1] = prim.result(%0, "
      "position=0)\noutput y = %1");
  EXPECT_THAT(
      [&] { executable(device, unknown); },
      fails_with(frit_unimplemented,
                 "'absent' is not registered; the registered ops are [test.stutter, Shift"));
}

}  // namespace
}  // namespace frit
