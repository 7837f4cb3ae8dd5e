#include "onnx/table.hpp"

namespace frit::impl::onnx {
namespace {

Values import_if(Use& use) {
  use.ignore({"then_branch", "else_branch"});
  return use.inline_graph(use.number(use[0]).to_double() != 0 ? "then_branch" : "else_branch", {});
}

}  // namespace

OpRows control_ops() {
  return {
      {"If", 1, import_if, "The condition must be [known](#what-must-be-known)"},
  };
}

}  // namespace frit::impl::onnx
