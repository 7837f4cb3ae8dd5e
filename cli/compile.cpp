#include <fmt/core.h>

#include "commands.hpp"
#include "files.hpp"

namespace frit::cli {

void compile_command(const CompileRequest& request) {
  const std::map<std::string, listing> listings{
      {"kernel", listing::kernel}, {"llvm", listing::llvm}, {"asm", listing::assembly}};
  compile_options options = request.modes.options();
  options.target = request.target;
  const graph source = load_graph(request.file);
  const std::string text =
      request.form == "graph" ? source.print() : emit(source, listings.at(request.form), options);
  if (request.output == "-") {
    fmt::print("{}", text);
  } else {
    write_file(request.output, text);
  }
}

}  // namespace frit::cli
