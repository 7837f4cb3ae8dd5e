// The symbols of a model's dynamic dimensions.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/specialize.hpp"
#include "onnx/model.hpp"

namespace frit::impl::onnx {

/// Declares the symbols in a graph, input by input.
///
/// A name in a model is only a claim that dimensions are equal, and exporters write the same one,
/// such as "None", for unrelated ones. So dimensions share a symbol only if their inputs are read
/// at all, and if the call, where there is one, gives them one value.
class InputSizes {
 public:
  /// What the symbols take from a call.
  enum class Takes : uint8_t { Nothing, Hints, Values };

  InputSizes(const GraphProto& body, const GraphChoices& choices, Takes takes, Graph& graph);

  /// `input` has a declared shape. `given` is that of the call, or empty.
  [[nodiscard]] Shape shape_of(const ValueInfoProto& input, std::span<const int64_t> given);
  /// After the last input: refuses a choice for a size that there is not, and gives the graph the
  /// call's values.
  void finish();

 private:
  struct Declared {
    Expr size;
    std::optional<int64_t> given;
  };

  [[nodiscard]] Expr named(const std::string& name, int64_t hint, std::optional<int64_t> given);
  [[nodiscard]] Expr declare(const std::string& text, int64_t hint, std::optional<int64_t> given);

  const GraphChoices& choices_;
  Takes takes_;
  Graph& graph_;
  std::set<std::string_view> read_;      ///< The names of values that the model uses.
  std::multiset<std::string> mentions_;  ///< The names of the inputs' dimensions.
  std::map<std::string, std::vector<Declared>> named_;
  std::vector<std::string> symbol_names_;  ///< With those that are fixed.
  std::vector<int64_t> example_;           ///< By slot.
};

}  // namespace frit::impl::onnx
