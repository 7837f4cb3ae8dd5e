// Runs an ONNX model on a batch of grey images, and prints the best class of each.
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
  const frit::executable model(cpu, frit::graph::load(argv[1]));

  constexpr int64_t kBatch = 2;
  constexpr int64_t kSide = 224;
  std::vector<float> pixels(kBatch * 3 * kSide * kSide, 0.5F);
  const std::vector<frit::tensor> outputs =
      model.run(stream, {frit::tensor::wrap(cpu, pixels.data(), {kBatch, 3, kSide, kSide})});
  stream.wait();

  const int64_t classes = outputs[0].shape().back();
  for (int64_t image = 0; image < kBatch; ++image) {
    const float* scores = outputs[0].data<float>() + (image * classes);
    std::printf("class %td\n", std::max_element(scores, scores + classes) - scores);
  }
} catch (const frit::error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
