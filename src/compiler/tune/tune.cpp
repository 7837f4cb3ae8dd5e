#include "compiler/tune/tune.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>

#include "compiler/tune/trial.hpp"
#include "support/disk_cache.hpp"
#include "support/encoding.hpp"
#include "support/os/build_id.hpp"
#include "symbolic/expr_codec.hpp"

namespace frit::impl {
namespace {

using Clock = std::chrono::steady_clock;

/// A plan has to be so much faster to count, since less may be noise.
constexpr double kLeastGain = 1.03;
constexpr double kLeastGainOfProgram = 1.01;
/// A kernel with less of the time is not worth compiling again.
constexpr double kLeastShare = 0.002;
constexpr Seconds kLeastTurn(0.01);
/// No run is given up sooner, however small the budget.
constexpr Seconds kLeastPatience(10);

double sum_of(std::span<const double> times) {
  return std::reduce(times.begin(), times.end());
}

/// Launches that share their code share their plan, so all is counted by the untuned program's
/// kernels.
class Tuner {
 public:
  using Choices = std::vector<Departure>;

  Tuner(const Program& untuned, const TuningJob& job)
      : job_(job),
        budget_(job.seconds),
        untuned_(untuned, job.device, job.frozen),
        trial_(untuned_, job.frozen),
        best_(untuned.kernels.size()) {
    const Clock::time_point before = Clock::now();
    std::ignore = trial_.time(untuned_, std::max(budget_, kLeastPatience));
    first_run_ = Clock::now() - before;
  }

  Departures run() {
    const std::span<const Departure> changes = single_departures();
    const Seconds search = budget_ - (2 * time_of_turn() * turns_to_confirm());
    std::unique_ptr<Executable> leader;
    for (size_t round = 0; round < changes.size(); ++round) {
      if (round > 0 && Clock::now() - start_ >= search) break;
      job_.show_progress(fmt::format("round {} of {}", round + 1, changes.size()));
      if (try_change(leader ? *leader : untuned_, changes[round])) leader = build(best_);
    }
    return leader ? confirmed(*leader) : Departures();
  }

 private:
  using Times = std::array<std::vector<double>, 2>;

  /// Of both sides of a race.
  [[nodiscard]] Seconds time_of_turn() const {
    return 2 * (first_run_ + std::max(2 * first_run_, kLeastTurn));
  }

  /// For a race that should take no more than this share of the budget.
  [[nodiscard]] int turns_within(double share, int most) const {
    return static_cast<int>(std::clamp<double>(share * budget_ / time_of_turn(), 1, most));
  }

  [[nodiscard]] int turns_to_confirm() const { return turns_within(1. / 8, 8); }

  [[nodiscard]] Departures by_launch(const Choices& choices) const {
    Departures departures;
    for (const Launch& launch : untuned_.program().launches) {
      if (choices[launch.kernel] != Departure()) departures[launch.name] = choices[launch.kernel];
    }
    return departures;
  }

  [[nodiscard]] std::unique_ptr<Executable> build(const Choices& choices) const {
    return std::make_unique<Executable>(job_.compile(by_launch(choices)), job_.device, job_.frozen);
  }

  /// By kernel, for each of the two: its usual time. They take turns, so that a change in the
  /// machine's speed meets both, and each turn starts with a run that only fills the caches.
  [[nodiscard]] Times race(const Executable& first, const Executable& second, int turns) const {
    const std::array runners{&first, &second};
    const Seconds patience = std::max(20 * first_run_, kLeastPatience);
    std::array<std::vector<std::vector<double>>, 2> samples;
    samples.fill(std::vector<std::vector<double>>(best_.size()));
    for (int turn = 0; turn < 2 * turns; ++turn) {
      const Executable& runner = *runners[turn % 2];
      std::ignore = trial_.time(runner, patience);
      const Clock::time_point start = Clock::now();
      for (int count = 0; count < 2 || Clock::now() - start < kLeastTurn; ++count) {
        for (std::vector<double>& of_kernel : samples[turn % 2]) of_kernel.push_back(0);
        for (auto launch = untuned_.program().launches.begin();
             const double time : trial_.time(runner, patience)) {
          samples[turn % 2][(launch++)->kernel].back() += time;
        }
      }
    }
    Times times;
    for (const size_t side : {0, 1}) {
      for (std::vector<double>& of_kernel : samples[side]) {
        // Other processes only ever add time, so the lower quartile is steadier than the median.
        const auto quartile = of_kernel.begin() + (std::ssize(of_kernel) / 4);
        std::ranges::nth_element(of_kernel, quartile);
        times[side].push_back(*quartile);
      }
    }
    return times;
  }

