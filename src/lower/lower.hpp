// From the tile IR to the lane IR, in two steps. A plan holds every choice, as plain data that can
// be printed, encoded and passed back in. Lowering by it chooses nothing more.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "lower/simd/lower.hpp"
#include "lower/simt/lower.hpp"

namespace frit::impl {

using KernelPlan = std::variant<simd::AnyPlan, simt::AnyPlan>;

/// The best plan by the cost model, apart from the job's departure.
[[nodiscard]] KernelPlan choose_plan(const LoweringJob& job);

/// Whether the target can run a kernel that has a chain of dots, without computing the inner ones
/// again for each result of the outer.
[[nodiscard]] bool runs_chain(const LoweringJob& job);

/// How many i64 the `workspace` of the kernel's sort must hold, if it has one that uses it.
[[nodiscard]] std::optional<Expr> sort_workspace(const tile::Kernel& kernel, const Target& target);

/// `plan` has been chosen for the job's kernel. The function has been verified.
[[nodiscard]] Lowered lower(const LoweringJob& job, const KernelPlan& plan);

[[nodiscard]] std::string describe(const KernelPlan& plan);
/// For each dot of the job's kernel, the instruction that `plan` multiplies with.
[[nodiscard]] std::vector<std::string> product_instructions(const LoweringJob& job,
                                                            const KernelPlan& plan);

}  // namespace frit::impl
