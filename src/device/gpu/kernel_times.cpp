#include "device/gpu/kernel_times.hpp"

#include <cmath>

#include "runtime/stopwatch.hpp"

namespace frit::impl::gpu {
namespace {

int64_t nanoseconds_between(const Driver& driver, const Owned& first, const Owned& second) {
  float milliseconds = 0;
  driver.perform(driver.elapsed_time, &milliseconds, first.get(), second.get());
  return std::llround(static_cast<double>(milliseconds) * 1e6);
}

}  // namespace

std::vector<KernelTime> kernel_times(const Context& context,
                                     std::span<const std::shared_ptr<Work>> runs) {
  if (runs.empty()) return {};
  const Driver& driver = *context.driver;
  const Scope scope(context);

  // A driver gives only the time between two events, so one on an idle stream stands for now.
  const Owned idle = new_stream(context, kStreamNonBlocking);
  const Owned present = new_event(context, kEventDefault);
  driver.perform(driver.record_event, present.get(), idle.get());
  driver.perform(driver.wait_for_event, present.get());
  const Owned& origin = runs.front()->marks.front();
  const int64_t now = steady_nanoseconds();
  const int64_t origin_time = now - nanoseconds_between(driver, origin, present);

  std::vector<KernelTime> times;
  for (const std::shared_ptr<Work>& run : runs) {
    int64_t start = origin_time + nanoseconds_between(driver, origin, run->marks.front());
    const size_t first = times.size();
    for (const std::string& name : run->launch_names) times.push_back({.name = name});
    for (size_t step = 0; step < run->timed_launches.size(); ++step) {
      const int64_t duration = nanoseconds_between(driver, run->marks[step], run->marks[step + 1]);
      KernelTime& time = times[first + run->timed_launches[step]];
      if (time.start == 0) time.start = start;
      time.duration += duration;
      start += duration;
    }
  }
  return times;
}

}  // namespace frit::impl::gpu
