#include "graph/node.hpp"

#include "support/overloaded.hpp"

namespace frit::impl {

std::string to_string(const TensorType& type) {
  return fmt::format("{}{}", type.dtype, type.shape);
}

std::string_view primitive_name(const Node& node) {
  using Name = std::string_view;
  return std::visit(Overloaded{
                        [](const prim::Input&) -> Name { return "input"; },
                        [](const prim::Fill&) -> Name { return "fill"; },
                        [](const prim::Constant&) -> Name { return "constant"; },
                        [](const prim::Iota&) -> Name { return "iota"; },
                        [](const prim::Map& map) { return to_string(map.op); },
                        [](const prim::View&) -> Name { return "view"; },
                        [](const prim::Concat&) -> Name { return "concat"; },
                        [](const prim::Gather&) -> Name { return "gather"; },
                        [](const prim::Scatter&) -> Name { return "scatter"; },
                        [](const prim::Reduce& reduce) { return to_string(reduce.reduction); },
                        [](const prim::Scan&) -> Name { return "scan"; },
                        [](const prim::Sort&) -> Name { return "sort"; },
                        [](const prim::Contract&) -> Name { return "contract"; },
                        [](const prim::RowStatistic&) -> Name { return "row_statistic"; },
                    },
                    node.primitive);
}

bool is_online_softmax(const Node& node) {
  const auto* contract = node.as<prim::Contract>();
  return contract != nullptr && contract->is_softmax;
}

std::optional<int> ordered_axis(const Node& node) {
  if (const auto* scan = node.as<prim::Scan>()) return scan->axis;
  const auto* sort = node.as<prim::Sort>();
  return sort == nullptr ? std::nullopt : std::optional(sort->axis);
}

Index indexed_coordinates(std::span<const int> axes, std::span<const Expr> index,
                          std::span<const Expr> loaded) {
  Index coordinates;
  auto next_loaded = loaded.begin();
  for (const int axis : axes) {
    coordinates.push_back(axis == prim::kIndexed ? *next_loaded++ : index[axis]);
  }
  return coordinates;
}

}  // namespace frit::impl
