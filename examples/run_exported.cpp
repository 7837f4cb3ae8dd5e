// Runs a PyTorch model that `frit.save` has saved, with frit::runtime alone. Each input is a file
// of row-major elements, as `tensor.numpy().tofile` writes it, and its shape. The elements of the
// outputs go to standard output:
//
//     run_exported resnet.fritx pixels.bin 2x3x224x224 > scores.bin
#include <cstdio>
#include <frit/frit.hpp>
#include <fstream>
#include <functional>
#include <iostream>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

std::vector<int64_t> parse_shape(const char* text) {
  std::vector<int64_t> shape;
  std::istringstream sizes(text);
  for (std::string size; std::getline(sizes, size, 'x');) shape.push_back(std::stoll(size));
  return shape;
}

std::streamsize byte_count(const frit::tensor& tensor) {
  const int64_t element_size = frit::bits_of(tensor.dtype()) / 8;
  return std::reduce(tensor.shape().begin(), tensor.shape().end(), element_size, std::multiplies());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc % 2 != 0)
    throw std::runtime_error("usage: run_exported MODEL [FILE SHAPE]...");
  const frit::engine cpu("cpu");
  frit::stream stream(cpu);
  const frit::executable model = frit::load_executable(cpu, argv[1]);

  std::vector<frit::tensor> inputs;
  for (int at = 2; const frit_parameter_t& parameter : model.inputs()) {
    if (at == argc) throw std::runtime_error(std::string("no file is given for ") + parameter.name);
    const frit::tensor& input = inputs.emplace_back(cpu, static_cast<frit::dtype>(parameter.dtype),
                                                    parse_shape(argv[at + 1]));
    std::ifstream file(argv[at], std::ios::binary);
    if (!file.read(static_cast<char*>(input.data()), byte_count(input))) {
      throw std::runtime_error(std::string(argv[at]) + " is missing, or too short for its shape");
    }
    at += 2;
  }

  const std::vector<frit::tensor> outputs = model.run(stream, inputs);
  stream.wait();
  for (const frit::tensor& output : outputs) {
    std::cout.write(static_cast<const char*>(output.data()), byte_count(output));
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
