#pragma once

#include <functional>
#include <span>
#include <vector>

#include "lower/simd/emit/point.hpp"
#include "math/combiner.hpp"

namespace frit::impl::simd {

/// Works on the states of all of a stage's reductions, for each of several copies. They form one
/// flat list of values, which a loop can carry.
class States {
 public:
  /// One reduction in one copy.
  struct Entry {
    const math::Combiner& combiner;
    tile::ValueId root;
    int copy;
    size_t start;

    /// Its part of `states`.
    [[nodiscard]] lane::Values in(const lane::Values& states) const;
  };

  States(Context& context, std::span<const tile::ValueId> roots);

  [[nodiscard]] bool drift() const;
  [[nodiscard]] std::vector<Entry> entries(int copies) const;
  /// Joins the results of `step` for each entry.
  [[nodiscard]] lane::Values map(int copies,
                                 const std::function<lane::Values(const Entry&)>& step) const;

  [[nodiscard]] lane::Values identity(int lanes, int copies) const;
  [[nodiscard]] lane::Values merge(const lane::Values& a, const lane::Values& b) const;
  [[nodiscard]] lane::Values widen(const lane::Values& states) const;
  /// Merges the copies by halves.
  [[nodiscard]] lane::Values fold_copies(lane::Values states) const;

 private:
  [[nodiscard]] int copies_in(const lane::Values& states) const;

  std::span<const tile::ValueId> roots_;
  std::vector<math::Combiner> combiners_;
  size_t size_ = 0;  ///< Of one copy.
};

}  // namespace frit::impl::simd