  /// By kernel: whether its code differs between the two.
  [[nodiscard]] std::vector<bool> differences(const Program& a, const Program& b) const {
    std::vector<bool> differs(best_.size());
    for (size_t position = 0; const Launch& launch : untuned_.program().launches) {
      differs[launch.kernel] =
          a.kernels[a.launches[position].kernel] != b.kernels[b.launches[position].kernel];
      ++position;
    }
    return differs;
  }

  /// Gives whether any kernel has taken it.
  bool try_change(const Executable& leader, const Departure& change) {
    Choices tried = best_;
    for (size_t kernel = 0; kernel < tried.size(); ++kernel) {
      if (shares_.empty() || shares_[kernel] >= kLeastShare)
        tried[kernel] = combined(tried[kernel], change);
    }
    const std::unique_ptr<Executable> challenger = build(tried);
    const std::vector<bool> differs = differences(leader.program(), challenger->program());
    if (std::ranges::count(differs, true) == 0) return false;
    const auto [before, after] = race(leader, *challenger, turns_within(1. / 16, 3));
    shares_.clear();
    for (const double time : before) shares_.push_back(time / sum_of(before));
    const Choices earlier = best_;
    for (size_t kernel = 0; kernel < tried.size(); ++kernel) {
      if (differs[kernel] && after[kernel] * kLeastGain < before[kernel])
        best_[kernel] = tried[kernel];
    }
    return best_ != earlier;
  }

  /// Among so many races, some are won by luck. And a plan may only have moved time to the next
  /// kernel.
  Departures confirmed(const Executable& leader) {
    job_.show_progress("confirming");
    const auto [before, after] = race(untuned_, leader, turns_to_confirm());
    for (size_t kernel = 0; kernel < best_.size(); ++kernel) {
      if (after[kernel] * kLeastGain > before[kernel]) best_[kernel] = {};
    }
    if (by_launch(best_).empty()) return {};
    const auto [old_times, new_times] = race(untuned_, *build(best_), turns_to_confirm());
    if (sum_of(new_times) * kLeastGainOfProgram > sum_of(old_times)) return {};
    for (int kernel = 0; kernel < std::ssize(best_); ++kernel) {
      if (best_[kernel] == Departure()) continue;
      const Launch& first =
          *std::ranges::find(untuned_.program().launches, kernel, &Launch::kernel);
      job_.log(fmt::format("tuned {} from {:.1f} to {:.1f} us with {}", first.name,
                           old_times[kernel] / 1e3, new_times[kernel] / 1e3,
                           to_string(best_[kernel])));
    }
    return by_launch(best_);
  }

  const TuningJob& job_;
  Clock::time_point start_ = Clock::now();
  Seconds budget_;
  Seconds first_run_{};
  Executable untuned_;
  TrialRun trial_;
  Choices best_;
  std::vector<double> shares_;  ///< Of the time, by kernel. Empty before the first race.
};

/// All that the result depends on, apart from the machine, which the cache belongs to.
std::vector<std::byte> key_of_tuning(const Program& program, const TuningJob& job) {
  Encoder key;
  key.put_bytes(build_id());
  key.put(job.seconds, default_pool().thread_count(), program.signature, program.kernels,
          program.launches, program.steps);
  return std::move(key).finish();
}

}  // namespace

Departures tune(const Program& untuned, const TuningJob& job) {
  const std::vector<std::byte> key = key_of_tuning(untuned, job);
  const DiskCache* cache = build_id().empty() ? nullptr : job.cache;
  if (const auto found = cache == nullptr ? std::nullopt : cache->find(key))
    return Decoder(*found).take<Departures>();
  Departures departures;
  try {
    departures = Tuner(untuned, job).run();
  } catch (const Error& error) {
    job.show_progress("");
    job.log(fmt::format("did not tune: {}", error.what()));
    if (error.status() == Status::OutOfMemory) return {};  // Another try may succeed.
  } catch (...) {
    job.show_progress("");
    throw;
  }
  job.show_progress("");
  Encoder value;
  value.put(departures);
  if (cache != nullptr) cache->store(key, value.bytes());
  return departures;
}

}  // namespace frit::impl
