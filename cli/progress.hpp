#pragma once

#include <string>
#include <thread>

namespace frit::cli {

/// While it lasts, and once that is over half a second, a terminal shows a line with the activity
/// and its seconds. The line is wiped at the end. A file or a pipe gets nothing.
class Progress {
 public:
  /// It is not shown while the library tunes, which has a line of its own.
  explicit Progress(std::string activity, bool is_shown = true);

 private:
  std::jthread ticker_;
};

}  // namespace frit::cli
