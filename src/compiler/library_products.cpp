#include "compiler/library_products.hpp"

#include <algorithm>
#include <array>

#include "compiler/find_matmul.hpp"
#include "kernel/tile_builder.hpp"
#include "schedule/arrange_axes.hpp"
#include "symbolic/bounds.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl {
namespace {

using schedule::BoundKernel;
using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// The axes of one dot. Its rows are those of the first factor, and its columns of the second.
struct ProductAxes {
  AxisSet batch;
  std::array<AxisSet, 2> outer;
  AxisSet depth;
};

/// The offset in a dense tensor that has the axes of each of `parts` in turn.
Expr dense_offset(const Kernel& kernel, std::initializer_list<AxisSet> parts) {
  Index index;
  Shape shape;
  for (const AxisSet part : parts) {
    for (const int axis : part.list()) {
      index.push_back(kernel.index(axis));
      shape.push_back(kernel.axes[axis].extent);
    }
  }
  return flatten(index, shape);
}

/// A kernel with the axes of `source` that only stores its value `id`.
Kernel storing(const Kernel& source, ValueId id, int buffer, const Expr& offset) {
  Kernel result{source.axes, {source.values.begin(), source.values.begin() + id + 1}};
  for (Instruction& value : result.values) {
    if (value.is<inst::Store>()) value = {.kind = inst::Index()};
  }
  tile::Builder(result).store(buffer, offset, id, {});
  tile::remove_dead_code(result);
  return result;
}

/// Whether the libraries take the kernel's product as it lies, at any sizes that are large.
bool is_library_product(const Kernel& kernel) {
  const std::optional<PlainMatmul> matmul = find_plain_matmul(kernel, FpmathMode::Strict);
  const auto is_dense = [](const StridedMatrix& matrix) {
    return matrix.row_stride == 1 || matrix.column_stride == 1;
  };
  if (!matmul || !is_dense(matmul->a) || !is_dense(matmul->b) || !is_dense(matmul->product)) {
    return false;
  }
  const std::optional<StridedMatrix>& bias = matmul->bias;
  return !bias || (bias->row_stride == 1) == (matmul->product.row_stride == 1);
}

/// Takes the products out of one kernel. Values keep their numbers until the end.
class ProductSeparator {
 public:
  ProductSeparator(BoundKernel whole, const LibraryTuning& tuning,
                   const schedule::AddTemporary& add_temporary)
      : rest_(std::move(whole)),
        kernel_(rest_.kernel),
        tuning_(tuning),
        add_temporary_(add_temporary),
        varying_(tile::varying_axes(kernel_)) {}

  /// Nothing unless it pays for all the dots.
  std::optional<std::vector<BoundKernel>> run() && {
    std::vector<ValueId> dots;
    for (ValueId id = 0; id < kernel_.values.size(); ++id) {
      if (kernel_[id].is<inst::Dot>()) dots.push_back(id);
    }
    for (const ValueId dot : dots) {
      if (!is_large(axes_of(dot)) || !store_factor(dot, 0) || !store_factor(dot, 1)) return {};
    }
    if (Kernel plain = remainder(); is_library_product(plain)) {
      add_product(std::move(plain));
      return std::move(phases_);
    }
    if (!std::ranges::all_of(dots, [&](ValueId dot) { return store_product(dot); })) return {};
    phases_.push_back(rest_.with(remainder()));
    return std::move(phases_);
  }

 private:
  [[nodiscard]] double points(AxisSet axes) const {
    return estimate(tile::point_count(kernel_, axes));
  }

  [[nodiscard]] ProductAxes axes_of(ValueId dot) const {
    const AxisSet parallel = kernel_.parallel_axes();
    const AxisSet left = varying_[kernel_[dot].operands[0]] & parallel;
    const AxisSet right = varying_[kernel_[dot].operands[1]] & parallel;
    const std::array outer{left - right, right - left};
    return {parallel - outer[0] - outer[1], outer, kernel_[dot].inner};
  }

