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
/// Until the registers are released, the system has to save them whenever it switches threads.
void release_tiles(llvm::IRBuilder<>& ir);

}  // namespace frit::impl
