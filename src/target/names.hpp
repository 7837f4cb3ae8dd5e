// The names of targets. Letter case and the spaces around them do not count.
#pragma once

#include <string>
#include <string_view>

namespace frit::impl {

/// A processor, and the two switches that an AMD target may have.
struct TargetName {
  std::string processor;
  bool sramecc = false;  ///< On-chip memory corrects its errors.
  bool xnack = false;    ///< Memory accesses are replayed after a page fault.
};

/// Reads "gfx90a:sramecc+:xnack-". Only a + switches a feature on. Other features than these two
/// are left off, since drivers may report more, unless they look like a misspelling.
[[nodiscard]] TargetName parse_target_name(std::string_view text);
/// The one spelling that the database uses: "gfx90a:sramecc+:xnack+", with nothing that is off.
[[nodiscard]] std::string to_string(const TargetName& name);

}  // namespace frit::impl
