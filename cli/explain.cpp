#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "commands.hpp"
#include "progress.hpp"
#include "source.hpp"
#include "words.hpp"

namespace frit::cli {
namespace {

using Names = std::vector<std::string>;

std::string name_of(const nlohmann::json& kernels, int position) {
  return kernels.at(position).at("name");
}

void print_row(std::string_view heading, const Names& names) {
  if (!names.empty()) fmt::print("  {:<9}{}\n", heading, fmt::join(names, ", "));
}

void print_types(const nlohmann::json& explanation) {
  const Names formats = explanation.at("narrow_formats");
  fmt::print("fpmath {}: ", explanation.at("fpmath").get<std::string>());
  if (formats.empty()) {
    fmt::print("f32 is never narrowed\n");
  } else {
    fmt::print("f32 may be narrowed to {}\n", fmt::join(formats, ", "));
  }
  const nlohmann::json& accumulators = explanation.at("accumulators");
  fmt::print("accumulation {}:{}\n", explanation.at("accumulation").get<std::string>(),
             accumulators.empty() ? " nothing is summed" : "");
  for (const nlohmann::json& entry : accumulators) {
    const std::string type = entry.at("type");
    const std::string totals = entry.at("totals");
    fmt::print("  {} sums {} in {}{}\n", entry.at("op").get<std::string>(),
               entry.at("source").get<std::string>(), type,
               totals == type ? "" : ", and the totals of its blocks in " + totals);
  }
  fmt::print("\n");
}

void print_text(const nlohmann::json& explanation) {
  const nlohmann::json& kernels = explanation.at("kernels");
  for (const nlohmann::json& kernel : kernels) {
    Names sources = kernel.at("inputs");
    for (const int producer : kernel.at("reads_from")) {
      sources.push_back(name_of(kernels, producer));
    }
    fmt::print("{}: {}\n", kernel.at("name").get<std::string>(),
               kernel.at("domain").get<std::string>());
    print_row("within", kernel.at("within"));
    print_row("computes", kernel.at("ops"));
    print_row("with", kernel.at("products"));
    print_row("reads", sources);
    print_row("writes", kernel.at("outputs"));
    print_row("moves", {as_bytes(kernel.at("bytes"))});
    fmt::print("\n");
  }
  for (const nlohmann::json& refusal : explanation.at("refusals")) {
    fmt::print("{} goes through {} after {}: {}\n", refusal.at("op").get<std::string>(),
               refusal.at("rolls") ? "a rolling buffer" : "memory",
               name_of(kernels, refusal.at("producer")), refusal.at("reason").get<std::string>());
  }
  if (!explanation.at("refusals").empty()) fmt::print("\n");
  print_types(explanation);

  const double bytes = explanation.at("bytes");
  const double unfused_bytes = explanation.at("unfused_bytes");
  fmt::print("{} in place of {}, moving {} in place of {}", counted(std::ssize(kernels), "kernel"),
             explanation.at("unfused_kernels").get<int>(), as_bytes(bytes),
             as_bytes(unfused_bytes));
  if (bytes < unfused_bytes) fmt::print(" ({:.0f}% saved)", 100 * (1 - (bytes / unfused_bytes)));
  fmt::print("\n");
}

/// A quoted DOT string that shows each of `lines` as it is.
std::string dot_label(const Names& lines) {
  Names escaped;
  for (const std::string& line : lines) {
    std::string& text = escaped.emplace_back();
    for (const char c : line) {
      if (c == '"' || c == '\\') text += '\\';
      text += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
      if (c == '&') text += "amp;";
    }
  }
  return fmt::format("\"{}\"", fmt::join(escaped, "\\n"));
}

/// Gives the node of an input or an output, and prints it if it is new.
std::string port_node(std::map<std::string, std::string>& nodes, std::string_view kind,
                      const std::string& name) {
  const auto [entry, is_new] = nodes.emplace(name, fmt::format("{}{}", kind, nodes.size()));
  if (is_new) fmt::print("  {} [label={}];\n", entry->second, dot_label({name}));
  return entry->second;
}

void print_dot(const nlohmann::json& explanation) {
  const nlohmann::json& kernels = explanation.at("kernels");
  std::vector<Names> labels;
  for (const nlohmann::json& kernel : kernels) {
    Names& lines = labels.emplace_back(Names{kernel.at("name"), kernel.at("domain")});
    for (const std::string subgraph : kernel.at("within")) lines.push_back("within " + subgraph);
    lines.emplace_back();
    for (const nlohmann::json& op : kernel.at("ops")) lines.push_back(op);
  }
  for (const nlohmann::json& refusal : explanation.at("refusals")) {
    labels.at(refusal.at("producer"))
        .push_back(fmt::format("({} is stored: {})", refusal.at("op").get<std::string>(),
                               refusal.at("reason").get<std::string>()));
  }

  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
  fmt::print("digraph frit {{\n  node [fontname=sans];\n");
  for (size_t k = 0; k < kernels.size(); ++k) {
    fmt::print("  kernel{} [shape=box, style=\"rounded,filled\", fillcolor=aliceblue, label={}];\n",
               k, dot_label(labels[k]));
    for (const nlohmann::json& name : kernels[k].at("inputs")) {
      fmt::print("  {} -> kernel{};\n", port_node(inputs, "input", name), k);
    }
    for (const int producer : kernels[k].at("reads_from")) {
      fmt::print("  kernel{} -> kernel{};\n", producer, k);
    }
    for (const nlohmann::json& name : kernels[k].at("outputs")) {
      fmt::print("  kernel{} -> {};\n", k, port_node(outputs, "output", name));
    }
  }
  fmt::print("}}\n");
}

std::string explanation_of(const ExplainRequest& request) {
  Source source(request);
  const compile_options options = source.options();
  const graph& meaning = source.get_graph();
  const Progress progress("fusing");
  return explain(meaning, options);
}

}  // namespace

void explain_command(const ExplainRequest& request) {
  const std::string json = explanation_of(request);
  if (request.json) {
    fmt::print("{}\n", json);
  } else if (request.dot) {
    print_dot(nlohmann::json::parse(json));
  } else {
    print_text(nlohmann::json::parse(json));
  }
}

}  // namespace frit::cli
