#include "target/database.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <utility>

#include "support/error.hpp"
#include "support/suggest.hpp"

namespace frit::impl {
namespace {

void add_once(std::vector<std::string_view>& names, std::string_view name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
}

/// A selection may have left out a family that Frit knows, which makes its name no mistake.
void require_known_family(std::string_view family, std::span<const Architecture> rows) {
  const Database built_in = built_in_database();
  std::vector<std::string_view> families;
  for (const std::span<const Architecture> source : {rows, built_in.rows()}) {
    for (const Architecture& row : source) {
      if (row.is_in_family(family)) return;
      add_once(families, row.facts().family);
    }
  }
  fail(Status::InvalidArguments, "unknown family '{}'{}", family, name_nearest(family, families));
}

}  // namespace

Database::Database(std::vector<Architecture> rows) : rows_(std::move(rows)) {
  std::set<std::string_view> names;
  for (const Architecture& row : rows_) {
    require(names.insert(row.name()).second, Status::InvalidArguments,
            "the target {} is given twice", row.name());
  }
}

const Architecture& Database::find(std::string_view name) const {
  const TargetName parts = parse_target_name(name);
  const std::string wanted = to_string(parts);
  std::vector<std::string_view> processors;
  std::vector<std::string_view> variants;
  for (const Architecture& row : rows_) {
    if (row.name() == wanted) return row;
    add_once(processors, row.name_parts().processor);
    if (row.name_parts().processor == parts.processor) variants.push_back(row.name());
  }
  require(variants.empty(), Status::InvalidArguments,
          "unknown target '{}'; that processor comes as {}", name, join(variants));
  fail(Status::InvalidArguments, "unknown target '{}'{}", name,
       name_nearest(parts.processor, processors));
}

Database Database::with(Capability capability) const {
  std::vector<Architecture> chosen;
  std::ranges::copy_if(rows_, std::back_inserter(chosen),
                       [&](const Architecture& row) { return row.has(capability); });
  return Database(std::move(chosen));
}

Database Database::in_family(std::string_view family) const {
  std::vector<Architecture> chosen;
  std::ranges::copy_if(rows_, std::back_inserter(chosen),
                       [&](const Architecture& row) { return row.is_in_family(family); });
  if (chosen.empty()) require_known_family(family, rows_);
  return Database(std::move(chosen));
}

}  // namespace frit::impl
