#include "target/names.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "support/error.hpp"
#include "support/suggest.hpp"

namespace frit::impl {

TargetName parse_target_name(std::string_view text) {
  constexpr std::array<std::string_view, 2> kFeatures{"sramecc", "xnack"};
  std::string rest = plain_name(text);
  std::map<std::string, bool> switches;
  for (size_t colon = rest.rfind(':'); colon != std::string::npos; colon = rest.rfind(':')) {
    std::string feature = rest.substr(colon + 1);
    rest.resize(colon);
    const bool on = feature.ends_with('+');
    require(on || feature.ends_with('-'), Status::InvalidArguments,
            "the feature '{}' of the target '{}' must end in + or -", feature, text);
    feature.pop_back();
    if (std::ranges::find(kFeatures, feature) == kFeatures.end()) {
      const std::string meant = suggest(feature, kFeatures);
      require(meant.empty(), Status::InvalidArguments, "unknown feature '{}' in the target '{}'{}",
              feature, text, meant);
    }
    require(switches.emplace(feature, on).first->second == on, Status::InvalidArguments,
            "the target '{}' switches {} both on and off", text, feature);
  }
  return {.processor = rest, .sramecc = switches["sramecc"], .xnack = switches["xnack"]};
}

std::string to_string(const TargetName& name) {
  return name.processor + (name.sramecc ? ":sramecc+" : "") + (name.xnack ? ":xnack+" : "");
}

}  // namespace frit::impl
