#include "device/sim/fiber.hpp"

#include <algorithm>
// The layer beneath boost::context::fiber, whose destructor would throw through generated code.
#include <boost/context/detail/fcontext.hpp>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::sim {

namespace context = boost::context::detail;

void Stacks::reserve(int64_t count, int64_t bytes) {
  if (count <= count_ && bytes <= stride_) return;
  // Were the stacks whole pages apart, their tops would share a few sets of the cache.
  constexpr int64_t kPageBytes = 4096;
  constexpr int64_t kStagger = 7 * 64;
  const int64_t stride = std::max(stride_, round_up(bytes, kPageBytes) + kStagger);
  count = std::max(count, count_);
  const size_t total = count * stride;
  Pages pages = map_pages(total, PageUse::Sparse);
  require(pages != nullptr, Status::OutOfMemory,
          "cannot map {} bytes for the stacks of simulated threads", total);
  pages_ = std::move(pages);
  count_ = count;
  stride_ = stride;
}

std::span<std::byte> Stacks::operator[](int64_t position) const {
  return {pages_.get() + (position * stride_), static_cast<size_t>(stride_)};
}

void Fiber::start(std::span<std::byte> stack, Body body, void* argument) {
  body_ = body;
  argument_ = argument;
  const auto enter = [](context::transfer_t from) {
    Fiber& self = *static_cast<Fiber*>(from.data);
    self.other_side_ = from.fctx;
    self.body_(self.argument_);
    self.pause();  // For ever.
  };
  other_side_ = context::make_fcontext(stack.data() + stack.size(), stack.size(), enter);
}

void Fiber::resume() {
  other_side_ = context::jump_fcontext(other_side_, this).fctx;
}

void Fiber::pause() {
  other_side_ = context::jump_fcontext(other_side_, nullptr).fctx;
}

}  // namespace frit::impl::sim
