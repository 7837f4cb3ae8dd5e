// The executables that serve the calls of one graph or model.
//
// A call finds its *form* first: the base graph if that takes it, or else the graph that the source
// makes for the call. Then it finds its size class within that form. Both steps depend on the
// call's arguments alone, so what is kept here only saves compiling.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "compiler/size_classes.hpp"
#include "graph/source.hpp"
#include "runtime/variant_selector.hpp"

namespace frit::impl {

/// Safe to use from many threads, and in a forked child.
class Variants : public VariantSelector {
 public:
  /// The newest of each kind are kept: forms, size classes, and sets of optional inputs.
  static constexpr size_t kMostKept = 64;

  using Executables = std::vector<std::shared_ptr<const Executable>>;

  /// How the executables are made.
  struct Recipe {
    std::shared_ptr<const GraphSource> source;
    GraphChoices choices;
    bool has_size_classes = true;
    std::function<Program(Graph)> compile;
    Device* device = nullptr;
    std::vector<Tensor> frozen;
    Executables kin;  ///< Of the same model with other inputs, whose weights they may share.
  };

  /// `base` is the executable of the source's base graph.
  Variants(Recipe recipe, std::shared_ptr<const Executable> base);
  /// Compiles `base`, which is that graph.
  Variants(Recipe recipe, Graph base);
  /// Compiles the base graph, or if the source has none, the graph for `example`.
  Variants(Recipe recipe, const Call& example);

  /// The executable that it was made with.
  [[nodiscard]] const std::shared_ptr<const Executable>& first() const;
  /// Whether any call may be served by another executable than the first.
  [[nodiscard]] bool has_choice() const;
  [[nodiscard]] const GraphSource& source() const { return *recipe_.source; }
  [[nodiscard]] const GraphChoices& choices() const { return recipe_.choices; }
  [[nodiscard]] std::span<const Tensor> frozen() const { return recipe_.frozen; }
  /// The variants that take these optional inputs too. `example` serves as in the constructor.
  [[nodiscard]] std::shared_ptr<const Variants> with_inputs(const std::vector<std::string>& names,
                                                            const Call& example) const;

  [[nodiscard]] std::shared_ptr<const Executable> select(const Call& call) const override;
  [[nodiscard]] std::shared_ptr<const Executable> select_general(const Call& call) const override;
  [[nodiscard]] int64_t held_bytes() const override;

 private:
  class Inputs;
  class Turn;
  using Elements = std::map<size_t, std::vector<std::byte>>;  ///< By the position of the input.

  struct Form {
    std::shared_ptr<const Executable> general;
    Elements elements;  ///< Of the inputs whose values the graph has as constants.
  };
  using SharedForm = std::shared_ptr<const Form>;

  struct Planned {
    SharedForm form;
    SizeClass size_class;
    std::shared_ptr<const Executable> executable;
  };
  struct Opened {
    std::vector<std::string> names;
    std::shared_ptr<const Variants> variants;
  };
  /// What a recent call selected, by a hash of its types, shapes, strides and sizes.
  struct Recent {
    uint64_t hash = 0;
    std::weak_ptr<const Executable> executable;
  };

  /// All that are kept, also for optional inputs.
  [[nodiscard]] Executables executables() const;
  [[nodiscard]] std::shared_ptr<const Executable> build(Graph graph) const;
  [[nodiscard]] SharedForm form_for(Inputs& inputs) const;
  [[nodiscard]] SharedForm find_form(Inputs& inputs) const;
  [[nodiscard]] SharedForm make_form(Inputs& inputs) const;
  [[nodiscard]] std::shared_ptr<const Executable> planned_for(const SharedForm& form,
                                                              Inputs& inputs) const;
  /// What a call with this hash was last given, or null.
  [[nodiscard]] std::shared_ptr<const Executable> find_recent(uint64_t hash) const;
  [[nodiscard]] bool has_frozen_inputs(const Call& call) const;

  Recipe recipe_;
  SharedForm first_;
  bool has_base_ = true;  ///< Whether `first_` is the base.

  // One mutex guards these in all objects, so that `fork` can hold it.
  mutable std::deque<SharedForm> forms_;  ///< Without `first_`.
  mutable std::deque<Planned> planned_;
  mutable std::deque<Opened> opened_;
  mutable std::array<Recent, 8> recent_;
  mutable std::pair<int, std::thread::id> compiling_;  ///< The process and the thread, if any.
};

}  // namespace frit::impl
