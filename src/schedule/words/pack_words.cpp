#include "schedule/words/pack_words.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "kernel/tile_builder.hpp"
#include "schedule/words/factors.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// Writes the words of one factor, whose fields have the type `field`.
class WordBuilder {
 public:
  /// The words run along the axis `words` of the new kernel, in place of `depth` of `source`.
  WordBuilder(tile::Builder& ir, const Kernel& source, int depth, int words, DType field)
      : ir_(ir),
        source_(source),
        varying_(tile::varying_axes(source)),
        depth_(depth),
        words_(words),
        field_(field),
        per_word_(32 / bit_width(field)) {}

  /// Moves whole words as far as it can, and else puts each together from its fields.
  ValueId word_of(ValueId id) {
    const Instruction& value = source_[id];
    if (known_divisor(source_.axes[depth_].extent) % per_word_ != 0) return assembled(id);
    if (keeps_field(value)) return word_of(value.operands.front());
    if (loads_whole_words(value)) {
      const Instruction first = tile::renumbered(value, {}, at_place(0));
      return ir_.load(value.buffer(), DType::U32, floor_div(first.expr, per_word_),
                      first.conditions);
    }
    if (value.op() == Op::Xor) {
      return ir_.map(Op::Xor, {word_of(value.operands[0]), word_of(value.operands[1])});
    }
    if (value.op() == Op::Select && !varying_[value.operands[0]].contains(depth_)) {
      return ir_.map(Op::Select, {ir_.copy(source_, value.operands[0], at_place(0)),
                                  word_of(value.operands[1]), word_of(value.operands[2])});
    }
    return assembled(id);
  }

 private:
  [[nodiscard]] Expr coordinate(int place) const {
    return (per_word_ * ir_.kernel().index(words_)) + place;
  }

  [[nodiscard]] IndexReplacer at_place(int place) const {
    return [this, place](int axis, const Expr& /*extent*/) {
      return axis == depth_ ? std::optional(coordinate(place)) : std::nullopt;
    };
  }

  /// Whether `value` only changes the type of its operand, and leaves the field as it is.
  [[nodiscard]] bool keeps_field(const Instruction& value) const {
    if (value.op() != Op::Cast && value.op() != Op::Bitcast) return false;
    const DType source = source_[value.operands.front()].type;
    if (is_float(field_)) return value.op() == Op::Cast && source == field_;
    return is_integer(source) && is_integer(value.type) &&
           std::min(bit_width(source), bit_width(value.type)) >= bit_width(field_);
  }

  [[nodiscard]] bool loads_whole_words(const Instruction& load) const {
    const auto is_on_depth = [&](const Expr& each) { return tile::axes_in(each).contains(depth_); };
    return load.is_direct_load() && bit_width(load.type) == bit_width(field_) &&
           coefficient_of(load.expr, depth_) == Expr(1) &&
           known_divisor(replace_index(load.expr, depth_, 0)) % per_word_ == 0 &&
           std::ranges::none_of(load.conditions, is_on_depth);
  }

  /// The value `id` at one place of each word. Past the end of the depth it is 0, and loads
  /// nothing.
  ValueId element(ValueId id, int place) {
    const Expr is_inside = source_.axes[depth_].extent - 1 - coordinate(place);
    const bool is_whole = known_divisor(source_.axes[depth_].extent) % per_word_ == 0;
    if (is_whole || place == 0) return ir_.copy(source_, id, at_place(place));
    std::vector<ValueId> copies(id + 1);
    for (const ValueId part : tile::cone(source_, {&id, 1})) {
      Instruction copy = tile::renumbered(source_[part], copies, at_place(place));
      if (copy.is<inst::Load>()) copy.conditions.push_back(is_inside);
      copies[part] = ir_.add(std::move(copy));
    }
    if (source_[id].is<inst::Load>() && !is_packed(source_[id].type)) return copies[id];
    return ir_.map(Op::Select,
                   {ir_.test({is_inside}), copies[id], ir_.number(source_[id].type, 0)});
  }

