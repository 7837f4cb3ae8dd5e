// Continues a list of token ids with the likeliest ones, by an ONNX decoder with past keys and
// values. Its names are those that Optimum and onnxruntime's model builder give.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <frit/frit.hpp>
#include <map>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

int64_t number_in(const std::string& text) {
  std::istringstream in(text);
  int64_t number = 0;
  if (in >> number && in.eof() && number >= 0) return number;
  throw std::runtime_error("'" + text + "' is not a count or a token id");
}

/// Ties each output "present.X" to the input "past_key_values.X".
frit::executable compile_decoder(const frit::engine& engine, const std::string& path) {
  const frit::graph graph = frit::graph::load(path);
  const std::string prefix = "present.";
  frit::compile_options options;
  for (const auto& [name, value] : graph.outputs()) {
    if (name.starts_with(prefix))
      options.state[name] = "past_key_values." + name.substr(prefix.size());
  }
  return {engine, graph, options};
}

/// Runs the `tokens` from `first` on, whose predecessors the state knows, and gives the next one.
int64_t next_token(const frit::state& decoder, const frit::stream& stream,
                   const std::vector<int64_t>& tokens, int64_t first) {
  std::vector<int64_t> positions(tokens.size() - first);
  std::iota(positions.begin(), positions.end(), first);
  std::map<std::string, std::vector<int64_t>> rows{
      {"input_ids", {tokens.begin() + first, tokens.end()}},
      {"attention_mask", std::vector<int64_t>(tokens.size(), 1)},
      {"position_ids", positions}};

  std::vector<frit::tensor> inputs;
  for (const frit_parameter_t& input : decoder.inputs()) {
    const std::string name = input.name;
    if (!rows.contains(name)) throw std::runtime_error("the model has another input: " + name);
    inputs.push_back(
        frit::tensor::wrap(stream.get_engine(), rows[name].data(), {1, std::ssize(rows[name])}));
  }
  const frit::tensor logits = decoder.run(stream, inputs).at(0);
  if (logits.shape().size() != 3) throw std::runtime_error("the first output is not the logits");

  const int64_t vocabulary = logits.shape()[2];
  const float* last = logits.data<float>() + ((logits.shape()[1] - 1) * vocabulary);
  return std::max_element(last, last + vocabulary) - last;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::fputs("usage: generate_tokens DECODER.onnx COUNT TOKEN...\n", stderr);
    return 2;
  }
  const int64_t count = number_in(argv[2]);
  std::vector<int64_t> tokens(argc - 3);
  std::transform(argv + 3, argv + argc, tokens.begin(), number_in);

  const frit::engine cpu("cpu");
  const frit::stream stream(cpu);
  const frit::state decoder(compile_decoder(cpu, argv[1]));  // It starts with an empty past.

  // The first run takes the whole prompt, and each later one a single token.
  for (int64_t step = 0; step < count; ++step) {
    tokens.push_back(next_token(decoder, stream, tokens, step == 0 ? 0 : std::ssize(tokens) - 1));
    std::printf("%s\n", std::to_string(tokens.back()).c_str());
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
