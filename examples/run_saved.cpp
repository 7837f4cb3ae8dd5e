// Runs a saved executable with frit::runtime, which has no compiler. Save one first:
//
//     frit compile examples/attention_weights.frit -o weights.fritx
#include <cstdio>
#include <frit/frit.hpp>
#include <vector>

int main(int argc, char** argv) try {
  const frit::engine cpu("cpu");
  frit::stream stream(cpu);
  const frit::executable weights = frit::load_executable(cpu, argc > 1 ? argv[1] : "weights.fritx");

  std::vector<float> scores(48, 1);
  const std::vector<frit::tensor> outputs =
      weights.run(stream, {frit::tensor::wrap(cpu, scores.data(), {12, 2, 2})});
  stream.wait();

  const float* y = outputs[0].data<float>();
  std::printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
} catch (const frit::error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