  /// The bits of a field, at the low end of a u32.
  ValueId field_bits(ValueId value) {
    const DType bits = integer_type(bit_width(field_), TypeKind::Unsigned);
    if (is_float(field_))
      return ir_.cast(ir_.map(Op::Bitcast, {ir_.cast(value, field_)}, bits), DType::U32);
    const ValueId wide = ir_.cast(value, DType::U32);
    if (ir_.type_of(value) == bits) return wide;
    return ir_.map(Op::And, {wide, ir_.number(DType::U32, Scalar::highest(bits).to_double())});
  }

  ValueId assembled(ValueId id) {
    while (keeps_field(source_[id])) id = source_[id].operands.front();
    ValueId word = field_bits(element(id, 0));
    for (int place = 1; place < per_word_; ++place) {
      const ValueId shift = ir_.number(DType::U32, place * bit_width(field_));
      word = ir_.map(Op::Or, {word, ir_.map(Op::Shl, {field_bits(element(id, place)), shift})});
    }
    return word;
  }

  tile::Builder& ir_;
  const Kernel& source_;
  std::vector<AxisSet> varying_;
  int depth_;
  int words_;
  DType field_;
  int per_word_;
};

/// In a depthwise convolution, one factor has no axis of its own, and neighbours along the depth
/// lie apart. Each word would be put together for a single product.
bool would_use_words_once(const Kernel& kernel, const Instruction& dot) {
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  const AxisSet left = varying[dot.operands[0]] - dot.inner;
  const AxisSet right = varying[dot.operands[1]] - dot.inner;
  if (!left.intersects(right) || (!left.includes(right) && !right.includes(left))) return false;
  return std::ranges::any_of(tile::cone(kernel, dot.operands), [&](ValueId id) {
    return kernel[id].is<inst::Load>() && varying[id].includes(left | right) &&
           (tile::constant_step(kernel[id].expr, dot.inner.last()) != 1 ||
            !kernel[id].conditions.empty());
  });
}

/// Tiles need a static depth, and some rows and columns to fill them with. They hold plain sums
/// alone.
bool suits_tiles(const Kernel& kernel, const Instruction& dot) {
  constexpr double kLeastSide = 3;
  const auto is_static = [&](int axis) { return kernel.axes[axis].fixed_length().has_value(); };
  return !tile::has_chain(kernel) && !dot.as<inst::Dot>().scales_blocks &&
         std::ranges::all_of(dot.inner.list(), is_static) && reuse_of(kernel, dot) >= kLeastSide;
}

/// The axis of the depth that words run along: the fastest in memory, unless it is far shorter than
/// another, as the width of a convolution's window is beside its channels.
int packed_axis(const Kernel& kernel, const Instruction& dot) {
  constexpr double kLongEnough = 16;
  const std::vector<int> axes = dot.inner.list();
  return std::ranges::max(std::views::reverse(axes), {}, [&](int axis) {
    return std::min(kernel.axes[axis].estimated_length(), kLongEnough);
  });
}

/// The types in which the factors of `dot` are cheapest to multiply, if that beats leaving it.
std::optional<WordFactors> choose_factors(const Kernel& kernel, const Instruction& dot,
                                          const Target& target) {
  constexpr double kRaggedCost = 8;
  if (!has_plain_factors(kernel, dot) || would_use_words_once(kernel, dot)) return std::nullopt;
  const DType sum = dot.as<inst::Dot>().sum_type(dot.type);
  const std::vector<Interval> ranges = find_ranges(kernel);
  const auto fits = [&](ValueId id, DType type) {
    return is_float(type) ? tile::is_widened_from(kernel, id, type)
                          : is_within(ranges[id], range_of(type));
  };
  const tile::Axis& depth = kernel.axes[packed_axis(kernel, dot)];
  const int64_t first_divisor = known_divisor(depth.window.value_or(tile::Range()).begin);
  const double length = depth.estimated_length();
  std::optional<WordFactors> best;
  double least = length * target.multiply_add_cost(sum);
  for (const DotInstruction& instruction : target.dot_instructions) {
    if (instruction.takes_squares || (instruction.tile_side > 0 && !suits_tiles(kernel, dot)))
      continue;
    for (const WordFactors factors : {instruction.factors, instruction.factors.swapped()}) {
      // Where the depth may end inside a word, each factor is loaded under a condition of its own.
      const bool is_ragged = known_divisor(depth.extent) % factors.per_word() != 0;
      const double cost = (instruction.cost * std::ceil(length / factors.per_word())) +
                          (is_ragged ? kRaggedCost * length / reuse_of(kernel, dot) : 0);
      if (cost < least && factors.sum() == sum && first_divisor % factors.per_word() == 0 &&
          fits(dot.operands[0], factors.a) && fits(dot.operands[1], factors.b)) {
        best = factors;
        least = cost;
      }
    }
  }
  return best;
}

