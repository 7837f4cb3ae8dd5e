#include <gmock/gmock.h>

#include <cstdint>
#include <frit/frit.hpp>
#include <fstream>
#include <string>
#include <vector>

#include "failure.hpp"
#include "onnx_bytes.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;

class Onnx : public ::testing::Test {
 protected:
  static std::string saved(const std::string& name, const std::string& contents) {
    const std::string path = ::testing::TempDir() + name;
    std::ofstream(path, std::ios::binary) << contents;
    return path;
  }

  [[nodiscard]] std::vector<int64_t> result_of(const graph& source, list<tensor> inputs) const {
    stream queue(cpu);
    const tensor y = executable(cpu, source).run(queue, inputs).at(0);
    queue.wait();
    return {y.data<int64_t>(), y.data<int64_t>() + y.shape()[0]};
  }

  engine cpu{"cpu"};
  std::vector<int64_t> numbers{5, 7, 2};
  tensor x = tensor::wrap(cpu, numbers.data(), {2});
  tensor k = tensor::wrap(cpu, &numbers[2], {1});
};

TEST_F(Onnx, LoadTellsAModelFromTheTextFormByItsContents) {
  const graph model = graph::load(saved("frit_onnx_model", onnx_bytes("Sub")));
  EXPECT_THAT(result_of(model, {x, k}), ElementsAre(3, 5));
  EXPECT_THAT(result_of(graph::load(saved("frit_onnx_text", model.print())), {x, k}),
              ElementsAre(3, 5));
}

TEST_F(Onnx, AnInputThatGivesASizeIsReadByTheRun) {
  EXPECT_THAT(result_of(onnx_model::parse(onnx_bytes("Tile")).to_graph(), {x, k}),
              ElementsAre(5, 7, 5, 7));
}

TEST_F(Onnx, AnInputThatChoosesAnAxisBecomesAConstant) {
  const onnx_model model = onnx_model::parse(onnx_bytes("Unsqueeze"));
  numbers[2] = 1;
  EXPECT_THAT(model.input_names(), ElementsAre("x", "k"));
  EXPECT_THAT(result_of(model.to_graph({x, k}), {x}), ElementsAre(5, 7));
  EXPECT_THAT([&] { return model.to_graph(); },
              fails_with(frit_invalid_arguments, "depends on the value of input 'k'"));
  EXPECT_THAT([&] { return model.to_graph({x}); },
              fails_with(frit_invalid_arguments, "has 2 inputs, but 1 are given"));
}

TEST_F(Onnx, AnExecutableFromExamplesServesOtherCalls) {
  const onnx_model model = onnx_model::parse(onnx_bytes("Unsqueeze"));
  numbers[2] = 0;
  EXPECT_THAT([&] { return model.compile(cpu); },
              fails_with(frit_invalid_arguments, "depends on the value of input 'k'"));
  const executable program = model.compile(cpu, {x, k});
  const executable increment(cpu, graph::parse("frit 1\ninput k: i64[1]\noutput y = add(k, 1)"));
  stream queue(cpu, stream::flags::out_of_order);
  const submission one = increment.submit(queue, {k});
  const tensor y = program.submit(queue, {x, one.outputs[0]}, {.after = {one.done}}).outputs[0];
  queue.wait();
  EXPECT_THAT(y.shape(), ElementsAre(2, 1));

  EXPECT_THAT([&] { return program.workspace_size(queue, {x, k}); },
              fails_with(frit_invalid_arguments, "ask the executable for the call's variant"));
  EXPECT_EQ(program.variant(queue, {x, k}).workspace_size(queue, {x, k}), 0);
}

TEST_F(Onnx, OnlyAnInputWithAnInitializerIsOptional) {
  const onnx_model model = onnx_model::parse(onnx_bytes("Sub"));
  EXPECT_THAT([&] { return model.with_inputs({"k"}); },
              fails_with(frit_invalid_arguments, "no optional input 'k'"));
  EXPECT_THAT(model.compile(cpu).optional_inputs(), ElementsAre());
  EXPECT_THAT([&] { return model.compile(cpu).with_inputs({"k"}); },
              fails_with(frit_invalid_arguments, "has no optional inputs"));
}

TEST_F(Onnx, FaultsAreNamed) {
  EXPECT_THAT([] { return onnx_model::parse(onnx_bytes("StringConcat")); },
              fails_with(frit_unimplemented, "StringConcat (node 'y')"));
  EXPECT_THAT([] { return graph::load("no/such.onnx"); },
              fails_with(frit_invalid_graph, "cannot read no/such.onnx: No such file"));
}

}  // namespace
}  // namespace frit
