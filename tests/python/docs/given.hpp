// What the C++ fragments of the docs take for granted. Each is a member function of a `Given`.
#include <cassert>
#include <complex>
#include <cstdio>
#include <frit/frit.hpp>
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory_resource>
#include <string>
#include <thread>
#include <vector>

// CUDA's own headers would have these.
enum cudaDataType : int {};
struct __half {
  uint16_t bits;
};

struct Given {
  static frit::graph make_graph(const char* input, const char* output) {
    return frit::graph::parse(std::string("frit 1\nsize n\ninput x: f32[n]\n") + input +
                              "\noutput result = " + output);
  }

  static std::string read_file(const char* path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  frit::engine cpu{"cpu"};
  frit::stream stream{cpu};
  frit::graph graph = make_graph("", "exp(x)");
  frit::executable program{cpu, graph};
  frit::executable add{cpu, make_graph("input y: f32[n]", "add(x, y)")};

  std::vector<float> numbers = std::vector<float>(1 << 20);  // Enough for several threads.
  frit::tensor x = frit::tensor::wrap(cpu, numbers.data(), {std::ssize(numbers)});
  frit::tensor y = program.run(stream, {x})[0];

  int64_t ones[2] = {1, 1};
  frit::tensor input_ids = frit::tensor::wrap(cpu, ones, {1, 2});
  frit::tensor attention_mask = input_ids;
  frit::tensor features = frit::tensor::wrap(cpu, numbers.data(), {1, 3});
};

// A page that needs something else has a struct of its name.
struct Given_contractions : Given {
  frit::graph graph = make_graph("input w: f32[1]", "mul(x, w)");
  frit::tensor w = frit::tensor::wrap(cpu, numbers.data(), {1});
};

struct Given_types : Given {
  frit::graph graph;
};
