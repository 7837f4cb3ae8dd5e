// An integer has its sign in its lowest bit, and takes seven bits to a byte, the lowest first. The
// highest bit of a byte says that another follows.
#include "support/encoding.hpp"

#include "support/error.hpp"

namespace frit::impl {
namespace {

constexpr uint64_t kMoreFollows = 0x80;

void require_more_data(bool is_there) {
  require(is_there, Status::InvalidArguments, "its data ends too early");
}

}  // namespace

void Encoder::put_integer(int64_t value) {
  uint64_t bits = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  for (; bits >= kMoreFollows; bits >>= 7) {
    bytes_.push_back(static_cast<std::byte>(bits | kMoreFollows));
  }
  bytes_.push_back(static_cast<std::byte>(bits));
}

void Encoder::put_bytes(ByteSpan bytes) {
  put(bytes.size());
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
}

int64_t Decoder::take_integer() {
  uint64_t bits = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    require_more_data(!rest_.empty());
    const auto byte = static_cast<uint64_t>(rest_.front());
    rest_ = rest_.subspan(1);
    bits |= (byte & ~kMoreFollows) << shift;
    if (byte < kMoreFollows) break;
  }
  return static_cast<int64_t>((bits >> 1) ^ -(bits & 1));
}

void Decoder::descend() {
  constexpr int kDeepest = 750;  // The deepest expression takes 500, and the deepest step 128.
  require(++depth_ <= kDeepest, Status::InvalidArguments, "its data nests too deep");
}

size_t Decoder::take_count() {
  const auto count = take<size_t>();
  require_more_data(count <= rest_.size());
  return count;
}

size_t Decoder::take_kind(size_t count) {
  const auto kind = take<size_t>();
  require(kind < count, Status::InvalidArguments, "its data has a value of an unknown kind");
  return kind;
}

ByteSpan Decoder::take_bytes() {
  const size_t count = take_count();
  const ByteSpan bytes = rest_.first(count);
  rest_ = rest_.subspan(count);
  return bytes;
}

}  // namespace frit::impl
