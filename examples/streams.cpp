// Two runs that overlap, and a third that waits for both. It is built without exceptions, so a
// failure, such as an unknown engine on the command line, prints its message and traps.
#include <array>
#include <cstdio>
#include <frit/frit.hpp>
#include <vector>

int main(int argc, char** argv) {
  const frit::engine engine(argc > 1 ? argv[1] : "cpu");
  frit::graph graph;
  const frit::dim n = graph.symbol("n");
  const frit::value a = graph.input("a", frit::dtype::f32, {n});
  const frit::value b = graph.input("b", frit::dtype::f32, {n});
  graph.output("sum", a + b);
  const frit::executable add(engine, graph);

  std::array<float, 3> counts{1, 2, 3};
  std::array<float, 3> ones{1, 1, 1};
  const frit::tensor x = frit::tensor::wrap(engine, counts.data(), {3});
  const frit::tensor y = frit::tensor::wrap(engine, ones.data(), {3});

  frit::stream stream(engine, frit::stream::flags::out_of_order | frit::stream::flags::profiling);
  const frit::submission left = add.submit(stream, {x, x});
  const frit::submission right = add.submit(stream, {x, y});
  const frit::submission both =
      add.submit(stream, {left.outputs[0], right.outputs[0]}, {.after = {left.done, right.done}});
  stream.wait();

  const float* sum = both.outputs[0].data<float>();
  const std::vector<frit::kernel_time> times = get_kernel_times(stream);
  std::printf("%g %g %g in %zu kernels\n", sum[0], sum[1], sum[2], times.size());
  for (const frit::kernel_time& kernel : times) {
    std::printf("%s: %.1f us\n", kernel.name.c_str(), static_cast<double>(kernel.duration) / 1000);
  }
}