  [[nodiscard]] bool is_large(const ProductAxes& axes) const {
    const double results = points(kernel_.parallel_axes());
    return std::min(points(axes.outer[0]), points(axes.outer[1])) >= tuning_.least_side &&
           results >= tuning_.least_results &&
           results * points(axes.depth) >= kLeastLibraryProducts;
  }

  /// Whether `access` treats the axes of each of `parts` as one axis.
  [[nodiscard]] bool merges(const Instruction& access, std::initializer_list<AxisSet> parts) const {
    return std::ranges::all_of(parts, [&](AxisSet part) {
      const std::vector<int> axes = part.list();
      const auto are_apart = [&](int outer, int inner) {
        return !schedule::treats_as_one(kernel_, access, outer, inner);
      };
      return std::ranges::adjacent_find(axes, are_apart) == axes.end();
    });
  }

  [[nodiscard]] bool is_matrix(const Instruction& value, const ProductAxes& axes, int side) const {
    if (!value.is_direct_load() || !value.conditions.empty()) return false;
    const auto is_dense = [&](AxisSet part) {
      return tile::constant_step(value.expr, part.last()) == 1;
    };
    // The libraries multiply fp8 only along rows that are dense.
    return merges(value, {axes.batch, axes.outer.at(side), axes.depth}) &&
           (is_dense(axes.depth) || (is_dense(axes.outer.at(side)) && !is_fp8(value.type)));
  }

  /// Whether the value `id` has about as few elements as a tensor that it is computed from. The
  /// windows of a convolution have many more.
  [[nodiscard]] bool is_no_larger_than_a_source(ValueId id) const {
    constexpr double kMostPadding = 1.25;
    return std::ranges::any_of(tile::cone(kernel_, {&id, 1}), [&](ValueId part) {
      const Instruction& load = kernel_[part];
      if (!load.is<inst::Load>()) return false;
      const std::optional<Expr> first = lower_bound(load.expr);
      const std::optional<Expr> last = upper_bound(load.expr);
      return first && last && kMostPadding * (estimate(*last - *first) + 1) >= points(varying_[id]);
    });
  }

  /// Makes a factor of `dot` a matrix in memory, if it is one or that pays.
  bool store_factor(ValueId dot, int side) {
    const ProductAxes axes = axes_of(dot);
    const ValueId id = before_widening(kernel_, kernel_[dot].operands[side]);
    if (is_matrix(kernel_[id], axes, side)) return true;
    const AxisSet others = axes.outer.at(1 - side);
    const AxisSet own = axes.batch | axes.outer.at(side) | axes.depth;
    if (points(others) < tuning_.least_reuse || varying_[id] != own ||
        !is_float(kernel_[id].type) || !is_no_larger_than_a_source(id)) {
      return false;
    }
    const Expr offset = dense_offset(kernel_, {axes.batch, axes.outer.at(side), axes.depth});
    const int buffer = add_buffer(id, own);
    Kernel copy = schedule::restricted(storing(kernel_, id, buffer, offset), own, {});
    // If the other factor is empty, this one is never read, and may have no elements in memory.
    if (const Expr count = tile::point_count(kernel_, others); !provably_lt(0, count)) {
      std::vector<tile::Axis> guarded = copy.axes;
      guarded.insert(guarded.begin(), {min(count, 1)});
      copy = tile::with_axes(copy, guarded, [](int axis) { return axis + 1; });
    }
    phases_.push_back(rest_.with(std::move(copy)));
    load_in_place_of(id, buffer, offset);
    return true;
  }

