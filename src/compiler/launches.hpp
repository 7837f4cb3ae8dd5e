// From a schedule to machine code, and the plan for launching it.
#pragma once

#include "compiler/pipeline.hpp"
#include "runtime/program.hpp"

namespace frit::impl {

/// Completes `program`, which has its target, its signature and its frozen inputs, with the
/// launches of each piece. Equal kernels are compiled once, and different ones in parallel.
void add_launches(std::span<const Piece> pieces, std::span<const Schedule> schedules,
                  const CompileOptions& options, Program& program);

}  // namespace frit::impl
