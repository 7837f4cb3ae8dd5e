// The runs that a GPU has been given, until they are over. No thread watches the device: whoever
// needs to know asks the driver.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "device/gpu/context.hpp"
#include "device/gpu/spares.hpp"
#include "runtime/executable.hpp"
#include "runtime/scheduler.hpp"

namespace frit::impl::gpu {

class Timeline;
struct Outcomes;

/// One run on one stream. Its submitter fills it in, and then hands it to `Timeline::add`.
struct Work final : DeviceEvent, std::enable_shared_from_this<Work> {
  /// A launch that checks indices.
  struct Probe {
    const Launch* launch;
    FaultRecords::Lent record;
  };

  explicit Work(Timeline& owner) : timeline(owner) {}

  [[nodiscard]] bool has_ended() noexcept override;
  void wait() noexcept override;
  [[nodiscard]] std::exception_ptr failure() noexcept override;

  /// Whether what is queued on `later` from now on is sure to start after it.
  [[nodiscard]] bool precedes(Handle later) const {
    return is_queued && !is_captured && stream == later;
  }

  Timeline& timeline;
  const Executable* executable = nullptr;
  Handle stream = nullptr;
  /// A run in a graph may be replayed at any time, so it is over only when its executable goes.
  bool is_captured = false;
  std::optional<Handle> replays_on;  ///< The only stream that does, if Frit itself captured it.
  SpareEvents::Lent end;             ///< Unless it is captured.
  /// If it is the replay of a graph of Frit's own: the captured run, which has the probes.
  std::shared_ptr<const Work> replayed;
  std::vector<Probe> probes;
  std::vector<int64_t> sizes;                ///< Only if there are probes.
  std::vector<std::shared_ptr<Work>> after;  ///< It fails if one of these does.
  /// If it is timed: an event before the first launch, and one after each.
  std::vector<Owned> marks;
  std::vector<int> timed_launches;  ///< The position in the program of each of those launches.
  std::vector<std::string> launch_names;  ///< By position.
  std::shared_ptr<Outcomes> outcomes;     ///< Where to leave its own. It may be null.

  // The timeline writes these.
  uint64_t serial = 0;
  std::exception_ptr thrown;  ///< Written once, before `is_over`.
  std::atomic<bool> is_queued = false;
  std::atomic<bool> is_over = false;
  std::atomic<bool> is_failure_known = false;  ///< Whether its event has reported `thrown`.
};

/// Throws the first fault that the kernels of `work` have recorded, and clears them all. A replay
/// of a graph may be writing one meanwhile.
void report_faults(const Work& work);

/// What the runs of one queue leave when they are over. The timeline's mutex guards it.
struct Outcomes {
  std::shared_ptr<Work> first_failed;
  std::vector<std::shared_ptr<Work>> timed;
};

/// Safe to use from many threads.
class Timeline {
 public:
  explicit Timeline(const Context& context) : context_(context) {}

  /// Marks the end of `work`, whose steps are on its stream. If that is an `Error`, the work is
  /// over. It needs a `Scope`.
  void add(const std::shared_ptr<Work>& work);
  /// Notices the work that has ended.
  void poll() noexcept;
  /// Whether much work has come since the last `poll`, or a kernel has recorded a fault. It asks
  /// nothing of the driver.
  [[nodiscard]] bool is_poll_due();
  [[nodiscard]] const Context& context() const { return context_; }
  /// Blocks until `work` is over, unless it is captured.
  void wait(const Work& work) noexcept;
  /// Blocks until all the work of `executable` is over.
  void retire(const Executable& executable) noexcept;

  enum class Failures : uint8_t { All, NotYetKnown };
  /// Throws and forgets the first failure in `outcomes`, or else one of a graph's replay.
  void report(Outcomes& outcomes, Failures wanted);
  /// In order of submission.
  [[nodiscard]] std::vector<std::shared_ptr<Work>> take_timed(Outcomes& outcomes);

 private:
  using Lane = std::deque<std::shared_ptr<Work>>;

  /// Whether any of the lane's work has ended. The mutex must be held.
  bool advance(Lane& lane) noexcept;
  void conclude(const std::shared_ptr<Work>& work, Result result) noexcept;
  [[nodiscard]] std::shared_ptr<Work> last_work_of(const Executable& executable);

  const Context& context_;
  std::mutex mutex_;
  uint64_t added_count_ = 0;
  uint64_t added_at_last_poll_ = 0;
  std::map<Handle, Lane> lanes_;  ///< By stream: the work that is not over, oldest first.
  std::vector<std::shared_ptr<Work>> captured_;
};

}  // namespace frit::impl::gpu
