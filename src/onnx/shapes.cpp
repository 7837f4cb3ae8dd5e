// Ops that read shapes, and ops that only move elements.
#include <algorithm>
#include <array>

#include "onnx/table.hpp"
#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::onnx {
namespace {

template <class List>
List required(std::optional<List> list, std::string_view name) {
  require(list.has_value(), Status::InvalidGraphOp, "'{}' is missing", name);
  return *std::move(list);
}

void require_length(const Shape& list, size_t length, std::string_view name) {
  require(list.size() == length, Status::InvalidShape, "'{}' is {}, but needs {} entries", name,
          list, length);
}

Data import_identity(Use& use) {
  return {use.datum(0)};
}

Values import_shape(Use& use) {
  const Shape shape = use[0].shape();
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t end = bound(use.integer("end", rank));
  Values sizes{full(use.graph(), 0, DType::I64, {0})};
  for (int64_t axis = bound(use.integer("start", 0)); axis < end; ++axis) {
    sizes.push_back(full(use.graph(), shape[axis], DType::I64, {1}));
  }
  return {concat(sizes, 0)};
}

Values import_size(Use& use) {
  return {full(use.graph(), element_count(use[0].shape()), DType::I64, {})};
}

/// What `size` stands for along `axis` of a Reshape in which 0 is the operand's size there.
Expr size_or_operands(Use& use, const Expr& size, int axis) {
  const Value x = use[0];
  if (size == 0) return x.size(resolve_axis(axis, x.rank()));
  if (size.is_constant() || axis >= x.rank() || provably_lt(0, size)) return size;
  Expr own = x.size(axis);
  if (floor_div(own, size) * size == own) return size;  // Where one is 0, so is the other.
  // A formula could follow the rule, but would hide which sizes are equal, and products need that.
  const std::string fact = fmt::format("size {} is not a 0 that stands for {}", size, own);
  if (holds(use.graph(), max(size - 1, -own), /*usually=*/true, fact)) return size;
  require_equal(use.graph(), size, 0);
  return own;
}

/// Whether the run may find `size` to be 0 or -1, which stand for other sizes.
bool may_stand_for_another(const Graph& graph, const Expr& size) {
  return size.bounds().min < 0 && graph.scopes().has_computed_sizes(size);
}

/// `shape` with the sizes that are read at run time replaced by what they stand for.
Shape resolved_by_the_run(Value x, Shape shape, bool copies_zeros) {
  Graph& graph = x.graph();
  const Shape given = shape;
  Expr others = 1;  // The product of all sizes but a -1.
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Expr magnitude = max(shape[axis], -shape[axis]);
    if (copies_zeros && axis < x.rank())
      magnitude = magnitude + (x.size(axis) * (1 - min(magnitude, 1)));
    if (may_stand_for_another(graph, given[axis])) {
      require_nonnegative(graph, given[axis] + 1,
                          fmt::format("the size {} is negative", given[axis]));
      shape[axis] = magnitude = name_size(graph, magnitude, estimate(given[axis]));
    }
    others = others * magnitude;
  }
  if (std::ranges::count(shape, Expr(-1)) > 0) {
    for (const Expr& size : given) {
      if (size != -1) require_nonnegative(graph, size, "more than one size is -1");
    }
    return shape;
  }
  const Expr rest = name_size(graph, floor_div(element_count(x.shape()), max(others, 1)), 1);
  Expr open_count = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!may_stand_for_another(graph, given[axis])) continue;
    const Expr is_open = min(max(-given[axis], 0), 1);
    shape[axis] = name_size(graph, shape[axis] + (is_open * (rest - 1)), estimate(given[axis]));
    open_count = open_count + is_open;
  }
  require_nonnegative(graph, min(others, 1) - open_count,
                      fmt::format("a -1 in shape {} could be any size", given));
  return shape;
}

Values import_reshape(Use& use) {
  const Value x = use[0];
  Shape shape = required(use.sizes_at(1, "shape"), "shape");
  require(shape.size() <= kMaxRank, Status::InvalidShape, "the rank is above {}", kMaxRank);
  const bool copies_zeros = !use.flag("allowzero");
  const auto is_read = [&](const Expr& size) { return may_stand_for_another(use.graph(), size); };
  for (int axis = 0; copies_zeros && axis < std::ssize(shape); ++axis) {
    if (!is_read(shape[axis])) shape[axis] = size_or_operands(use, shape[axis], axis);
  }
  if (std::ranges::any_of(shape, is_read)) shape = resolved_by_the_run(x, shape, copies_zeros);
  return {reshape(x, shape)};
}

