#include "onnx/table.hpp"

namespace frit::impl::onnx {
namespace {

Values import_if(Use& use) {
  use.ignore({"then_branch", "else_branch"});
  const std::optional<bool> condition = use.truth_of(use[0]);
  if (!condition) throw Undecided{use[0].id()};
  return use.inline_graph(*condition ? "then_branch" : "else_branch", {});
}

}  // namespace

OpRows control_ops() {
  return {
      {"If", 1, import_if, "The condition must be [known](#what-must-be-known)"},
  };
}

}  // namespace frit::impl::onnx
