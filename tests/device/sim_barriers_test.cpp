// The compiler's kernels with one wait left out, which the simulator has to notice.
#include <gmock/gmock.h>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/codegen.hpp"
#include "compiler/pipeline.hpp"
#include "device/sim/sim_device.hpp"
#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"
#include "helpers/guarded_tensor.hpp"
#include "reference/evaluate.hpp"
#include "runtime/executable.hpp"

namespace frit::impl::testing {
namespace {

using lane::Opcode;
using ::testing::HasSubstr;

/// `function` once for each of its instructions with `opcode`, without that one.
std::vector<lane::Function> without_each(const lane::Function& function, Opcode opcode) {
  std::vector<lane::Function> variants;
  for (size_t block = 0; block < function.blocks.size(); ++block) {
    for (const lane::ValueId id : function.blocks[block].instructions) {
      if (function.values[id].opcode != opcode) continue;
      std::erase(variants.emplace_back(function).blocks[block].instructions, id);
    }
  }
  return variants;
}

std::string report_on_run(const Graph& graph, const Program& program, int64_t size) {
  const std::vector<int64_t> sizes(graph.sizes().size(), size);
  std::deque<GuardedTensor> tensors;
  const auto tensors_for = [&](const auto& parameters) {
    std::vector<TensorRef> refs;
    for (const auto& parameter : parameters) {
      const TensorType& type = graph[parameter.node].type;
      tensors.emplace_back(type.dtype, reference::evaluate_all(type.shape, sizes),
                           reference::evaluate_all(parameter.strides, sizes), Guard::After);
      refs.push_back(tensors.back().ref());
    }
    return refs;
  };
  const std::vector<TensorRef> inputs = tensors_for(graph.inputs());
  const std::vector<TensorRef> outputs = tensors_for(graph.outputs());
  return error_message(
      [&] { Executable(program, sim_device(program.target)).run(inputs, outputs); });
}

/// Some waits matter only after a short loop, and others only in a long one.
std::string report_on_run(const Graph& graph, const Program& program) {
  std::string report = report_on_run(graph, program, 8);
  if (report != "no error" || graph.sizes().empty()) return report;
  return report_on_run(graph, program, 1200);
}

/// Expects a report for each of the waits of a graph's one kernel, and gives their number.
int reported_omissions(std::string_view target, Opcode wait, std::string_view statements) {
  const Graph graph = graph_of(statements);
  const CompileOptions options{.target = sim_device(find_target(target)).target()};
  Program program = compile(graph, options);
  EXPECT_EQ(program.launches.size(), 1);
  EXPECT_EQ(report_on_run(graph, program), "no error");

  const ScheduledKernel kernel = make_schedule(prepare(graph, options), options).kernels.at(0);
  const Lowered lowered = lower_kernel(job_of(kernel, options)).lowered;
  int count = 0;
  for (const lane::Function& variant : without_each(lowered.function, wait)) {
    program.kernels.at(0) = generate_code(variant, options.target);
    ++count;
    EXPECT_THAT(report_on_run(graph, program), HasSubstr("of shared memory"))
        << "without wait " << count << " on " << target;
  }
  return count;
}

TEST(MissingBarrier, InAReduction) {
  for (const char* target : {"sm_90", "gfx942"}) {
    EXPECT_GE(reported_omissions(target, Opcode::Barrier, R"(
      input x: f32[2, 2048]
      output y = softmax(x))"),
              2);
  }
  EXPECT_GE(reported_omissions("gfx1100", Opcode::Barrier, R"(
    input x: f32[256, 40]
    output y = sum(x, axes=[0]))"),
            1);
}

TEST(MissingBarrier, InATranspose) {
  EXPECT_GE(reported_omissions("sm_75", Opcode::Barrier, R"(
    input x: f32[40, 50]
    output y = permute(x, axes=[1, 0]))"),
            1);
}

constexpr std::string_view kProduct = R"(
  size k multiple=8 hint=64
  input a: f16[24, k]
  input b: f16[k, 24]
  output c = matmul(a, b))";

constexpr std::string_view kAttention = R"(
  input q: f16[20, 16]
  input k: f16[150, 16]
  input v: f16[150, 16]
  output y = attention(q, k, v))";

TEST(MissingBarrier, InAMatrixProduct) {
  for (const char* target : {"sm_90", "gfx1201"}) {
    EXPECT_GE(reported_omissions(target, Opcode::Barrier, kProduct), 3);
  }
}

TEST(MissingBarrier, InAttention) {
  EXPECT_GE(reported_omissions("sm_90", Opcode::Barrier, kAttention), 1);
  // Here the weights pass through shared memory.
  EXPECT_GE(reported_omissions("gfx1100", Opcode::Barrier, kAttention), 2);
}

TEST(MissingAwait, InAPipelineOfCopies) {
  EXPECT_GE(reported_omissions("sm_90", Opcode::AwaitCopies, kProduct), 1);
  EXPECT_GE(reported_omissions("sm_90", Opcode::AwaitCopies, kAttention), 1);
}

}  // namespace
}  // namespace frit::impl::testing
