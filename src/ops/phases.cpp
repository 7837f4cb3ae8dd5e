#include "ops/phases.hpp"

#include <numeric>

#include "support/error.hpp"

namespace frit::impl::ops {

Phases::Phases(const Window& window) : window_(window) {
  constexpr int64_t kMaxStride = 1 << 16;
  const int64_t stride = window.stride.as_constant().value_or(0);
  const int64_t dilation = window.dilation.as_constant().value_or(0);
  require(stride > 0 && stride <= kMaxStride && dilation > 0, Status::InvalidArguments,
          "stride {} and dilation {} must be constants, and the stride at most {}", window.stride,
          window.dilation, kMaxStride);
  common_ = std::gcd(stride, dilation);
  period_ = stride / common_;
  while ((inverse_ * (dilation / common_ % period_)) % period_ != 1 % period_) ++inverse_;
}

Expr Phases::output_length() const {
  return ((window_.length - 1) * window_.stride) + window_.reach() - window_.before - window_.after;
}

Expr Phases::tap(const Expr& phase, const Expr& used) const {
  return floor_mod(floor_div(phase + window_.before, common_) * inverse_, period_) +
         (used * period_);
}

Expr Phases::source(const Expr& phase, const Expr& step, const Expr& used) const {
  const Expr distance = phase + window_.before - (tap(phase, used) * window_.dilation);
  return step + floor_div(distance, window_.stride);
}

Exprs Phases::conditions(const Expr& phase, const Expr& used) const {
  return {window_.size - 1 - tap(phase, used), -floor_mod(phase + window_.before, common_)};
}

Value covering(Value x, std::span<const Window> windows, Taps taps, Scalar fill) {
  const std::vector<Phases> axes(windows.begin(), windows.end());
  const size_t others = x.rank() - (windows.size() * (taps == Taps::Own ? 2 : 1));
  Shape shape = part_of(x.shape(), 0, others);
  for (const Window& window : windows) shape.push_back(window.length);
  for (const Phases& axis : axes) shape.push_back(axis.used_taps());
  const Index index = identity_index(shape);
  prim::View view{part_of(index, 0, others), fill};
  Index sources;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const Expr& pixel = index[others + axis];
    const Expr& used = index[others + axes.size() + axis];
    const Expr phase = floor_mod(pixel, windows[axis].stride);
    if (taps == Taps::Own) view.map.push_back(axes[axis].tap(phase, used));
    sources.push_back(axes[axis].source(phase, floor_div(pixel, windows[axis].stride), used));
    view.conditions = joined({view.conditions, axes[axis].conditions(phase, used)});
  }
  view.map = joined({view.map, sources});
  return padded_view(x, shape, std::move(view));
}

}  // namespace frit::impl::ops
