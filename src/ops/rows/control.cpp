// The rows of branches, loops and computed sizes.
#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/rows/rows.hpp"
#include "ops/views.hpp"

namespace frit::impl::ops {
namespace {

/// The name under which the caller will find a size that the op declares.
std::string new_size_name(const Call& call, std::string_view attribute) {
  const std::string& name = call.word(attribute);
  require(is_size_name(name) && !call.graph().find_size(name), Status::InvalidArguments,
          "'{}' cannot name a new size", name);
  return name;
}

Value build_measure(const Call& call) {
  const SizeSymbol plain;
  const SizeSymbol symbol{.name = new_size_name(call, "name"),
                          .min = call.integer("min", plain.min),
                          .max = call.integer("max", plain.max),
                          .divisor = call.integer("divisor", plain.divisor),
                          .hint = call.integer("hint", plain.hint)};
  return full(call.graph(), measure_anew(reshape(call[0], {}), symbol).front(), DType::I64, {});
}

Opener build_branch(const Call& call) {
  require(call.has("condition") == call.operands().empty(), Status::InvalidArguments,
          "it takes either a bool or the attribute 'condition'");
  return begin_branch(call.graph(),
                      call.has("condition") ? call.size("condition") : measure_truth(call[0]));
}

Opener build_loop(const Call& call) {
  const std::string name = call.has("counter") ? new_size_name(call, "counter") : "step";
  return begin_loop(call.graph(), call.optional_size("count"), name).opener;
}

}  // namespace

// clang-format off
Rows control_rows() {
  return {
    ROW("measure",    1, 1, ("name", "min", "max", "divisor", "hint"), build_measure(c)),
    ROW("draw",       0, 0, (), full(c.graph(), draw(c.graph()), DType::I64, {})),
    ROW("branch",     0, 1, ("condition"), build_branch(c)),
    ROW("otherwise",  1, kMany, (), otherwise(c[0], c.operands(1))),
    ROW("end_branch", 1, kMany, (), end_branch(c[0], c.operands(1))),
    ROW("loop",       0, 0, ("counter", "count"), build_loop(c)),
    ROW("carry",      2, 2, ("varying"), carry(c[0], c[1], c.has("varying") ? c.axes("varying") : Axes())),
    ROW("end_loop",   1, kMany, ("conditional"), end_loop(c[0], c.operands(1), c.flag("conditional"))),
  };
}
// clang-format on

}  // namespace frit::impl::ops
