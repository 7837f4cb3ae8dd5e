#include "lower/lower.hpp"

#include <algorithm>
#include <map>

#include "support/overloaded.hpp"

namespace frit::impl {
namespace {

/// By dot: the instruction that a plan gives it, where that is more than a multiply-add.
using Instructions = std::map<tile::ValueId, std::string>;

const DotInstruction* instruction_of(const Target& target, const inst::Dot& dot,
                                     const simd::DotPlan& plan) {
  if (plan.tiles) return target.find_tile_dot(plan.tiles->factors);
  if (plan.squares) return target.find_square_dot(*plan.squares);
  if (plan.pairs) return target.find_vector_dot(simd::DotPlan::Pairs::kFactors);
  return dot.words ? target.find_vector_dot(*dot.words) : nullptr;
}

Instructions instructions_of(const LoweringJob& job, const simd::AnyPlan& plan) {
  const auto* loops = std::get_if<simd::Plan>(&plan);
  Instructions found;
  for (const simd::StagePlan& stage :
       loops != nullptr ? loops->stages : std::vector<simd::StagePlan>()) {
    const tile::ValueId root = stage.stage.roots.front();
    const auto* dot = std::get_if<inst::Dot>(&job.kernel[root].kind);
    if (dot == nullptr) continue;
    const DotInstruction* instruction =
        instruction_of(job.target, *dot, stage.dot.value_or(simd::DotPlan()));
    if (instruction != nullptr) found[root] = instruction->name;
  }
  return found;
}

Instructions instructions_of(const LoweringJob& /*job*/, const simt::AnyPlan& plan) {
  Instructions found;
  const auto add = [&](const simt::Product& product) {
    found[product.dot] = to_string(product.unit);
  };
  if (const auto* matmul = std::get_if<simt::MatmulPlan>(&plan)) {
    for (const simt::DepthLoop& loop : matmul->loops) std::ranges::for_each(loop.products, add);
  } else if (const auto* attention = std::get_if<simt::AttentionPlan>(&plan)) {
    std::ranges::for_each(attention->scores, add, &simt::ScoresPlan::product);
    add(attention->total);
  }
  return found;
}

}  // namespace

KernelPlan choose_plan(const LoweringJob& job) {
  if (job.target.gpu) return simt::choose_plan(job);
  return simd::choose_plan(job);
}

bool runs_chain(const LoweringJob& job) {
  return !job.target.gpu || std::holds_alternative<simt::AttentionPlan>(simt::choose_plan(job));
}

std::optional<Expr> sort_workspace(const tile::Kernel& kernel, const Target& target) {
  const std::optional<tile::ValueId> sort = kernel.find<inst::Sort>();
  return sort && target.gpu ? std::optional(simt::sort_workspace(kernel, *sort)) : std::nullopt;
}

Lowered lower(const LoweringJob& job, const KernelPlan& plan) {
  Lowered lowered =
      std::visit(Overloaded{[&](const simd::AnyPlan& own) { return simd::lower(job, own); },
                            [&](const simt::AnyPlan& own) { return simt::lower(job, own); }},
                 plan);
  lane::verify(lowered.function);
  return lowered;
}

std::vector<std::string> product_instructions(const LoweringJob& job, const KernelPlan& plan) {
  const Instructions chosen =
      std::visit([&](const auto& own) { return instructions_of(job, own); }, plan);
  std::vector<std::string> names;
  for (tile::ValueId id = 0; id < job.kernel.values.size(); ++id) {
    if (!job.kernel[id].is<inst::Dot>()) continue;
    names.push_back(chosen.contains(id) ? chosen.at(id)
                                        : fmt::format("multiply-adds of {}", job.kernel[id].type));
  }
  return names;
}

std::string describe(const KernelPlan& plan) {
  const auto describe_form = [](const auto& form) { return to_string(form); };
  return std::visit([&](const auto& own) { return std::visit(describe_form, own); }, plan);
}

}  // namespace frit::impl