/// An integer below 2^15 is a word as it is, with zeros in its upper half. One instruction on such
/// words replaces a multiplication and an addition, also where no neighbours can be packed.
std::optional<ValueId> with_one_product_per_word(tile::Builder& ir, const Kernel& source,
                                                 ValueId id, std::span<const ValueId> new_ids,
                                                 const Target& target) {
  constexpr WordFactors kHalves{DType::I16, DType::I16};
  const Instruction& original = source[id];
  if (original.type != DType::I32 || target.find_vector_dot(kHalves) == nullptr)
    return std::nullopt;
  const std::vector<Interval> ranges = find_ranges(source);
  const auto fits = [&](ValueId factor) { return is_within(ranges[factor], range_of(DType::I16)); };
  if (!std::ranges::all_of(original.operands, fits) || ranges[original.operands.front()].min < 0) {
    return std::nullopt;
  }
  Instruction dot = tile::renumbered(original, new_ids);
  dot.kind = inst::Dot{.words = kHalves, .has_one_product_per_word = true};
  for (ValueId& factor : dot.operands) factor = ir.map(Op::Bitcast, {factor}, DType::U32);
  return ir.add(std::move(dot));
}

tile::Axis axis_of_words(tile::Axis depth, int per_word) {
  const bool is_whole = known_divisor(depth.extent) % per_word == 0;
  const auto words_in = [&](const Expr& length) {
    return is_whole ? floor_div(length, per_word) : ceil_div(length, per_word);
  };
  depth.extent = words_in(depth.extent);
  if (depth.window) {
    const Expr begin = floor_div(depth.window->begin, per_word);
    depth.window = {begin, begin + words_in(depth.window->length())};
  }
  return depth;
}

}  // namespace

void pack_words(Kernel& kernel, const Target& target) {
  if (target.dot_instructions.empty() || !kernel.has<inst::Dot>()) return;
  // The totals of a stream keep their axis, which the other stages share.
  const AxisSet streamed = tile::find_stream(kernel).value_or(tile::Stream()).summed;
  // By an axis of the depth, and the number of factors in a word.
  std::map<std::pair<int, int>, int> word_axes;
  const auto rewrite = [&](tile::Builder& ir, ValueId id,
                           std::span<const ValueId> new_ids) -> std::optional<ValueId> {
    std::vector<tile::Axis>& axes = ir.kernel().axes;
    if (!kernel[id].is<inst::Dot>() || std::ssize(axes) >= AxisSet::kCapacity) return std::nullopt;
    if (kernel[id].inner.intersects(streamed) ||
        estimate(tile::point_count(kernel, kernel[id].inner)) < kLeastNarrowDepth) {
      return std::nullopt;
    }
    const std::optional<WordFactors> factors = choose_factors(kernel, kernel[id], target);
    if (!factors) return with_one_product_per_word(ir, kernel, id, new_ids, target);
    Instruction dot = kernel[id];
    const int depth = packed_axis(kernel, dot);
    const auto [entry, is_new] =
        word_axes.try_emplace({depth, factors->per_word()}, std::ssize(axes));
    if (is_new) axes.push_back(axis_of_words(axes[depth], factors->per_word()));
    const int words = entry->second;
    dot.as<inst::Dot>().words = factors;
    dot.inner = (dot.inner - AxisSet::of(depth)) | AxisSet::of(words);
    for (ValueId& operand : std::span(dot.operands).subspan(2)) operand = new_ids[operand];
    dot.operands[0] = WordBuilder(ir, kernel, depth, words, factors->a).word_of(dot.operands[0]);
    dot.operands[1] = WordBuilder(ir, kernel, depth, words, factors->b).word_of(dot.operands[1]);
    return ir.add(std::move(dot));
  };
  kernel = tile::rebuild(kernel, rewrite);
}

}  // namespace frit::impl::schedule
