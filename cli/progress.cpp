#include "progress.hpp"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <utility>

namespace frit::cli {
namespace {

void show_progress(const std::stop_token& stop, const std::string& activity) {
  constexpr std::chrono::duration<double> kTick(0.5);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  int ticks = 0;
  while (!stopped.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) {
    std::fprintf(stderr, "\r%s... %.1f s", activity.c_str(), ++ticks * kTick.count());
  }
  if (ticks > 0) std::fputs("\r\x1b[K", stderr);
}

}  // namespace

Progress::Progress(std::string activity, bool is_shown) {
  if (is_shown && isatty(STDERR_FILENO) != 0)
    ticker_ = std::jthread(show_progress, std::move(activity));
}

}  // namespace frit::cli
