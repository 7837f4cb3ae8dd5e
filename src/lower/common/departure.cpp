#include "lower/common/departure.hpp"

#include <array>
#include <cmath>
#include <vector>

#include "support/format.hpp"

namespace frit::impl {

double scaled(double size, int doublings) {
  return std::ldexp(size, doublings);
}

std::span<const Departure> single_departures() {
  static constexpr std::array<Departure, 18> kAll{{
      {.rank = 1},
      {.rows = 1},
      {.rows = -1},
      {.columns = 1},
      {.columns = -1},
      {.rank = 2},
      {.depth = -1},
      {.depth = 1},
      {.omits_prefetches = true},
      {.most_vectors = 2},
      {.flips_streaming = true},
      {.rows = 2},
      {.rows = -2},
      {.columns = 3},
      {.columns = -3},
      {.rank = 3},
      {.depth = -2},
      {.most_vectors = 1},
  }};
  return kAll;
}

Departure combined(Departure base, const Departure& change) {
  const auto take = [&](auto field) {
    if (change.*field != Departure().*field) base.*field = change.*field;
  };
  for (const auto field : {&Departure::rank, &Departure::most_vectors, &Departure::rows,
                           &Departure::columns, &Departure::depth}) {
    take(field);
  }
  take(&Departure::flips_streaming);
  take(&Departure::omits_prefetches);
  return base;
}

std::string to_string(const Departure& departure) {
  std::vector<std::string> parts;
  const auto add_size = [&](std::string_view name, int doublings) {
    if (doublings != 0) parts.push_back(fmt::format("{} x{}", name, scaled(1, doublings)));
  };
  if (departure.rank != 0) parts.push_back(fmt::format("rank {}", departure.rank));
  add_size("rows", departure.rows);
  add_size("columns", departure.columns);
  add_size("depth", departure.depth);
  if (departure.most_vectors != Departure().most_vectors)
    parts.push_back(fmt::format("unrolling {}", departure.most_vectors));
  if (departure.flips_streaming) parts.emplace_back("other streaming");
  if (departure.omits_prefetches) parts.emplace_back("no prefetches");
  return join(parts);
}

}  // namespace frit::impl
