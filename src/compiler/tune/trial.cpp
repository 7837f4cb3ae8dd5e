#include "compiler/tune/trial.hpp"

#include <algorithm>
#include <cstring>
#include <random>

#include "scalar/scalar.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"

namespace frit::impl {
namespace {

/// Floats are in [0, 1), where no function is slow or undefined. Integers are 1, which is a valid
/// index, length or mask in most models.
void fill_with_plausible_values(const TensorRef& tensor) {
  constexpr int64_t kPeriod = 1024;
  const DType type = real_type(tensor.dtype);
  std::vector<std::byte> pattern(byte_size(type, kPeriod));
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): any values serve.
  for (int64_t position = 0; has_arithmetic(type) && position < kPeriod; ++position) {
    const double fraction = static_cast<double>(random() % kPeriod) / kPeriod;
    (is_float(type) ? Scalar::from_double(type, fraction) : Scalar::from_int(type, 1))
        .store(pattern.data(), position);
  }
  const auto [begin, end] = byte_range(tensor);
  for (int64_t offset = begin; offset < end; offset += std::ssize(pattern)) {
    std::memcpy(static_cast<std::byte*>(tensor.data) + offset, pattern.data(),
                std::min(end - offset, std::ssize(pattern)));
  }
}

}  // namespace

TrialRun::TrialRun(const Executable& executable, std::span<const TensorRef> frozen)
    : sizes_(executable.binder().suggest(
          std::vector<const TensorRef*>(executable.program().signature.inputs.size()), {})),
      symbols_(executable.program().signature.sizes) {
  const Program& program = executable.program();
  const Signature& signature = program.signature;
  for (int slot = 0; slot < std::ssize(symbols_); ++slot) {
    if (!std::ranges::binary_search(signature.computed_sizes, slot))
      named_.push_back({symbols_[slot].name, sizes_[slot]});
  }
  tensors_.reserve(signature.inputs.size());
  for (int position = 0; position < std::ssize(signature.inputs); ++position) {
    const auto found = std::ranges::find(program.frozen_inputs, position);
    const bool is_frozen = found != program.frozen_inputs.end();
    tensors_.push_back(is_frozen ? Tensor(frozen[found - program.frozen_inputs.begin()])
                                 : executable.allocate(signature.inputs[position], sizes_));
    inputs_.push_back(tensors_.back().ref());
    if (!is_frozen) fill_with_plausible_values(inputs_.back());
  }
}

std::vector<double> TrialRun::time(const Executable& executable, Seconds patience) const {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const std::function<void(size_t)> watch = [&](size_t /*launch*/) {
    poll_interrupt();
    require(std::chrono::steady_clock::now() < deadline, Status::RuntimeError,
            "a run on made-up inputs takes more than {:.1f} s", patience.count());
  };
  std::vector<KernelTime> times(executable.program().launches.size());
  std::ignore =
      executable.run_and_allocate(inputs_, named_, {.times = times, .after_launch = &watch});
  std::vector<double> nanoseconds;
  for (const KernelTime& each : times) nanoseconds.push_back(static_cast<double>(each.duration));
  return nanoseconds;
}

}  // namespace frit::impl
