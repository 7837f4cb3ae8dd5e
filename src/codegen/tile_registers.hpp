// The lane instructions on tile registers, as Intel's AMX has them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "kernel/lane.hpp"

namespace frit::impl {

/// A `ShapeTiles`, a `ClearTile` or a `TileProduct`.
void translate_tile_instruction(llvm::IRBuilder<>& ir, const lane::Instruction& instruction);
/// A `LoadTile`, a `StreamTile` or a `StoreTile`, whose rows start at `first` and lie `pitch` words
/// apart.
void translate_tile_access(llvm::IRBuilder<>& ir, const lane::Instruction& instruction,
                           llvm::Value* first, llvm::Value* pitch);
/// Saves the thread's shapes of the registers at the start of the kernel, and restores them here.
/// Other libraries set theirs only once. If there were none, that releases the registers, so the
/// system need not save them when it switches threads.
void preserve_tile_shapes(llvm::IRBuilder<>& ir);

}  // namespace frit::impl
