// The code of one GPU thread: the values of a tile kernel at the points that the thread holds.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "lower/simt/emit/memory.hpp"
#include "lower/simt/emit/space.hpp"
#include "lower/simt/plan/problem.hpp"
#include "math/features.hpp"

namespace frit::impl::simt {

/// A value is computed once for each point, and stays in a register for as long as its block is
/// open. So a row that is not looped over is held from one stage to the next.
class Thread {
 public:
  Thread(const Problem& problem, int threads, const Expr& blocks);

  /// Gives the function, with the blocks that run it.
  [[nodiscard]] Lowered finish() &&;

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const tile::Kernel& kernel() const { return problem_.kernel; }
  [[nodiscard]] math::Features features() const { return math::features_of(problem_.target); }
  [[nodiscard]] lane::Builder& builder() { return builder_; }
  [[nodiscard]] Indices& indices() { return indices_; }
  [[nodiscard]] SharedMemory& shared() { return shared_; }
  [[nodiscard]] Region& buffer(tile::ValueId access);

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] const Expr& number() const { return number_; }  ///< Within the block.
  [[nodiscard]] const Expr& block() const { return block_; }
  /// A digit of the thread's number: `number() / stride % count`.
  [[nodiscard]] Expr digit(int64_t stride, int64_t count);
  /// A point with no coordinate set.
  [[nodiscard]] Point origin() const { return {std::vector<Expr>(kernel().axes.size())}; }

  /// Issues the loads that `roots` need at `points`, so that they are all in flight together.
  void fetch(std::span<const tile::ValueId> roots, std::span<const Point> points);
  [[nodiscard]] lane::Values values(tile::ValueId id, std::span<const Point> points);
  void define(tile::ValueId id, std::span<const Point> points, const lane::Values& values);
  /// The elements that a load or a store names at `points`. Those of a load ignore the points'
  /// conditions.
  [[nodiscard]] std::vector<Access> accesses(tile::ValueId id, std::span<const Point> points);
  /// A kernel's `expr`, whose checks have been computed at `point`, in the thread's indices.
  [[nodiscard]] Expr at(const Expr& expr, const Point& point);

  /// Computes what all of `stores` write at `points`, and only then writes it.
  void store(std::span<const tile::ValueId> stores, std::span<const Point> points);

 private:
  using Key = std::pair<tile::ValueId, std::vector<Expr>>;

  [[nodiscard]] Key key_of(tile::ValueId id, const Point& point) const;
  /// Those of `points` at which `id` is not known yet, without repeats.
  [[nodiscard]] Points missing(tile::ValueId id, std::span<const Point> points) const;
  [[nodiscard]] Conditions at(const Conditions& conditions, const Point& point);
  void load(std::span<const tile::ValueId> loads, std::span<const Point> points);
  lane::Values compute(tile::ValueId id, std::span<const Point> points);
  lane::Values compute_map(tile::ValueId id, std::span<const Point> points);
  lane::Values compute_dot(tile::ValueId id, std::span<const Point> points);
  lane::Value passes(tile::ValueId check, const Point& point);
  lane::Value run_check(tile::ValueId check, const Point& point);
  void scatter(tile::ValueId id, std::span<const Point> points);

  const Problem& problem_;
  lane::Builder builder_;
  Indices indices_{builder_};
  SharedMemory shared_{builder_};
  int threads_;
  Expr blocks_;
  Expr number_;
  Expr block_;
  std::vector<bool> is_read_only_;  ///< By buffer.
  /// A thread past the end may read an index that its owner has overwritten, and must not fault.
  bool masks_faults_;
  std::map<int, Region> buffers_;
  std::map<Key, lane::Value> values_;
};

}  // namespace frit::impl::simt
