// Writes the tests' random graphs as text files, for the corpus of the replay check.
#include <CLI/CLI.hpp>
#include <array>
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>

#include "helpers/random_graph.hpp"
#include "support/os/replace_file.hpp"
#include "text/print.hpp"

int main(int argc, char** argv) try {
  using namespace frit::impl;
  std::string folder;
  uint64_t count = 0;
  CLI::App app("Write the random graphs with the first COUNT seeds to FOLDER");
  app.add_option("FOLDER", folder)->required();
  app.add_option("COUNT", count)->required();
  CLI11_PARSE(app, argc, argv);
  for (uint64_t seed = 0; seed < count; ++seed) {
    const std::string text = text::print(frit::impl::testing::random_case(seed).graph);
    const std::array pieces{std::as_bytes(std::span(text))};
    replace_file(folder + "/random." + std::to_string(seed) + ".frit", pieces);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
