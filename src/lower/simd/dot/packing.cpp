#include "lower/simd/dot/packing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "kernel/tile_builder.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::simd {
namespace {

/// A tensor as [batch..., panels, depth..., width], or for `DotPlan::Fields` as
/// [batch..., panels, depth in words..., width, the fields of a word].
struct Panels {
  Shape shape;
  Strides strides;
  Index index;                   ///< Of the element that the dot's kernel loads.
  std::map<int, Expr> original;  ///< By axis of that kernel, over `identity_index(shape)`.
  Expr is_inside;                ///< In that kernel: not negative up to the last column.
};

Panels panels_of(const tile::Kernel& kernel, const StagePlan& stage, tile::ValueId id,
                 tile::AxisSet varying) {
  const int column = stage.vector_axis.value();
  const int64_t width = stage.width();
  Panels panels;
  const auto add_axis = [&](const Expr& extent, const Expr& coordinate) {
    panels.shape.push_back(extent);
    panels.index.push_back(coordinate);
    return Expr::index(static_cast<int>(panels.shape.size()) - 1, extent);
  };
  const auto add_axes = [&](tile::AxisSet axes) {
    for (const int axis : axes.list()) {
      panels.original[axis] = add_axis(kernel.axes[axis].extent, kernel.index(axis));
    }
  };
  add_axes(varying - stage.stage.inner - tile::AxisSet::of(column));
  const Expr panel =
      add_axis(ceil_div(kernel.axes[column].extent, width), floor_div(kernel.index(column), width));
  const int last = stage.stage.inner.last();
  const bool has_fields = stage.dot->fields && stage.dot->fields->load == id;
  const int per_word = has_fields ? 32 / bit_width(kernel[id].type) : 1;
  add_axes(varying &
           (has_fields ? stage.stage.inner - tile::AxisSet::of(last) : stage.stage.inner));
  if (has_fields) {
    panels.original[last] = per_word * add_axis(floor_div(kernel.axes[last].extent, per_word),
                                                floor_div(kernel.index(last), per_word));
  }
  panels.original[column] =
      (panel * width) + add_axis(width, floor_mod(kernel.index(column), width));
  if (has_fields) {
    panels.original[last] =
        panels.original[last] + add_axis(per_word, floor_mod(kernel.index(last), per_word));
  }
  panels.strides = contiguous_strides(panels.shape);
  panels.is_inside = kernel.axes[column].extent - 1 - kernel.index(column);
  return panels;
}

/// The value `root` of `source` at the place `index` in its panels. Its loads read buffer 0, and
/// nothing past the last column. With `load_type`, they read that in place of their own.
tile::ValueId element_at(tile::Builder& ir, const Panels& panels, const tile::Kernel& source,
                         tile::ValueId root, const Index& index,
                         std::optional<DType> load_type = {}) {
  const auto axis_of = [&](int axis, const Expr& /*extent*/) {
    return substitute_indices(panels.original.at(axis), index);
  };
  const Expr is_inside = replace_indices(panels.is_inside, axis_of);
  std::vector<tile::ValueId> copies(root + 1);
  for (const tile::ValueId id : tile::cone(source, {&root, 1})) {
    tile::Instruction copy = tile::renumbered(source[id], copies, axis_of);
    if (copy.is<inst::Load>()) {
      copy.as<inst::Load>().buffer = 0;
      copy.type = load_type.value_or(copy.type);
      if (is_inside.bounds().min < 0) copy.conditions.push_back(is_inside);
    }
    copies[id] = ir.add(std::move(copy));
  }
  return copies[root];
}

/// The elements of a packed type are moved as unsigned integers, and stored by whole bytes.
tile::Kernel packing_kernel(const Panels& panels, const tile::Kernel& source, tile::ValueId root) {
  const int bits = bit_width(source[root].type);
  const int per_store = is_packed(source[root].type) ? 8 / bits : 1;
  Shape shape = panels.shape;
  shape.back() = floor_div(shape.back(), per_store);
  tile::Kernel kernel;
  for (const Expr& extent : shape) kernel.axes.push_back({extent});
  tile::Builder ir(kernel);

  const auto element = [&](int place, std::optional<DType> type) {
    Index index = identity_index(shape);
    index.back() = (index.back() * per_store) + place;
    return element_at(ir, panels, source, root, index, type);
  };
  const auto number = [&](int value) { return ir.constant(Scalar::from_int(DType::U8, value)); };
  tile::ValueId stored = per_store == 1 ? element(0, std::nullopt) : number(0);
  for (int place = 0; per_store > 1 && place < per_store; ++place) {
    const tile::ValueId field =
        ir.cast(element(place, integer_type(bits, TypeKind::Unsigned)), DType::U8);
    stored = ir.map(Op::Or, {stored, ir.map(Op::Shl, {field, number(place * bits)})});
  }
  Index first = identity_index(shape);
  first.back() = first.back() * per_store;
  ir.store(1, floor_div(offset_of(first, panels.strides), per_store), stored, {});
  return kernel;
}

/// The buffers that are loaded from, for the values `roots`.
std::set<int> buffers_read(const tile::Kernel& kernel, std::span<const tile::ValueId> roots) {
  std::set<int> buffers;
  for (const tile::ValueId id : tile::cone(kernel, roots)) {
    if (kernel[id].is<inst::Load>()) buffers.insert(kernel[id].buffer());
  }
  return buffers;
}

}  // namespace

std::vector<Packing> pack_constants(tile::Kernel& kernel, const Plan& plan, int buffer_count) {
  const tile::Kernel source = kernel;
  const std::vector<tile::AxisSet> varying = tile::varying_axes(source);
  std::vector<tile::ValueId> roots;
  for (const StagePlan& stage : plan.stages)
    std::ranges::copy(stage.stage.roots, std::back_inserter(roots));
  std::vector<Packing> packings;
  std::set<tile::ValueId> done;
  for (const StagePlan& stage : plan.stages) {
    if (!stage.dot) continue;
    for (const tile::ValueId id : stage.dot->packed) {
      if (!done.insert(id).second) continue;
      const Panels panels = panels_of(source, stage, id, varying[id]);
      const int constant = *buffers_read(source, {&id, 1}).begin();
      tile::Instruction& load = kernel.values[id];
      load = {.kind = inst::Load{buffer_count},
              .type = load.type,
              .expr = offset_of(panels.index, panels.strides)};
      load.as<inst::Load>().buffer =
          buffers_read(kernel, roots).contains(constant) ? buffer_count++ : constant;
      packings.push_back({packing_kernel(panels, source, id), constant, load.buffer(), load.type,
                          (panels.shape.front() * panels.strides.front()).constant_term()});
    }
  }
  return packings;
}

}  // namespace frit::impl::simd
