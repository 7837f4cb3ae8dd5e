#include "schedule/atomic_scatter.hpp"

#include <algorithm>

namespace frit::impl::schedule {
namespace {

bool has_atomic(Op op, DType type) {
  if (bit_width(type) < 32) return false;
  return op == Op::Add || (is_integer(type) && (op == Op::Min || op == Op::Max));
}

}  // namespace

void make_scatter_atomic(tile::Kernel& kernel) {
  if (!tile::scatters(kernel) || std::ranges::any_of(kernel.values, &tile::Instruction::reduces))
    return;
  tile::Instruction& store =
      *std::ranges::find(kernel.values, tile::Opcode::Store, &tile::Instruction::opcode);
  if (!store.op || !has_atomic(*store.op, store.type) || store.inner.empty()) return;
  store.is_atomic = true;
  store.inner = {};
  for (tile::Axis& axis : kernel.axes) axis.parallel = true;
}

}  // namespace frit::impl::schedule
