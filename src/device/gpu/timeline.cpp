#include "device/gpu/timeline.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime/run_error.hpp"
#include "support/error.hpp"

namespace frit::impl::gpu {
namespace {

bool is_over(const std::shared_ptr<Work>& work) {
  return work->is_over;
}

bool has_recorded_fault(const std::shared_ptr<Work>& work) {
  const Work& probed = work->replayed ? *work->replayed : *work;
  return std::ranges::any_of(probed.probes, [](const Work::Probe& probe) {
    return std::atomic_ref(probe.record->check).load() != 0;
  });
}

}  // namespace

void report_faults(const Work& work) {
  Fault first;
  const Launch* faulted = nullptr;
  for (const Work::Probe& probe : work.probes | std::views::reverse) {
    const std::atomic_ref check(probe.record->check);
    if (check.load() == 0) continue;
    first = {.check = check.exchange(0), .index = std::atomic_ref(probe.record->index).load()};
    faulted = probe.launch;
  }
  if (faulted != nullptr) report_fault(first, faulted->checks, work.sizes);
}

bool Work::has_ended() noexcept {
  if (is_captured || is_over) return true;
  timeline.poll();
  return is_over;
}

void Work::wait() noexcept {
  timeline.wait(*this);
}

std::exception_ptr Work::failure() noexcept {
  if (!is_captured) {
    is_failure_known = true;
    return thrown;
  }
  try {
    fail(Status::InvalidArguments, "the run was captured in a graph, so it has no end to wait for");
  } catch (...) {
    return std::current_exception();
  }
}

void Timeline::add(const std::shared_ptr<Work>& work) {
  const Driver& driver = *context_.driver;
  try {
    const std::scoped_lock lock(mutex_);
    work->serial = ++added_count_;
    if (work->is_captured) {
      captured_.push_back(work);
    } else {
      driver.perform(driver.record_event, work->end.get(), work->stream);
      lanes_[work->stream].push_back(work);
    }
    work->is_queued = true;
  } catch (...) {
    // Nothing else could tell when its memory is free again.
    const Scope scope(context_, std::nothrow);
    if (!work->is_captured) driver.attempt(driver.wait_for_stream, work->stream);
    work->is_over = true;
    throw;
  }
}

void Timeline::poll() noexcept {
  const Scope scope(context_, std::nothrow);
  const std::scoped_lock lock(mutex_);
  added_at_last_poll_ = added_count_;
  for (bool may_advance = true; may_advance;) {
    bool has_advanced = false;
    for (auto& [stream, lane] : lanes_) has_advanced |= advance(lane);
    std::erase_if(lanes_, [](const auto& entry) { return entry.second.empty(); });
    may_advance = has_advanced && !lanes_.empty();
  }
}

bool Timeline::is_poll_due() {
  constexpr uint64_t kRunsBetweenPolls = 32;
  const std::scoped_lock lock(mutex_);
  return added_count_ - added_at_last_poll_ >= kRunsBetweenPolls ||
         std::ranges::any_of(lanes_, [](const auto& entry) {
           return std::ranges::any_of(entry.second, has_recorded_fault);
         });
}

bool Timeline::advance(Lane& lane) noexcept {
  const Driver& driver = *context_.driver;
  Result result = kSuccess;  // A failure is the whole device's, so any event reports it.
  const auto has_ended = [&](const std::shared_ptr<Work>& work) {
    const Result answer = driver.attempt(driver.query_event, work->end.get());
    if (result == kSuccess && answer != kNotReady) result = answer;
    return answer != kNotReady;
  };
  // The work of a stream ends in order, and mostly all of it has.
  const size_t count = lane.size();
  const size_t running =
      count == 0 || has_ended(lane.back())
          ? 0
          : lane.end() - std::partition_point(lane.begin(), lane.end() - 1, has_ended);
  while (lane.size() > running && std::ranges::all_of(lane.front()->after, is_over)) {
    conclude(lane.front(), result);
    lane.pop_front();
  }
  return lane.size() < count;
}

void Timeline::conclude(const std::shared_ptr<Work>& work, Result result) noexcept {
  const std::shared_ptr<Outcomes> outcomes = std::move(work->outcomes);
  const std::shared_ptr<const Work> replayed = std::move(work->replayed);
  try {
    if (result != kSuccess) context_.driver->check(result, "a run on " + context_.name);
    for (const auto& earlier : work->after) {
      if (earlier->thrown) std::rethrow_exception(earlier->thrown);
    }
    report_faults(replayed ? *replayed : *work);
    if (outcomes && !work->marks.empty()) outcomes->timed.push_back(work);
  } catch (...) {
    work->thrown = std::current_exception();
    if (outcomes && (!outcomes->first_failed || work->serial < outcomes->first_failed->serial)) {
      outcomes->first_failed = work;
    }
  }
  work->after.clear();
  work->probes.clear();
  work->is_over = true;
}

void Timeline::wait(const Work& work) noexcept {
  const Driver& driver = *context_.driver;
  while (!work.is_captured && !work.is_over) {
    const Scope scope(context_, std::nothrow);
    driver.attempt(driver.wait_for_event, work.end.get());  // The poll meets a failure again.
    poll();
  }
}

std::shared_ptr<Work> Timeline::last_work_of(const Executable& executable) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [stream, lane] : lanes_) {
    const auto last = std::ranges::find(lane.rbegin(), lane.rend(), &executable, &Work::executable);
    if (last != lane.rend()) return *last;
  }
  return nullptr;
}

void Timeline::retire(const Executable& executable) noexcept {
  while (const std::shared_ptr<Work> work = last_work_of(executable)) wait(*work);
  const std::scoped_lock lock(mutex_);
  for (const auto& work : captured_) {
    if (work->executable != &executable) continue;
    work->probes.clear();
    work->is_over = true;
  }
  std::erase_if(captured_, is_over);
}

void Timeline::report(Outcomes& outcomes, Failures wanted) {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Work> failed = std::move(outcomes.first_failed);
  if (failed && (wanted == Failures::All || !failed->is_failure_known)) {
    std::rethrow_exception(failed->thrown);
  }
  for (const auto& work : captured_) report_faults(*work);
}

std::vector<std::shared_ptr<Work>> Timeline::take_timed(Outcomes& outcomes) {
  poll();
  const std::scoped_lock lock(mutex_);
  std::ranges::sort(outcomes.timed, {}, &Work::serial);
  return std::exchange(outcomes.timed, {});
}

}  // namespace frit::impl::gpu