  /// The library adds a bias and rounds the sum at no cost, so it takes as much as it can.
  bool store_product(ValueId dot) {
    const ProductAxes axes = axes_of(dot);
    if (points(axes.depth) < tuning_.least_reuse) return false;
    const AxisSet parallel = kernel_.parallel_axes();
    const int last = axes.outer[0].last() > axes.outer[1].last() ? 0 : 1;
    const Expr offset =
        dense_offset(kernel_, {axes.batch, axes.outer.at(1 - last), axes.outer.at(last)});
    const auto product_up_to = [&](ValueId id, int buffer) {
      return schedule::restricted(storing(kernel_, id, buffer, offset), parallel | axes.depth,
                                  axes.depth);
    };
    std::optional<ValueId> end;
    for (std::optional<ValueId> id = dot; id && needs_only(*id, axes.depth); id = sole_user(*id)) {
      if (is_library_product(product_up_to(*id, 0))) end = id;
    }
    if (!end) return false;
    const int buffer = add_buffer(*end, parallel);
    add_product(product_up_to(*end, buffer));
    load_in_place_of(*end, buffer, offset);
    return true;
  }

  /// Whether the value `id` is the dot itself, a sum or a cast, and has no other inner axes.
  [[nodiscard]] bool needs_only(ValueId id, AxisSet depth) const {
    const Instruction& value = kernel_[id];
    if (!value.is<inst::Dot>() && value.op() != Op::Add && value.op() != Op::Cast) return false;
    return std::ranges::all_of(tile::cone(kernel_, {&id, 1}),
                               [&](ValueId part) { return depth.includes(kernel_[part].inner); });
  }

  [[nodiscard]] std::optional<ValueId> sole_user(ValueId id) const {
    const auto uses = [&](const Instruction& user) {
      return std::ranges::count(user.operands, id) > 0;
    };
    if (std::ranges::count_if(kernel_.values, uses) != 1) return std::nullopt;
    return std::ranges::find_if(kernel_.values, uses) - kernel_.values.begin();
  }

  int add_buffer(ValueId id, AxisSet axes) {
    return rest_.number_of(add_temporary_(kernel_[id].type, tile::point_count(kernel_, axes)));
  }

  void load_in_place_of(ValueId id, int buffer, const Expr& offset) {
    kernel_.values[id] = {.kind = inst::Load{buffer}, .type = kernel_[id].type, .expr = offset};
  }

  void add_product(Kernel kernel) {
    phases_.push_back(rest_.with(std::move(kernel)));
    phases_.back().is_for_library = true;
  }

  /// What is left of the kernel, without the axes that nothing loops over any more.
  [[nodiscard]] Kernel remainder() const {
    Kernel left = kernel_;
    tile::remove_dead_code(left);
    AxisSet depth;
    for (const Instruction& value : left.values) depth |= value.inner;
    return schedule::restricted(left, left.parallel_axes() | depth, depth);
  }

  BoundKernel rest_;
  Kernel& kernel_;
  const LibraryTuning& tuning_;
  const schedule::AddTemporary& add_temporary_;
  std::vector<AxisSet> varying_;
  std::vector<BoundKernel> phases_;
};

/// Whether the kernel's stages are products side by side, and its stores plain.
bool has_only_products(const Kernel& kernel) {
  const std::vector<tile::Stage> stages = tile::ordered_stages(kernel);
  const auto is_plain = [&](const tile::Stage& stage) {
    return kernel[stage.roots.front()].is<inst::Dot>() ? stage.kept.empty() : stage.inner.empty();
  };
  return kernel.has<inst::Dot>() && std::ranges::all_of(stages, is_plain) &&
         !tile::has_chain(kernel) && !tile::scatters(kernel);
}

}  // namespace

std::vector<BoundKernel> separate_library_products(BoundKernel whole, const Tuning& tuning,
                                                   const schedule::AddTemporary& add_temporary) {
  if (!tuning.library || !has_only_products(whole.kernel)) return {std::move(whole)};
  auto phases = ProductSeparator(whole, *tuning.library, add_temporary).run();
  return phases ? *std::move(phases) : std::vector{std::move(whole)};
}

}  // namespace frit::impl
