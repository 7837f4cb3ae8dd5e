// Runs an ONNX image classifier on a grey image, and prints the best class.
#include <algorithm>
#include <cstdio>
#include <frit/frit.hpp>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: classify MODEL.onnx\n", stderr);
    return 2;
  }

  const frit::engine cpu("cpu");
  frit::stream stream(cpu);
  const auto model = frit::executable::compile_file(cpu, argv[1]);

  constexpr int64_t kSide = 224;
  std::vector<float> pixels(3 * kSide * kSide, 0.5F);
  const std::vector<frit::tensor> outputs =
      model.run(stream, {frit::tensor::wrap(cpu, pixels.data(), {1, 3, kSide, kSide})});
  stream.wait();

  const float* scores = outputs[0].data<float>();
  const int64_t classes = outputs[0].shape()[1];
  std::printf("class %td\n", std::max_element(scores, scores + classes) - scores);
} catch (const frit::error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