Values import_flatten(Use& use) {
  const Shape shape = use[0].shape();
  const int64_t given = use.integer("axis", 1);
  const int64_t axis = given == std::ssize(shape) ? given : resolve_axis(given, use[0].rank());
  return {reshape(use[0], {element_count(std::span(shape).first(axis)),
                           element_count(std::span(shape).subspan(axis))})};
}

Values import_squeeze(Use& use) {
  const Axes axes = use.axes_at(1).value_or(Axes());
  if (!axes.empty()) return {squeeze(use[0], axes)};
  Axes ones;
  for (int axis = 0; axis < use[0].rank(); ++axis) {
    const Expr size = use[0].size(axis);
    if (use.decide(equality(size, 1), fmt::format("size {} is 1", size))) ones.push_back(axis);
  }
  return {squeeze(use[0], ones)};
}

Values import_unsqueeze(Use& use) {
  return {unsqueeze(use[0], required(use.axes_at(1), "axes"))};
}

Values import_transpose(Use& use) {
  const Axes axes = axis_range(0, use[0].rank());
  return {permute(use[0], use.list("perm", Axes(axes.rbegin(), axes.rend())))};
}

Values import_expand(Use& use) {
  const Value target = full(use.graph(), Scalar(), use.sizes(use[1]));
  return {broadcast(use[0], broadcast_shape(std::array{use[0], target}))};
}

Values import_tile(Use& use) {
  return {tile(use[0], use.sizes(use[1]))};
}

Values import_concat(Use& use) {
  const int axis = resolve_axis(use.integer("axis"), use[0].rank());
  return {concat(use.operands(), axis)};
}

Values import_split(Use& use) {
  const int axis = resolve_axis(use.integer("axis", 0), use[0].rank());
  const auto count = static_cast<int64_t>(use.output_count());
  require(count > 0 && use.integer("num_outputs", count) == count, Status::InvalidGraphOp,
          "'num_outputs' is not the number of its outputs");
  if (const std::optional<Shape> sizes = use.sizes_at(1, "split")) {
    require_length(*sizes, count, "split");
    return split(use[0], axis, *sizes);
  }
  const Expr whole = use[0].size(axis);
  Shape sizes(count, ceil_div(whole, count));
  sizes.back() = whole - (sizes.front() * (count - 1));
  return split(use[0], axis, sizes);
}

Values import_slice(Use& use) {
  const Shape starts = required(use.sizes_at(1, "starts"), "starts");
  const Shape ends = required(use.sizes_at(2, "ends"), "ends");
  const Axes axes = use.axes_at(3).value_or(axis_range(0, static_cast<int>(starts.size())));
  // The direction decides the form of a slice.
  if (use.optional(4) && !use.is_known(use[4])) throw Undecided{use[4].id()};
  const Shape steps = use.optional(4) ? use.sizes(use[4]) : Shape(starts.size(), 1);
  require_length(starts, axes.size(), "starts");
  require_length(ends, axes.size(), "ends");
  require_length(steps, axes.size(), "steps");
  Value x = use[0];
  for (size_t k = 0; const int axis : resolve_axes(axes, x.rank())) {
    // Unlike in Python, a backward slice that starts before the first element starts at that.
    const bool is_backward = steps[k].bounds().max < 0;
    const bool may_be_before = is_backward && starts[k].bounds().min < -1;
    const Expr start = may_be_before ? max(starts[k], -x.size(axis)) : starts[k];
    x = slice(x, {axis, start, ends[k], steps[k]});
    ++k;
  }
  return {x};
}

