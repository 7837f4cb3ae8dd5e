#include "device/sim/fiber.hpp"

#include <sys/mman.h>

#include <algorithm>
// The layer beneath boost::context::fiber, whose destructor would throw through generated code.
#include <boost/context/detail/fcontext.hpp>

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
  void* pages = mmap(nullptr, total, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  require(pages != MAP_FAILED, Status::OutOfMemory,
          "cannot map {} bytes for the stacks of simulated threads", total);
  madvise(pages, total, MADV_NOHUGEPAGE);
  pages_ = {static_cast<std::byte*>(pages), Unmap{total}};
  count_ = count;
  stride_ = stride;
}

std::span<std::byte> Stacks::operator[](int64_t position) const {
  return {pages_.get() + (position * stride_), static_cast<size_t>(stride_)};
}

void Stacks::Unmap::operator()(std::byte* pages) const {
  munmap(pages, bytes);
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
