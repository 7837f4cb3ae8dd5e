// The threads of a block that share one row.
#pragma once

namespace frit::impl::simt {

inline constexpr int kUsualThreads = 256;
/// A larger block leaves a thread too few registers to hold its part of a row.
inline constexpr int kMostTeamSize = 512;
/// So many threads with neighbouring wide accesses fill a line of the cache.
inline constexpr int kThreadsPerLine = 8;

/// `size` threads that lie `stride` apart. Both are powers of two, and such teams fill the block.
struct Team {
  int size = 1;
  int stride = 1;  ///< 1, or else the number of teams.
};

}  // namespace frit::impl::simt
