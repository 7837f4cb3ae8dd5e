// Saved executables, which run without the compiler. Include frit/frit.hpp.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "frit/executable.hpp"

namespace frit {

/// Compiles `source` for `options.target`, or else for the host, into a file. A frozen input is
/// saved as a constant, and so is no input of what is loaded.
inline void save_executable(const graph& source, const std::string& path,
                            const compile_options& options = {}) {
  detail::check(frit_graph_save_executable(source.get(), detail::c_options(options).get(),
                                           detail::c_text(path)));
}

/// If the saved code does not fit `owner` or this release, the saved graph is compiled, which
/// frit::runtime cannot do. The file holds machine code: load only what you would run as a program.
[[nodiscard]] inline executable load_executable(const engine& owner, const std::string& path) {
  return executable(detail::create(frit_executable_load, owner.get(), detail::c_text(path)));
}

/// The same for the contents of such a file, which may then go.
[[nodiscard]] inline executable load_executable_memory(const engine& owner,
                                                       std::string_view contents) {
  return executable(
      detail::create(frit_executable_load_memory, owner.get(), contents.data(), contents.size()));
}

namespace detail {

/// `function` is the one of the C API that reads the graph of `file`, and its options.
template <class Function, class... File>
[[nodiscard]] std::pair<graph, compile_options> saved_graph(Function function, File... file) {
  const handle<frit_options_t> saved(detail::create(frit_options_create));
  const graph source(detail::create(function, file..., saved.get()));
  const auto fpmath = detail::query<frit_fpmath_mode_t>(frit_options_get_fpmath_mode, saved.get());
  const auto accumulation =
      detail::query<frit_accumulation_mode_t>(frit_options_get_accumulation_mode, saved.get());
  std::map<std::string, std::string> ties;
  for (const char *output = nullptr, *input = nullptr;; ties[output] = input) {
    detail::check(
        frit_options_get_tie(saved.get(), static_cast<int>(ties.size()), &output, &input));
    if (output == nullptr) break;
  }
  return {source,
          {.target = detail::query<const char*>(frit_options_get_target, saved.get()),
           .fusion = detail::query<int>(frit_options_get_fusion, saved.get()) != 0,
           .fpmath = static_cast<fpmath_mode>(fpmath),
           .accumulation = static_cast<accumulation_mode>(accumulation),
           .state = std::move(ties),
           .deterministic = detail::query<int>(frit_options_get_deterministic, saved.get()) != 0}};
}

}  // namespace detail

/// What a saved executable was compiled from. The target is empty if the database lacks it.
[[nodiscard]] inline std::pair<graph, compile_options> load_saved_graph(const std::string& path) {
  return detail::saved_graph(frit_graph_load_saved, detail::c_text(path));
}
[[nodiscard]] inline std::pair<graph, compile_options> load_saved_graph_memory(
    std::string_view contents) {
  return detail::saved_graph(frit_graph_load_saved_memory, contents.data(), contents.size());
}

}  // namespace frit
