// The result of fusion: groups of nodes, and the buffers between them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <variant>
#include <vector>

#include "fusion/access.hpp"
#include "fusion/domain.hpp"
#include "graph/graph.hpp"

namespace frit::impl::fusion {

using BufferId = int;

struct Buffer {
  enum class Kind : uint8_t { Input, Output, Constant, Temporary };
  Kind kind = Kind::Temporary;
  int position = 0;  ///< Among the graph's inputs or outputs.
  NodeId node = 0;   ///< What it holds, unless that is the partial results of a reduction.
  TensorType type;
  Strides strides;
  bool is_constant = false;  ///< It holds the same elements in every run.
};

/// `index` visits every element of the node once, and runs over all the parallel axes.
struct Write {
  NodeId node = 0;
  BufferId buffer = 0;
  Index index;
};

struct Read {
  BufferId buffer = 0;
  std::vector<Access> accesses;
};

/// A node that loops along inner axes at each point of the parallel ones: a reduction, a
/// contraction, a scan or a sort. The results of the last three may vary along inner axes too.
struct Stage {
  Index index;     ///< Of its result.
  Index position;  ///< Along the axes that it loops over, in terms of inner axes.

  bool operator==(const Stage&) const = default;
};

/// What the stages of a group are.
namespace form {

/// Reductions, or none.
struct Rows {};
/// Contractions side by side, with the same rows and columns.
struct Products {};
/// A contraction, and those inside its left factor, which is computed block by block.
struct Chain {
  NodeId outer = 0;
};
/// One scan or sort.
struct Ordered {};
/// None, and no writes. It applies a scatter's updates, at `index`, to a buffer that holds its
/// base.
struct Scatter : Write {};

}  // namespace form

using Form = std::variant<form::Rows, form::Products, form::Chain, form::Ordered, form::Scatter>;

/// What one kernel does, before any split into phases. The nodes between its reads and its writes
/// are computed wherever they are needed; a reduction that is not a stage is unrolled.
struct Group {
  Form form;
  Domain domain;
  std::map<NodeId, Read> reads;
  std::map<NodeId, Stage> stages;
  std::vector<Write> writes;
  /// It only computes constants, and runs once, when its executable is made.
  bool prepares = false;

  std::set<NodeId> members;
  int size = 0;  ///< How many nodes it computes, counting each access.

  template <class Kind>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Kind>(form);
  }
  /// Null unless that is its form.
  [[nodiscard]] const Write* scatter() const { return std::get_if<form::Scatter>(&form); }
  [[nodiscard]] Write* scatter() { return std::get_if<form::Scatter>(&form); }
  [[nodiscard]] bool contracts() const { return is<form::Products>() || is<form::Chain>(); }
};

/// Whether the order of its loops is fixed, so that it takes no more stages and no more writes.
[[nodiscard]] inline bool runs_in_order(const Group& group) {
  return group.is<form::Scatter>() || group.is<form::Ordered>();
}

[[nodiscard]] inline bool is_idle(const Group& group) {
  return group.writes.empty() && !group.is<form::Scatter>();
}

/// Whether `group` is a chain, and `index` varies along the depth of its outer contraction. Only
/// one block of that exists at a time, so nothing is written along it.
[[nodiscard]] bool varies_along_chain(const Group& group, const Index& index);

/// The contraction among the stages that is nearest to the group's results.
[[nodiscard]] std::optional<NodeId> last_contraction(const Graph& graph, const Group& group);

/// A group that runs over the shape of node `id` and writes it to `buffers`.
[[nodiscard]] Group copying_group(const Graph& graph, NodeId id, std::span<const BufferId> buffers);

/// Applies `change` to every index expression of `group`.
void rewrite_indices(Group& group, const std::function<Expr(const Expr&)>& change);
/// Brings the indices of `group` up to date with the splits of its domain.
void refresh_indices(Group& group);

/// Why a node's result goes through memory.
// clang-format off
#define FRIT_REFUSALS(ROW)                                                                         \
  ROW(FusionOff,     "fusion is turned off")                                                       \
  ROW(Scatter,       "a scatter's result is complete only after its last update")                  \
  ROW(Ordered,       "a scan or a sort runs along its rows in an order of its own")                \
  ROW(LastUpdate,    "its updates may collide, so the last one of each element is found first")    \
  ROW(SharedResult,  "several kernels use it, and computing it in each would cost more")           \
  ROW(Reread,        "its elements are used several times, and recomputing them would cost more")  \
  ROW(OtherIndexing, "its consumer does not visit each of its elements exactly once")              \
  ROW(OtherAxes,     "its consumer's kernel is parallel along other axes")                         \
  ROW(FewRows,       "it has too few rows to share among threads, so it runs in chunks")           \
  ROW(WouldSerialize,"it has too few results for its consumer to be shared among threads")         \
  ROW(Factor,        "a contraction reads each of its elements many times")                        \
  ROW(OwnTiles,      "a contraction needs tiles that the other reductions here do not allow")      \
  ROW(Statistics,    "the statistics of its softmax are needed before its consumer's kernel runs") \
  ROW(Constant,      "it is a constant, and is computed only once")                                \
  ROW(BentIndex,     "a product would have to gather it, since its index turns at the borders")    \
  ROW(ManyParts,     "it joins too many parts to choose among them element by element")            \
  ROW(KernelFull,    "its consumer's kernel has reached the size limit")                           \
  ROW(Layout,        "a convolution needs it in another order, to load whole pieces of it")        \
  ROW(InputInUse,    "it overwrites an input whose old values are still needed")
// clang-format on

enum class Refusal : uint8_t {
#define FRIT_ROW(id, text) id,
  FRIT_REFUSALS(FRIT_ROW)
#undef FRIT_ROW
};

[[nodiscard]] std::string_view to_string(Refusal refusal);

struct Plan {
  std::vector<Buffer> buffers;
  std::vector<Group> groups;  ///< Each reads only inputs, constants and what earlier ones wrote.
  std::map<NodeId, Refusal> refusals;
};

}  // namespace frit::impl::fusion
