#include "support/suggest.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "support/error.hpp"
#include "support/format.hpp"

namespace frit::impl {
namespace {

bool same_letter(unsigned char a, unsigned char b) {
  return std::tolower(a) == std::tolower(b);
}

/// Levenshtein's distance, ignoring letter case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (same_letter(letter, b[j]) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

/// `known`, from the nearest to `name` on.
std::vector<std::string_view> by_nearness(std::string_view name,
                                          std::span<const std::string_view> known) {
  constexpr size_t kLongest = 64;  // A damaged file may offer megabytes as a name.
  name = name.substr(0, kLongest);
  // Of two names that are equally far, the one that starts more like `name` is nearer.
  std::multimap<std::pair<size_t, ptrdiff_t>, std::string_view> by_remoteness;
  for (const std::string_view other : known) {
    const ptrdiff_t unlike = name.end() - std::ranges::mismatch(name, other, same_letter).in1;
    by_remoteness.emplace(std::pair(edit_distance(name, other), unlike), other);
  }
  std::vector<std::string_view> sorted;
  for (const auto& [remoteness, other] : by_remoteness) sorted.push_back(other);
  return sorted;
}

}  // namespace

std::string plain_name(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  std::string name(text.substr(0, text.find_last_not_of(kSpaces) + 1));
  for (char& letter : name) letter = std::tolower(static_cast<unsigned char>(letter));
  return name;
}

size_t position_of_name(std::string_view name, std::span<const std::string_view> choices,
                        std::string_view what) {
  const std::string plain = plain_name(name);
  const auto found = std::ranges::find(choices, plain);
  if (found != choices.end()) return found - choices.begin();
  fail(Status::InvalidArguments, "unknown {} '{}' (there are {}){}", what, name, join(choices),
       suggest(plain, choices));
}

std::vector<size_t> positions_of_names(std::span<const std::string_view> given,
                                       std::span<const std::string_view> known,
                                       std::string_view what) {
  std::vector<size_t> positions;
  std::vector<bool> is_taken(known.size());
  for (const std::string_view name : given) {
    const size_t position = std::ranges::find(known, name) - known.begin();
    if (position == known.size()) {
      fail(Status::InvalidArguments, "there is no {0} '{1}'; the {0}s are [{2}]{3}", what, name,
           join(known), suggest(name, known));
    }
    if (is_taken[position]) {
      fail(Status::InvalidArguments, "{0} '{1}' is named twice; the {0}s are [{2}]", what, name,
           join(known));
    }
    is_taken[position] = true;
    positions.push_back(position);
  }
  return positions;
}

std::string suggest(std::string_view name, std::span<const std::string_view> known) {
  if (known.empty()) return "";
  const std::string_view nearest = by_nearness(name, known).front();
  if (edit_distance(name, nearest) > (name.size() / 2) + 1) return "";
  return fmt::format("; did you mean '{}'?", nearest);
}

std::string name_nearest(std::string_view name, std::span<const std::string_view> known) {
  constexpr size_t kMost = 3;
  std::vector<std::string_view> nearest = by_nearness(name, known);
  nearest.resize(std::min(nearest.size(), kMost));
  if (nearest.empty()) return "";
  return fmt::format("; the nearest {} {}", nearest.size() == 1 ? "is" : "are", join(nearest));
}

}  // namespace frit::impl