Values import_pad(Use& use) {
  const Value x = use[0];
  const Shape amounts = required(use.sizes_at(1, "pads"), "pads");
  const Axes axes = use.axes_at(3).value_or(axis_range(0, x.rank()));
  require_length(amounts, 2 * axes.size(), "pads");
  Shape before(x.rank());
  Shape after(x.rank());
  for (size_t k = 0; const int axis : resolve_axes(axes, x.rank())) {
    before[axis] = amounts[k];
    after[axis] = amounts[axes.size() + k++];
  }
  const auto mode = use.choice<PadMode>("mode", {{"constant", PadMode::Constant},
                                                 {"edge", PadMode::Edge},
                                                 {"reflect", PadMode::Reflect},
                                                 {"wrap", PadMode::Wrap}});
  const Value fill = use.optional(2).value_or(constant(x, use.real("value", 0)));
  const Scalar known_fill = fill.uniform_value().value_or(Scalar::from_int(x.dtype(), 0));
  if (mode != PadMode::Constant) {
    // Elements are removed first, so that the others are not filled from them.
    Shape added_before(x.rank());
    Shape added_after(x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) {
      added_before[axis] = max(before[axis], 0);
      added_after[axis] = max(after[axis], 0);
      before[axis] = min(before[axis], 0);
      after[axis] = min(after[axis], 0);
    }
    const Value cropped = pad(x, before, after, PadMode::Constant, known_fill);
    return {pad(cropped, added_before, added_after, mode, known_fill)};
  }
  const Value padded = pad(x, before, after, mode, known_fill);
  if (fill.uniform_value() || fill.shape() == Shape{0}) return {padded};
  const Value everywhere = full(use.graph(), Scalar::from_int(DType::Bool, 1), x.shape());
  return {select(pad(everywhere, before, after, mode, Scalar()), padded, reshape(fill, {}))};
}

Values import_center_crop_pad(Use& use) {
  const Value x = use[0];
  const Axes axes = use.list("axes", axis_range(0, x.rank()));
  const Shape wanted = use.sizes(use[1]);
  require_length(wanted, axes.size(), "shape");
  Shape before(x.rank());
  Shape after(x.rank());
  for (size_t k = 0; const int axis : resolve_axes(axes, x.rank())) {
    const Expr growth = wanted[k++] - x.size(axis);
    before[axis] = floor_div(max(growth, 0), 2) - floor_div(max(-growth, 0), 2);
    after[axis] = growth - before[axis];
  }
  return {pad(x, before, after, PadMode::Constant, Scalar::from_int(x.dtype(), 0))};
}

Values import_trilu(Use& use) {
  const Expr offset = use.optional(1) ? use.size(use[1]) : 0;
  return {use.flag("upper", true) ? triu(use[0], offset) : tril(use[0], offset)};
}

struct SpaceBlocks {
  Expr size;
  bool is_inside_channels = false;  ///< Whether a channel's block is together along the depth.
};

SpaceBlocks space_blocks(Use& use) {
  const int64_t size = use.integer("blocksize");
  require(size > 0, Status::InvalidGraphOp, "'blocksize' is {}", size);
  return {size, use.choice<bool>("mode", {{"DCR", false}, {"CRD", true}})};
}

Values import_depth_to_space(Use& use) {
  const auto [block, is_inside] = space_blocks(use);
  const Value x = use.ranked(0, 4, 4);
  const Expr channels = floor_div(x.size(1), block * block);
  Shape parts{x.size(0), block, block, x.size(2), x.size(3)};
  parts.insert(parts.begin() + (is_inside ? 1 : 3), channels);
  const Axes order = is_inside ? Axes{0, 1, 4, 2, 5, 3} : Axes{0, 3, 4, 1, 5, 2};
  return {reshape(permute(reshape(x, parts), order),
                  {x.size(0), channels, x.size(2) * block, x.size(3) * block})};
}

Values import_space_to_depth(Use& use) {
  const auto [block, is_inside] = space_blocks(use);
  const Value x = use.ranked(0, 4, 4);
  const Expr height = floor_div(x.size(2), block);
  const Expr width = floor_div(x.size(3), block);
  const Value parts = reshape(x, {x.size(0), x.size(1), height, block, width, block});
  const Axes order = is_inside ? Axes{0, 1, 3, 5, 2, 4} : Axes{0, 3, 5, 1, 2, 4};
  return {reshape(permute(parts, order), {x.size(0), x.size(1) * block * block, height, width})};
}

}  // namespace

OpRows shape_ops() {
  return {
      {"CenterCropPad", 2, import_center_crop_pad},
      {"Concat", OpRow::kAnyNumber, import_concat},
      {"DepthToSpace", 1, import_depth_to_space},
      {"Expand", 2, import_expand},
      {"Flatten", 1, import_flatten},
      {"Identity", 1, import_identity},
      {"Pad", 4, import_pad},
      {"Reshape", 2, import_reshape},
      {"Shape", 1, import_shape},
      {"Size", 1, import_size},
      {"Slice", 5, import_slice},
      {"SpaceToDepth", 1, import_space_to_depth},
      {"Split", 2, import_split},
      {"Squeeze", 2, import_squeeze},
      {"Tile", 2, import_tile},
      {"Transpose", 1, import_transpose},
      {"Trilu", 2, import_trilu},
      {"Unsqueeze", 2, import_unsqueeze},
  };
}

}  // namespace frit::impl::onnx
