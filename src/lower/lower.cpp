#include "lower/lower.hpp"

#include "support/overloaded.hpp"

namespace frit::impl {

std::vector<KernelPlan> candidates(const LoweringJob& job, size_t most) {
  const auto widened = [](auto plans) {
    return std::vector<KernelPlan>(std::move_iterator(plans.begin()),
                                   std::move_iterator(plans.end()));
  };
  return job.target.gpu ? widened(simt::candidates(job, most))
                        : widened(simd::candidates(job, most));
}

bool runs_chain(const LoweringJob& job) {
  return !job.target.gpu ||
         std::holds_alternative<simt::AttentionPlan>(simt::candidates(job, 1).front());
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

std::string describe(const KernelPlan& plan) {
  const auto describe_form = [](const auto& form) { return to_string(form); };
  return std::visit([&](const auto& own) { return std::visit(describe_form, own); }, plan);
}

}  // namespace frit::impl
