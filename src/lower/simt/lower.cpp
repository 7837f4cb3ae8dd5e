#include "lower/simt/lower.hpp"

#include "lower/simt/rows_plan.hpp"
#include "lower/simt/transpose.hpp"

namespace frit::impl::simt {
namespace {

template <class Plan>
Lowered described(Lowered lowered, const Plan& plan) {
  lowered.choices = to_string(plan);
  return lowered;
}

}  // namespace

Lowered lower(const Problem& problem) {
  if (const auto plan = plan_transpose(problem))
    return described(lower_transpose(problem, *plan), *plan);
  const RowsPlan plan = plan_rows(problem);
  return described(lower_rows(problem, plan), plan);
}

int wanted_chunks(const Problem& problem) {
  return wanted_chunks(problem, plan_rows(problem));
}

}  // namespace frit::impl::simt
