#include "schedule/cascades.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "fusion/traits.hpp"
#include "kernel/footprint.hpp"

namespace frit::impl::schedule {
namespace {

using fusion::BufferId;

template <class Access>
std::set<BufferId> buffers_with(const BoundKernel& bound) {
  std::set<BufferId> found;
  for (const tile::Instruction& value : bound.kernel.values) {
    if (value.is<Access>()) found.insert(bound.buffers[value.buffer()]);
  }
  return found;
}

/// A cascade may repeat or skip tasks of a kernel, and runs them between those of other kernels.
bool can_run_in_stripes(const BoundKernel& bound) {
  const tile::Kernel& kernel = bound.kernel;
  const std::set<BufferId> loaded = buffers_with<inst::Load>(bound);
  const auto updates = [&](const tile::Instruction& value) {
    return value.is<inst::Store>() &&
           (value.combine() || loaded.contains(bound.buffers[value.buffer()]));
  };
  return !bound.overwrites_input && !kernel.has<inst::Check>() && !tile::scatters(kernel) &&
         !tile::find_ordered(kernel) && std::ranges::none_of(kernel.values, updates);
}

/// A *link* is a buffer that could roll between the kernel at its position and the next.
class CascadeChooser {
 public:
  CascadeChooser(std::span<const BoundKernel* const> kernels,
                 std::span<const fusion::Buffer> buffers, const Tuning& tuning, int lanes)
      : kernels_(kernels),
        buffers_(buffers),
        tuning_(tuning),
        rates_(tuning.cascade.value()),
        lanes_(lanes) {
    for (const BoundKernel* bound : kernels) {
      for (const BufferId buffer : buffers_with<inst::Load>(*bound)) ++uses_[buffer];
      for (const BufferId buffer : buffers_with<inst::Store>(*bound)) ++uses_[buffer];
    }
    for (size_t position = 0; position + 1 < kernels.size(); ++position) add_link(position);
  }

  /// Takes the largest links first, since they save the most for the cache that they need.
  [[nodiscard]] std::map<size_t, BufferId> choose() const {
    std::vector<size_t> order;
    for (const auto& [position, buffer] : links_) order.push_back(position);
    std::ranges::stable_sort(order, std::greater(), [&](size_t link) { return bytes_of(link); });
    std::map<size_t, BufferId> taken;
    for (const size_t link : order) {
      size_t first = link;
      size_t last = link + 1;
      while (first > 0 && taken.contains(first - 1)) --first;
      while (taken.contains(last)) ++last;
      if (!is_legal(first, last) || gain(first, last) <= gain(first, link) + gain(link + 1, last)) {
        continue;
      }
      taken.emplace(link, links_.at(link));
    }
    return taken;
  }

 private:
  void add_link(size_t position) {
    const BoundKernel& producer = *kernels_[position];
    const BoundKernel& consumer = *kernels_[position + 1];
    const std::set<BufferId> stored = buffers_with<inst::Store>(producer);
    if (stored.size() != 1) return;
    const BufferId buffer = *stored.begin();
    const double cached =
        rates_.least_share_of_l2 * tuning_.cores * static_cast<double>(tuning_.l2_bytes);
    if (buffers_[buffer].kind == fusion::Buffer::Kind::Temporary && uses_.at(buffer) == 2 &&
        estimated_bytes(buffer) > cached && buffers_with<inst::Load>(consumer).contains(buffer) &&
        can_run_in_stripes(producer) && can_run_in_stripes(consumer)) {
      links_.emplace(position, buffer);
    }
  }

  [[nodiscard]] double estimated_bytes(BufferId buffer) const {
    return fusion::estimated_bytes(buffers_[buffer].type);
  }
  [[nodiscard]] double bytes_of(size_t link) const { return estimated_bytes(links_.at(link)); }

  /// The numbers of the buffers that roll for the kernel at `position`, in the cascade of the
  /// kernels from `first` to `last`.
  [[nodiscard]] std::vector<int> rolling_in(size_t position, size_t first, size_t last) const {
    std::vector<int> numbers;
    if (position > first) numbers.push_back(kernels_[position]->find(links_.at(position - 1)));
    if (position < last) numbers.push_back(kernels_[position]->find(links_.at(position)));
    return numbers;
  }

