#include "runtime/copy_elements.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "runtime/overlap.hpp"
#include "scalar/scalar.hpp"

namespace frit::impl {
namespace {

/// One axis of a copy. The strides count elements.
struct CopyAxis {
  int64_t size = 1;
  int64_t from = 0;
  int64_t to = 0;
};

/// The destination's innermost axis comes last, and neighbours that step as one are merged.
std::vector<CopyAxis> axes_of_copy(const TensorRef& from, const TensorRef& to) {
  std::vector<CopyAxis> axes;
  for (size_t axis = 0; axis < to.shape.size(); ++axis) {
    if (to.shape[axis] > 1) axes.push_back({to.shape[axis], from.strides[axis], to.strides[axis]});
  }
  std::ranges::sort(axes, std::greater(), [](const CopyAxis& axis) { return std::abs(axis.to); });
  std::vector<CopyAxis> merged{{}};
  for (CopyAxis axis : axes) {
    if (merged.back().from == axis.size * axis.from && merged.back().to == axis.size * axis.to) {
      axis.size *= merged.back().size;
      merged.pop_back();
    }
    merged.push_back(axis);
  }
  return merged;
}

/// Calls `copy_row(from, to)` with the offsets at which each run along the last axis starts.
template <class CopyRow>
void for_each_row(std::span<const CopyAxis> axes, int64_t from, int64_t to,
                  const CopyRow& copy_row) {
  if (axes.size() == 1) return copy_row(from, to);
  const CopyAxis& outer = axes.front();
  for (int64_t step = 0; step < outer.size; ++step) {
    for_each_row(axes.subspan(1), from + (step * outer.from), to + (step * outer.to), copy_row);
  }
}

/// With a constant width, each element is one load and one store.
template <int64_t kBytes>
void copy_whole_bytes(std::span<const CopyAxis> axes, const std::byte* source, std::byte* target) {
  const CopyAxis row = axes.back();
  for_each_row(axes, 0, 0, [=](int64_t from, int64_t to) {
    if (row.from == 1 && row.to == 1) {
      std::memcpy(target + (to * kBytes), source + (from * kBytes), row.size * kBytes);
      return;
    }
    for (int64_t step = 0; step < row.size; ++step, from += row.from, to += row.to) {
      std::memcpy(target + (to * kBytes), source + (from * kBytes), kBytes);
    }
  });
}

/// A tensor where the host can reach it: in its own place, or else in a buffer of the same layout.
class HostMirror {
 public:
  explicit HostMirror(const TensorRef& tensor) : ref_(tensor), range_(byte_range(tensor)) {
    if (tensor.accelerator == nullptr) return;
    on_device_ = static_cast<std::byte*>(tensor.data) + range_.begin;
    bytes_.resize(range_.end - range_.begin);
    ref_.data = bytes_.data() - range_.begin;
  }

  [[nodiscard]] const TensorRef& ref() const { return ref_; }
  void download(const Transfer& transfer) {
    if (!bytes_.empty()) transfer(bytes_.data(), on_device_, std::ssize(bytes_));
  }
  void upload(const Transfer& transfer) const {
    if (!bytes_.empty()) transfer(on_device_, bytes_.data(), std::ssize(bytes_));
  }

 private:
  TensorRef ref_;
  ByteRange range_;
  std::byte* on_device_ = nullptr;
  std::vector<std::byte> bytes_;
};

}  // namespace

void copy_elements(const TensorRef& from, const TensorRef& to) {
  if (from.empty()) return;
  const std::vector<CopyAxis> axes = axes_of_copy(from, to);
  const auto* source = static_cast<const std::byte*>(from.data);
  auto* target = static_cast<std::byte*>(to.data);
  switch (bit_width(from.dtype)) {
    case 8: return copy_whole_bytes<1>(axes, source, target);
    case 16: return copy_whole_bytes<2>(axes, source, target);
    case 32: return copy_whole_bytes<4>(axes, source, target);
    case 64: return copy_whole_bytes<8>(axes, source, target);
    case 128: return copy_whole_bytes<16>(axes, source, target);
    default: break;
  }
  const CopyAxis row = axes.back();
  for_each_row(axes, 0, 0, [&](int64_t first_from, int64_t first_to) {
    for (int64_t step = 0; step < row.size; ++step) {
      Scalar::load(from.dtype, source, first_from + (step * row.from))
          .store(target, first_to + (step * row.to));
    }
  });
}

void copy_elements(const TensorRef& from, const TensorRef& to, const Transfer& transfer) {
  HostMirror source(from);
  HostMirror target(to);
  source.download(transfer);
  if (!is_dense(to)) target.download(transfer);
  copy_elements(source.ref(), target.ref());
  target.upload(transfer);
}

}  // namespace frit::impl
