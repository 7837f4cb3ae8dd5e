// Runs that come again with the very same arguments become graphs of the driver, which launches all
// their kernels in one call.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "device/gpu/context.hpp"
#include "device/gpu/timeline.hpp"
#include "runtime/accelerator.hpp"

namespace frit::impl::gpu {

/// Safe to use from many threads. It holds no lock while a run is issued.
class Replays {
 public:
  /// Puts the steps of the run on the stream of the given work.
  using Issue = std::function<void(const std::shared_ptr<Work>&)>;

  explicit Replays(const Context& context) : context_(context) {}

  /// Queues a graph that does `run` for `work`, or else gives false. It needs a `Scope`.
  [[nodiscard]] bool try_replay(const BoundRun& run, const std::shared_ptr<Work>& work,
                                const Issue& issue);
  /// Its runs must be over.
  void forget(const Executable& executable) noexcept;

 private:
  /// All that the launches of a run depend on.
  using Key = std::vector<int64_t>;

  struct Replay {
    Owned instance;
    std::shared_ptr<Work> captured;  ///< It holds the memory and the fault records of the graph.
    std::weak_ptr<Work> last;
  };
  struct History {
    std::set<Key> seen_once;
    std::map<Key, Replay> replays;
    bool cannot_be_captured = false;
  };

  /// Null unless the run has come before, and can be captured.
  [[nodiscard]] Replay* replay_for(Key key, const Work& work, const Issue& issue);
  [[nodiscard]] Replay capture(const std::shared_ptr<Work>& captured, const Issue& issue);
  /// Replays of one graph share its fault records, so they may not overlap if it has any.
  [[nodiscard]] bool claim(Replay& replay, const std::shared_ptr<Work>& work);
  [[nodiscard]] const GraphCalls& calls();

  const Context& context_;
  std::mutex mutex_;
  std::optional<GraphCalls> calls_;
  std::map<const Executable*, History> histories_;
};

}  // namespace frit::impl::gpu
