#include "accuracy/measure.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <mutex>

#include "accuracy/host_functions.hpp"
#include "accuracy/op_kernel.hpp"
#include "accuracy/samples.hpp"
#include "support/arithmetic.hpp"
#include "support/hash.hpp"
#include "threads/parallel_for.hpp"

namespace frit::impl::accuracy {
namespace {

constexpr int64_t kBatchSize = 2048;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The distance between the numbers of type `Float` around `exact`.
template <class Float, class Wide>
Wide last_place(Wide exact) {
  using Limits = std::numeric_limits<Float>;
  const Wide magnitude = std::clamp<Wide>(std::fabs(exact), Limits::min(), Limits::max());
  const auto bits = std::bit_cast<uint64_t>(static_cast<double>(magnitude));
  const Wide power = std::bit_cast<double>(bits & std::bit_cast<uint64_t>(kInfinity));
  return (power > magnitude ? power / 2 : power) * Limits::epsilon();
}

template <class Float, class Wide>
bool is_rounded(Float computed, Wide exact) {
  return computed == static_cast<Float>(exact) && std::signbit(computed) == std::signbit(exact);
}

template <class Float, class Wide>
double error_in_ulps(Float computed, Wide exact) {
  if (std::isnan(computed) || std::isnan(exact)) {
    return std::isnan(computed) == std::isnan(exact) ? 0 : kInfinity;
  }
  if (std::signbit(computed) != std::signbit(exact)) return kInfinity;
  // Infinity counts as the number that follows the largest one.
  const Wide largest = std::numeric_limits<Float>::max();
  const Wide overflow = largest + last_place<Float>(largest);
  const Wide magnitude = std::fabs(exact);
  const Wide target = std::isinf(computed) ? std::min(magnitude, overflow) : magnitude;
  const Wide difference = std::min<Wide>(std::fabs(computed), overflow) - target;
  return static_cast<double>(std::fabs(difference) / last_place<Float>(exact));
}

template <class Float, class Wide>
class Measurement {
 public:
  Measurement(Op op, DType type, std::span<const Target> targets, const Inputs& inputs)
      : op_(op),
        inputs_(inputs),
        strided_(inputs.stride != 0 && type == DType::F32 && info(op).arity == 1) {
    const OpCall call{op, std::vector<Operand>(info(op).arity, {type}), type};
    for (const Target& target : targets) kernels_.emplace_back(call, target, full_lanes(target));
  }

  [[nodiscard]] std::vector<WorstCase> run() const {
    const int64_t count = strided_ ? ceil_div(int64_t{1} << 32, inputs_.stride) : inputs_.samples;
    const int64_t batches = ceil_div(count, kBatchSize);
    std::vector<WorstCase> worst(kernels_.size());
    std::mutex mutex;
    parallel_for(batches, [&](size_t batch) {
      const std::vector<WorstCase> found = run_batch(static_cast<int64_t>(batch));
      const std::scoped_lock lock(mutex);
      for (size_t i = 0; i < worst.size(); ++i) {
        if (found[i].ulps > worst[i].ulps) worst[i] = found[i];
      }
    });
    return worst;
  }

 private:
  using Batch = std::array<Float, kBatchSize>;

  void fill(int64_t batch, Batch& x, Batch& y) const {
    if (!strided_) return draw_samples<Float>(op_, hash_combine(inputs_.seed, batch), x, y);
    for (int64_t i = 0; i < kBatchSize; ++i) {
      x[i] = std::bit_cast<float>(static_cast<uint32_t>((batch * kBatchSize + i) * inputs_.stride));
    }
  }

  [[nodiscard]] std::vector<WorstCase> run_batch(int64_t batch) const {
    Batch x{};
    Batch y{};
    fill(batch, x, y);
    std::array<Wide, kBatchSize> exact{};
    std::ranges::transform(x, y, exact.begin(), host_function<Wide>(op_));

    Batch computed{};
    std::vector<void*> buffers{x.data(), y.data()};
    buffers.insert(buffers.begin() + info(op_).arity, computed.data());
    std::vector<WorstCase> results;
    for (const OpKernel& kernel : kernels_) {
      kernel.run(buffers, kBatchSize);
      WorstCase& worst = results.emplace_back();
      for (int64_t i = 0; i < kBatchSize; ++i) {
        if (is_rounded(computed[i], exact[i])) continue;
        const double ulps = error_in_ulps(computed[i], exact[i]);
        if (ulps > worst.ulps) worst = {ulps, x[i], y[i]};
      }
    }
    return results;
  }

  Op op_;
  Inputs inputs_;
  bool strided_;
  std::vector<OpKernel> kernels_;
};

}  // namespace

std::vector<Op> measurable_ops() {
  std::vector<Op> ops;
  for (const Op op : all_ops()) {
    if (host_function<double>(op) != nullptr) ops.push_back(op);
  }
  return ops;
}

std::vector<WorstCase> measure(Op op, DType type, std::span<const Target> targets,
                               const Inputs& inputs) {
  if (type == DType::F32) return Measurement<float, double>(op, type, targets, inputs).run();
  return Measurement<double, long double>(op, type, targets, inputs).run();
}

std::vector<Target> distinct_targets() {
  std::vector<Target> targets;
  for (const Target& target : cpu_targets()) {
    if (!runs_on_host(target)) continue;
    if (!targets.empty() && targets.back().has_fma == target.has_fma) targets.pop_back();
    targets.push_back(target);
  }
  if (targets.back().has_fma) {
    Target like_a_gpu = targets.back();
    like_a_gpu.name = "a GPU's math";
    like_a_gpu.gpu.emplace();
    targets.push_back(like_a_gpu);
  }
  return targets;
}

}  // namespace frit::impl::accuracy
