#pragma once

#include <string>
#include <thread>

namespace frit::cli {

/// While it lasts, and once that is over half a second, a terminal shows a line with the activity
/// and its seconds. The line is wiped at the end. A file or a pipe gets nothing.
class Progress {
 public:
  explicit Progress(std::string activity);

 private:
  std::jthread ticker_;
};

}  // namespace frit::cli
