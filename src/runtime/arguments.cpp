#include "runtime/arguments.hpp"

#include "support/error.hpp"

namespace frit::impl {

void refuse_count(std::span<const TensorSpec> specs, size_t given, std::string_view role) {
  std::vector<std::string_view> names;
  for (const TensorSpec& spec : specs) names.emplace_back(spec.name);
  fail(Status::InvalidArguments, "the graph has {} {}{} ({}), but got {}", specs.size(), role,
       specs.size() == 1 ? "" : "s", join(names), given);
}

}  // namespace frit::impl
