// Compiles a scaled softmax once, for any number of rows, and runs it on the caller's memory.
#include <cstdio>
#include <frit/frit.hpp>
#include <vector>

int main() {
  frit::graph graph;
  const frit::dim rows = graph.symbol("rows");
  const frit::value x = graph.input("x", frit::dtype::f32, {rows, 3});
  const frit::value shifted = exp(x * 0.5 - amax(x * 0.5, {-1}, /*keepdims=*/true));
  graph.output("y", shifted / sum(shifted, {-1}, /*keepdims=*/true));

  const frit::engine cpu("cpu");
  frit::stream stream(cpu);
  const frit::executable softmax(cpu, graph);

  std::vector<float> scores{0, 2, 4, 1, 1, 1};
  const std::vector<frit::tensor> outputs =
      softmax.run(stream, {frit::tensor::wrap(cpu, scores.data(), {2, 3})});
  stream.wait();

  const float* y = outputs[0].data<float>();
  std::printf("%d kernel: %.3f %.3f %.3f\n", softmax.kernel_count(), y[0], y[1], y[2]);
}
