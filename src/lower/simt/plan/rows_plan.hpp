// The form that suits any kernel. A row is a point of the parallel axes, and a team of threads
// shares out its inner axes. Pointwise kernels have teams of one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lower/simt/plan/problem.hpp"
#include "lower/simt/plan/team.hpp"

namespace frit::impl::simt {

/// How the members of a team, or the teams of a block, share out the points along some axes.
struct Share {
  std::vector<int> order;  ///< Of the axes.
  int width = 1;           ///< Neighbours that go to one thread.
  int copies = 1;          ///< Of such groups, that one thread works on at once.
};

struct RowsPlan {
  int threads = 0;
  Team team;
  Share rows;
  /// The other parallel axes, if no block crosses the end of the fastest one.
  std::vector<int> lines;
  /// A short parallel axis, such as that of an image's colours, that each thread takes whole.
  std::optional<int> thin_axis;
  std::map<tile::AxisSet, Share> inner;  ///< By the inner axes of a stage.
  bool is_serial = false;                ///< A scatter, whose updates keep their order.

  [[nodiscard]] int teams() const { return threads / team.size; }
};

[[nodiscard]] RowsPlan plan_rows(const Problem& problem);
[[nodiscard]] std::string to_string(const RowsPlan& plan);

}  // namespace frit::impl::simt