  /// The last kernel stores its results while the others still load their operands.
  [[nodiscard]] bool is_legal(size_t first, size_t last) const {
    const std::set<BufferId> results = buffers_with<inst::Store>(*kernels_[last]);
    for (size_t position = first; position <= last; ++position) {
      const BoundKernel& bound = *kernels_[position];
      if (tile::axes_with_footprints(bound.kernel, rolling_in(position, first, last)) == 0 ||
          std::ranges::any_of(buffers_with<inst::Load>(bound),
                              [&](BufferId buffer) { return results.contains(buffer); })) {
        return false;
      }
    }
    return true;
  }

  /// The nanoseconds of all cores that a cascade saves, compared with one kernel after another.
  [[nodiscard]] double gain(size_t first, size_t last) const {
    if (first == last) return 0;
    const double stripe = rates_.stripe_share_of_l2 * static_cast<double>(tuning_.l2_bytes);
    double cached = 0;
    double upstream = 0;  // The time of the kernels so far.
    double saved = 0;
    for (size_t position = first; position <= last; ++position) {
      const tile::Kernel& kernel = kernels_[position]->kernel;
      const std::vector<int> rolling = rolling_in(position, first, last);
      const int axes = tile::axes_with_footprints(kernel, rolling);
      for (const int buffer : rolling) {
        const tile::Footprint footprint = tile::footprint_of(kernel, buffer, axes).value();
        const double held = estimate(footprint.bytes) + stripe;
        cached += 2 * held;
        if (footprint.is_stored) continue;
        // Wherever a core starts, it computes again what its neighbour has.
        const double bytes = bytes_of(position - 1);
        saved += (bytes * rates_.nanoseconds_per_spilled_byte) -
                 (rates_.starts_per_core * tuning_.cores * upstream * held / bytes);
      }
      cached += reread_bytes(kernel);
      upstream += nanoseconds_of(kernel);
    }
    return cached > rates_.most_share_of_l2 * static_cast<double>(tuning_.l2_bytes) ? -INFINITY
                                                                                    : saved;
  }

  /// What every stripe loads again, such as weights.
  [[nodiscard]] static double reread_bytes(const tile::Kernel& kernel) {
    const std::vector<tile::AxisSet> varying = tile::varying_axes(kernel);
    const int outermost = kernel.parallel_axes().list().front();
    double bytes = 0;
    for (tile::ValueId id = 0; id < varying.size(); ++id) {
      if (!kernel[id].is<inst::Load>() || varying[id].contains(outermost)) continue;
      bytes += estimate(tile::point_count(kernel, varying[id])) * bit_width(kernel[id].type) / 8;
    }
    return bytes;
  }

  [[nodiscard]] double nanoseconds_of(const tile::Kernel& kernel) const {
    const std::vector<tile::AxisSet> varying = tile::varying_axes(kernel);
    double operations = 0;
    for (tile::ValueId id = 0; id < varying.size(); ++id) {
      if (!kernel[id].reduces() && !kernel[id].op()) continue;
      operations += estimate(tile::point_count(kernel, varying[id] | kernel[id].inner));
    }
    return operations / lanes_ * rates_.nanoseconds_per_operation;
  }

  std::span<const BoundKernel* const> kernels_;
  std::span<const fusion::Buffer> buffers_;
  const Tuning& tuning_;
  const CascadeTuning& rates_;
  int lanes_;
  std::map<BufferId, int> uses_;  ///< The kernels that load it, plus those that store it.
  std::map<size_t, BufferId> links_;
};

}  // namespace

std::map<size_t, BufferId> choose_rolling_buffers(std::span<const BoundKernel* const> kernels,
                                                  std::span<const fusion::Buffer> buffers,
                                                  const Tuning& tuning, int lanes) {
  if (!tuning.cascade) return {};
  return CascadeChooser(kernels, buffers, tuning, lanes).choose();
}

}  // namespace frit::impl::schedule
