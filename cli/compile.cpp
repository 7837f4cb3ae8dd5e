#include <fmt/core.h>

#include "commands.hpp"
#include "files.hpp"
#include "progress.hpp"
#include "source.hpp"

namespace frit::cli {
namespace {

std::string stage_as_text(const graph& source, const std::string& form,
                          const compile_options& options) {
  const std::map<std::string, listing> listings{{"graph", listing::graph},
                                                {"kernel", listing::kernel},
                                                {"llvm", listing::llvm},
                                                {"asm", listing::assembly}};
  const Progress progress("compiling");
  return emit(source, listings.at(form), options);
}

}  // namespace

void compile_command(const CompileRequest& request) {
  Source source(request);
  if (request.output != "-") source.require_not_an_input(request.output);
  const compile_options options = source.options();
  const graph& meaning = source.get_graph();
  if (request.form.empty()) {
    const Progress progress("compiling", /*is_shown=*/!request.tunes());
    save_executable(meaning, request.output, options);
  } else if (request.output == "-") {
    fmt::print("{}", stage_as_text(meaning, request.form, options));
  } else {
    write_file(request.output, stage_as_text(meaning, request.form, options));
  }
}

}  // namespace frit::cli
