// From a graph to a program, to its listings, and to an account of its fusion.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "lower/common/departure.hpp"
#include "rewrite/accumulators.hpp"
#include "runtime/program.hpp"
#include "scalar/modes.hpp"
#include "target/target.hpp"

namespace frit::impl {

class CodeMemo;
class DiskCache;

using Departures = std::map<std::string, Departure>;  ///< By the name of a launch.

struct CompileOptions {
  Target target = host_target();
  /// Off, each of the user's ops gets kernels of its own, as in an eager framework.
  bool fuse = true;
  MathModes modes;
  /// The positions of inputs that are the same in every run, and so count as constants.
  std::vector<int> frozen_inputs;
  /// By the name of an output: that of the input which a state gives it to.
  std::map<std::string, std::string> ties;
  Departure departure{};  ///< Of each kernel that has none of its own.
  Departures departures{};
  const DiskCache* cache = nullptr;  ///< Of compiled kernels, if any.
  std::shared_ptr<CodeMemo> memo;    ///< It may be null.
};

/// That of the graph's program, apart from the alignments that its kernels ask for.
[[nodiscard]] Signature signature_of(const Graph& graph);
[[nodiscard]] Program compile(const Graph& source, const CompileOptions& options);

enum class Listing : uint8_t { Kernel, Llvm, Assembly };

/// All of the graph's kernels as text: both levels of the kernel IR, LLVM IR, or assembly.
[[nodiscard]] std::string emit_listing(const Graph& graph, const CompileOptions& options,
                                       Listing listing);

/// What fusion did.
struct Explanation {
  struct Kernel {
    std::string name;
    std::string domain;            ///< As in "[n] x 2 stages over [768]".
    std::vector<std::string> ops;  ///< The user's names, in order.
    std::vector<int> reads_from;   ///< Earlier kernels.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    double bytes = 0;        ///< Read and written.
    double flops = 0;        ///< Ops on floats. A math function is one, and a product of a dot two.
    double integer_ops = 0;  ///< The same for integers, apart from those of addresses.
    std::vector<std::string> products;  ///< The instruction of each dot.
    std::vector<std::string> within;    ///< The branches and loops around it, the outermost first.
  };
  /// Why the result of `op`, which kernel `producer` computes, goes through memory.
  struct Refusal {
    std::string op;
    int producer = 0;
    std::string reason;
    bool rolls = false;  ///< That memory is a rolling buffer, in a cascade.
  };

  MathModes modes;
  std::vector<Accumulator> accumulators;
  std::vector<Kernel> kernels;  ///< In launch order.
  std::vector<Refusal> refusals;
  int unfused_kernels = 0;
  double unfused_bytes = 0;
};

/// Bytes and operations are counted at `sizes`, by slot, or without them at the hints.
[[nodiscard]] Explanation explain(const Graph& source, const CompileOptions& options,
                                  std::span<const int64_t> sizes = {});

}  // namespace frit::impl
