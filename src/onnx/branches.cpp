#include "onnx/branches.hpp"

#include <map>

#include "ops/control.hpp"
#include "ops/elementwise.hpp"

namespace frit::impl::onnx {
namespace {

std::string_view arm_name(bool condition) {
  return condition ? "then_branch" : "else_branch";
}

/// The two subgraphs give values that cannot be one.
struct ArmsDiffer {
  std::string problem;
};

/// Imports an `If` as a branch that the run decides.
class BranchImporter {
 public:
  BranchImporter(Use& use, Expr condition)
      : use_(use), condition_(std::move(condition)), start_(use.graph().mark()) {}

  /// It may throw `ArmsDiffer`.
  Data run() {
    while (true) {
      const Opener first = begin_branch(use_.graph(), condition_);
      const Data a = arm(true);
      const Opener second = otherwise(first, tensors_of(a));
      const Data b = arm(false);
      require(a.size() == b.size(), Status::InvalidGraphOp, "its branches give {} and {} values",
              a.size(), b.size());
      if (agree(a, b)) return with_tensors(b, end_branch(second, tensors_of(b)));
      use_.roll_back(start_);
    }
  }

  /// Whether the latest subgraph that was begun is the one for a condition that holds.
  [[nodiscard]] bool latest_arm() const { return latest_arm_; }

 private:
  Data arm(bool condition) {
    latest_arm_ = condition;
    Data data = use_.inline_subgraph(arm_name(condition), {});
    for (const auto& [position, element] : stacked_) {
      Datum& datum = data[position];
      datum = Sequence{.stack = stack_of(use_.graph(), std::get<Sequence>(datum), element)};
    }
    return data;
  }

  /// If not, the next attempt stacks the sequences that differ.
  bool agree(const Data& a, const Data& b) {
    const size_t stacked_before = stacked_.size();
    for (size_t position = 0; position < a.size(); ++position) {
      if (have_one_form(a[position], b[position])) continue;
      const auto* first = std::get_if<Sequence>(&a[position]);
      const auto* second = std::get_if<Sequence>(&b[position]);
      if (first == nullptr || second == nullptr || stacked_.contains(position)) {
        throw ArmsDiffer{fmt::format("its branches give {} and {} as output {}",
                                     describe(a[position]), describe(b[position]), position)};
      }
      const std::optional<TensorType> element = element_type_of(*first);
      stacked_[position] = known_at(start_, element ? element : element_type_of(*second));
    }
    return stacked_.size() == stacked_before;
  }

  Use& use_;
  Expr condition_;
  Graph::Mark start_;
  /// By output: the type of the elements, for a subgraph that gives none.
  std::map<size_t, std::optional<TensorType>> stacked_;
  bool latest_arm_ = true;
};

/// The sizes give the condition. Where no branch can stand for both cases, as when one of them
/// squeezes an axis, the graph is for one case alone.
Data branch_on_sizes(Use& use, const Expr& condition) {
  const Graph::Mark start = use.graph().mark();
  try {
    return BranchImporter(use, condition).run();
  } catch (const ArmsDiffer&) {
    use.roll_back(start);
  } catch (const Error&) {
    use.roll_back(start);
  }
  return use.inline_subgraph(arm_name(use.decide(condition - 1, "its condition holds")), {});
}

Data branch_on_data(Use& use, Value flag, const Expr& condition) {
  const Graph::Mark start = use.graph().mark();
  BranchImporter importer(use, condition);
  try {
    return importer.run();
  } catch (const ArmsDiffer& arms) {
    throw Undecided{.node = flag.id(), .cause = arms.problem};
  } catch (const Error& error) {
    // A subgraph may not fit the sizes of a call that never takes it.
    if (!use.graph().has_example() || error.status() != Status::InvalidShape) throw;
    const bool other = !importer.latest_arm();
    use.roll_back(start);
    use.graph().add_requirement(other ? condition - 1 : -condition, error.what());
    return use.inline_subgraph(arm_name(other), {});
  }
}

}  // namespace

Value either(Graph& graph, const Expr& condition, const std::function<Value()>& if_positive,
             const std::function<Value()>& if_not) {
  const Opener first = begin_branch(graph, condition);
  const Opener second = otherwise(first, Values{if_positive()});
  return end_branch(second, Values{if_not()}).front();
}

Data import_if(Use& use) {
  use.ignore({arm_name(true), arm_name(false)});
  const Value flag = cast(use[0], DType::Bool);
  const Expr condition = use.truth_of(flag);
  if (!use.is_known(flag)) return branch_on_data(use, flag, condition);
  if (!condition.is_constant()) return branch_on_sizes(use, condition);
  return use.inline_subgraph(arm_name(condition != 0), {});
}

}  // namespace frit::impl::onnx
