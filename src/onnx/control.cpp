// Ops that have subgraphs.
#include <algorithm>

#include "onnx/branches.hpp"
#include "onnx/loops.hpp"
#include "onnx/table.hpp"
#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

Value always(Graph& graph) {
  return full(graph, 1, DType::Bool, {});
}

Value tensor_output(const Data& outputs, size_t position) {
  const auto* tensor = std::get_if<Value>(&outputs[position]);
  require(tensor != nullptr, Status::InvalidGraphOp, "output {} of its body is {}, not a tensor",
          position, describe(outputs[position]));
  return *tensor;
}

/// Imports the body. Its outputs from `first` on are the next carried data, and entries to stack.
LoopState run_body(Use& use, const Data& inputs, size_t first, const LoopState& before) {
  const Data outputs = use.inline_subgraph("body", inputs);
  const size_t end = first + before.carried.size();
  require(outputs.size() >= end, Status::InvalidGraphOp,
          "its body has {} outputs, and needs at least {}", outputs.size(), end);
  const auto carried = std::span(outputs).subspan(first, before.carried.size());
  LoopState after{first == 0 ? before.goes_on : reshape(tensor_output(outputs, 0), {}),
                  {carried.begin(), carried.end()}};
  for (size_t position = end; position < outputs.size(); ++position) {
    after.stacked.push_back(tensor_output(outputs, position));
  }
  return after;
}

Data outputs_of(LoopState last) {
  std::ranges::copy(last.stacked, std::back_inserter(last.carried));
  return std::move(last.carried);
}

/// `value`, of rank 0, as the body declares its input at `position`. Some exporters give it an
/// axis.
Value as_declared(Use& use, size_t position, Value value) {
  const std::vector<ValueInfoProto>& inputs = use.subgraph("body").inputs;
  const bool has_axis =
      position < inputs.size() && inputs[position].shape && !inputs[position].shape->empty();
  return has_axis ? unsqueeze(value, {0}) : value;
}

Data import_loop_op(Use& use) {
  constexpr int64_t kEndless = int64_t{1} << 62;
  std::optional<Expr> count;
  if (use.optional(0)) count = use.size(use[0]);
  if (count && count->bounds().min >= kEndless) count.reset();
  const Value goes_on = use.optional(1) ? reshape(use[1], {}) : always(use.graph());
  require(goes_on.dtype() == DType::Bool, Status::InvalidDataType,
          "the condition is {}, not a bool", goes_on.dtype());
  const auto iteration = [&](const Expr& counter, const LoopState& before) {
    Data inputs{as_declared(use, 0, full(use.graph(), counter, DType::I64, {})),
                as_declared(use, 1, before.goes_on)};
    std::ranges::copy(before.carried, std::back_inserter(inputs));
    return run_body(use, inputs, 1, before);
  };
  return outputs_of(import_loop(use, count, {goes_on, use.data(2)}, iteration));
}

/// An entry for each of `count` tensors, which is 0 if the attribute is missing.
Integers list_for_each(Use& use, std::string_view name, size_t count) {
  Integers list = use.list(name, Integers(count));
  require(list.size() == count, Status::InvalidGraphOp, "'{}' has {} entries, but needs {}", name,
          list.size(), count);
  return list;
}

/// Repeats `step` along axis 0 of `scanned`. It takes the carried data, and then an entry of each.
LoopState scan_rows(Use& use, const Data& states, const Values& scanned,
                    const std::function<LoopState(const Data&, const LoopState&)>& step) {
  Expr length = scanned.front().size(0);
  for (const Value& x : scanned) length = require_equal(use.graph(), length, x.size(0));
  const auto iteration = [&](const Expr& counter, const LoopState& before) {
    Data inputs = before.carried;
    for (const Value& x : scanned) inputs.emplace_back(at_step(x, 0, counter));
    return step(inputs, before);
  };
  return import_loop(use, length, {always(use.graph()), states}, iteration);
}

/// `operands` are the states, and then the tensors to scan.
Data scan(Use& use, const Values& operands, std::string_view directions_name) {
  const int64_t count = use.integer("num_scan_inputs");
  require(count > 0 && count <= std::ssize(operands), Status::InvalidGraphOp,
          "'num_scan_inputs' is {}, but it has {} inputs", count, operands.size());
  const Integers axes = list_for_each(use, "scan_input_axes", count);
  const Integers directions = list_for_each(use, directions_name, count);
  Values scanned(operands.end() - count, operands.end());
  for (size_t k = 0; k < scanned.size(); ++k) {
    scanned[k] = move_axis(scanned[k], axes[k], 0);
    if (directions[k] != 0) scanned[k] = flip(scanned[k], {0});
  }
  LoopState last = scan_rows(use, {operands.begin(), operands.end() - count}, scanned,
                             [&](const Data& inputs, const LoopState& before) {
                               return run_body(use, inputs, 0, before);
                             });

  Values& stacks = last.stacked;
  const Integers output_axes = list_for_each(use, "scan_output_axes", stacks.size());
  const Integers output_directions = list_for_each(use, "scan_output_directions", stacks.size());
  for (size_t k = 0; k < stacks.size(); ++k) {
    if (output_directions[k] != 0) stacks[k] = flip(stacks[k], {0});
    stacks[k] = move_axis(stacks[k], 0, output_axes[k]);
  }
  return outputs_of(std::move(last));
}

Data import_scan(Use& use) {
  if (use.opset() > 8) return scan(use, use.operands(), "scan_input_directions");
  // Every tensor has a batch as its first axis.
  require(!use.optional(0), Status::Unimplemented, "'sequence_lens' is not supported");
  std::ignore = use.ranked(1, 1);
  for (size_t position = 2; position <= use.operands(1).size(); ++position) {
    std::ignore = use.ranked(position, 1);
  }
  const auto one_of_batch = [&](const Data& inputs, const LoopState& before) {
    return LoopState{before.goes_on, {}, tensors_of(scan(use, tensors_of(inputs), "directions"))};
  };
  return outputs_of(scan_rows(use, {}, use.operands(1), one_of_batch));
}

}  // namespace

OpRows control_ops() {
  return {
      {"If", 1, import_if},
      {"Loop", OpRow::kAnyNumber, import_loop_op},
      {"Scan", OpRow::kAnyNumber, import_scan, "Not `sequence_lens`, of opset 8"},
  };
}

}  // namespace frit::impl::onnx
