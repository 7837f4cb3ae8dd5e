// `frit arch` and `frit devices`.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "commands.hpp"
#include "frit/frit.hpp"
#include "source.hpp"
#include "support/os/replace_file.hpp"

namespace frit::cli {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

constexpr int kJsonVersion = 1;

Json to_json(const frit_capability_t& capability) {
  if (capability.is_flag != 0) return capability.value != 0;
  return capability.value == 0 ? Json() : Json(capability.value);
}

Json to_json(const architecture& target) {
  Json described{{"name", target.name()},
                 {"processor", target.processor()},
                 {"family", target.family()},
                 {"instruction_set", target.instruction_set()},
                 {"sramecc", target.sramecc()},
                 {"xnack", target.xnack()},
                 {"llvm_features", target.llvm_features()}};
  for (const frit_capability_t& capability : target.capabilities()) {
    described["capabilities"][capability.name] = to_json(capability);
  }
  device_capability().for_each([&](dtype type) {
    described["types"][std::string(to_string(type))] = to_string(target.support_for(type));
  });
  return described;
}

Json to_json(const std::vector<architecture>& targets) {
  Json described = Json::array();
  for (const architecture& target : targets) described.push_back(to_json(target));
  return described;
}

void print_json(const Json& fields) {
  Json report{{"version", kJsonVersion}};
  report.update(fields);
  fmt::print("{}\n", report.dump(2));
}

std::string as_word(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_string()) return value.get<std::string>();
  return value.is_null() ? "-" : value.dump();
}

void print_table(const std::vector<Row>& rows, std::string_view indent = "") {
  std::vector<size_t> widths(rows.empty() ? 0 : rows.front().size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (const Row& row : rows) {
    fmt::print("{}", indent);
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      fmt::print("{:<{}}  ", row[column], widths[column]);
    }
    fmt::print("{}\n", row.back());
  }
}

void print_type_support(const architecture& target) {
  constexpr size_t kLineWidth = 80;
  std::vector<Row> rows;
  for (const type_support support : {type_support::native, type_support::emulated,
                                     type_support::storage_only, type_support::unsupported}) {
    const size_t first_row = rows.size();
    device_capability().for_each([&](dtype type) {
      if (target.support_for(type) != support) return;
      const std::string name(to_string(type));
      if (rows.size() == first_row) {
        rows.push_back({std::string(to_string(support)), name});
      } else if (rows.back()[1].size() + name.size() >= kLineWidth) {
        rows.push_back({"", name});
      } else {
        rows.back()[1] += " " + name;
      }
    });
  }
  print_table(rows, "  ");
}

void print_target(const architecture& target) {
  fmt::print("{} (family {}, instruction set {})\n", target.name(), target.family(),
             target.instruction_set());
  print_type_support(target);
  fmt::print("\n");
  std::vector<Row> rows;
  for (const frit_capability_t& capability : target.capabilities()) {
    rows.push_back({capability.name, as_word(to_json(capability)), capability.meaning});
  }
  print_table(rows, "  ");
}

/// A capability of another instruction set is null, which agrees with a flag that is not set.
bool all_agree(const Json& values) {
  const auto is_absent = [](const Json& value) { return value.is_null() || value == false; };
  const auto equals_first = [&](const Json& value) { return value == values.front(); };
  return std::ranges::all_of(values, is_absent) || std::ranges::all_of(values, equals_first);
}

/// By key of `section`, the value of each target, unless they all agree.
Json differences_in(const Json& targets, const std::string& section) {
  Json differences = Json::object();
  for (const Json& source : targets) {
    for (const auto& entry : source.at(section).items()) {
      Json values = Json::array();
      for (const Json& target : targets)
        values.push_back(target.at(section).value(entry.key(), Json()));
      if (!all_agree(values)) differences[entry.key()] = values;
    }
  }
  return differences;
}

void compare(const std::vector<architecture>& targets, const ArchRequest& request) {
  const Json described = to_json(targets);
  const Json differences{{"capabilities", differences_in(described, "capabilities")},
                         {"types", differences_in(described, "types")}};
  if (request.json) return print_json({{"architectures", described}, {"differences", differences}});

  std::vector<Row> rows{{""}};
  rows.front().insert(rows.front().end(), request.targets.begin(), request.targets.end());
  for (const Json& section : differences) {
    for (const auto& [key, values] : section.items()) {
      rows.push_back({key});
      for (const Json& value : values) rows.back().push_back(as_word(value));
    }
  }
  if (rows.size() == 1) return fmt::print("They have the same capabilities and types.\n");
  print_table(rows);
}

void print_list(const std::vector<architecture>& targets) {
  std::vector<Row> rows;
  for (const architecture& target : targets) {
    rows.push_back({std::string(target.name()), std::string(target.family()),
                    std::string(target.instruction_set())});
  }
  print_table(rows);
}

std::vector<architecture> chosen_targets(const ArchRequest& request) {
  if (!request.targets.empty()) return {request.targets.begin(), request.targets.end()};
  architecture_database database = architecture_database::in_use();
  if (request.family) database = database.in_family(*request.family);
  for (const std::string& capability : request.capabilities) database = database.with(capability);
  return database.targets();
}

std::vector<engine> all_engines() {
  std::vector<engine> engines;
  for (const engine::kind kind : {engine::kind::cpu, engine::kind::gpu}) {
    for (size_t index = 0; index < engine::get_count(kind); ++index)
      engines.emplace_back(kind, index);
  }
  return engines;
}

}  // namespace

void arch_command(const ArchRequest& request) {
  const std::vector<architecture> targets = chosen_targets(request);
  if (request.output) {
    impl::require_not_an_input(*request.output, files_of_environment());
    architecture_database::of(targets).save(*request.output);
  } else if (request.targets.empty()) {
    request.json ? print_json({{"architectures", to_json(targets)}}) : print_list(targets);
  } else if (targets.size() == 1) {
    request.json ? print_json(to_json(targets.front())) : print_target(targets.front());
  } else {
    compare(targets, request);
  }
}

void devices_command(const DevicesRequest& request) {
  const std::string why_no_gpu = engine::why_no_gpu();
  const bool has_gpu = why_no_gpu.empty();
  if (request.json) {
    Json engines = Json::array();
    for (const engine& device : all_engines()) {
      engines.push_back({{"name", device.get_name()},
                         {"kind", device.get_kind() == engine::kind::cpu ? "cpu" : "gpu"},
                         {"capability_bits", device.get_capability().bits()},
                         {"architecture", to_json(device.get_architecture())}});
    }
    return print_json({{"engines", engines}, {"why_no_gpu", has_gpu ? Json() : Json(why_no_gpu)}});
  }
  for (const engine& device : all_engines()) {
    const architecture target = device.get_architecture();
    fmt::print("{}: ", device.get_name());
    print_target(target);
    fmt::print("\n");
  }
  if (!has_gpu) fmt::print("No GPU: {}.\n", why_no_gpu);
}

}  // namespace frit::cli
