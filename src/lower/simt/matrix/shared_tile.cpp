#include "lower/simt/matrix/shared_tile.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "kernel/lane_operators.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;

/// A matrix load reads matrices of so many lines, and a wide access is served for so many lanes.
constexpr int kMatrixLines = 8;

Expr coordinate_of(Thread& thread, const Bits& bits, int element) {
  Expr coordinate = element_part(bits, element);
  for (size_t place = 0; place < bits.size();) {
    size_t end = place + 1;
    if (lane_mask({bits[place]}) != 0) {
      while (end < bits.size() && bits[end] == bits[end - 1] + 1) ++end;
      const Expr digit = thread.digit(lane_mask({bits[place]}), int64_t{1} << (end - place));
      coordinate = coordinate + (digit * (int64_t{1} << place));
    }
    place = end;
  }
  return coordinate;
}

/// Takes the digits of a number, from the least up.
class Digits {
 public:
  Digits(Indices& indices, Expr number) : indices_(indices), rest_(std::move(number)) {}

  Expr take(int base) {
    const Expr digit = floor_mod(rest_, base);
    rest_ = floor_div(rest_, base);
    return named(digit);
  }
  Expr rest() { return named(rest_); }

 private:
  /// The constant stays outside, so that all the pieces of a thread share their arithmetic.
  Expr named(const Expr& digit) {
    const Expr varying = digit - digit.constant_term();
    return indices_.name(varying, varying.bounds().max + 1) + digit.constant_term();
  }

  Indices& indices_;
  Expr rest_;
};

/// Whether a load or a store takes `count` accesses in their order, as one.
bool is_one_run(std::span<const Run> runs, size_t count) {
  if (runs.size() != 1 || runs.front().members.size() != count) return false;
  return std::ranges::is_sorted(runs.front().members);
}

}  // namespace

Cell cell_of(Thread& thread, const Layout& layout, int element) {
  return {coordinate_of(thread, layout.major, element),
          coordinate_of(thread, layout.minor, element)};
}

SharedTile::SharedTile(Thread& thread, const TilePlan& plan, Point batch, int stages)
    : thread_(thread),
      plan_(plan),
      batch_(std::move(batch)),
      outer_(thread.kernel(), plan.outer.axes),
      depth_(thread.kernel(), plan.depth.axes),
      buffers_(plan.buffers(stages)),
      region_(thread.shared().allocate(plan.factor.type, plan.elements() * buffers_)) {}

Expr SharedTile::buffer_of(const Expr& number) const {
  return thread_.indices().name(floor_mod(number, buffers_), buffers_);
}

Expr SharedTile::offset_of(const Cell& cell) const {
  return plan_.is_deep_in_tile ? (cell.outer * plan_.pitch) + cell.depth
                               : (cell.depth * plan_.pitch) + cell.outer;
}

SharedTile::Piece SharedTile::piece(const Expr& number) const {
  const bool turns = plan_.is_deep_in_memory != plan_.is_deep_in_tile;
  const int along = turns ? plan_.turn : plan_.run;  // The lines of the tile.
  const int across = turns ? plan_.run : 1;
  const int per_line = plan_.line_length() / along;
  const int lines = plan_.lines() / across;
  const auto piece_bytes = static_cast<int>(byte_size(plan_.factor.type, along));
  Digits digits(thread_.indices(), number);
  Expr place;
  Expr line;
  if (turns) {
    // Neighbouring threads fill half the banks, as long as the wave still reads whole sectors.
    const int filling =
        std::min(64 / piece_bytes, static_cast<int>(byte_size(plan_.factor.type, across)));
    const int near = std::gcd(filling, per_line);
    place = digits.take(near);
    line = digits.take(lines);
    place = place + (digits.rest() * near);
  } else {
    place = digits.take(per_line);
    // Short lines that are written together have to lie as far apart as they are long.
    const bool is_short =
        piece_bytes == kGpuAccessBytes && kMatrixLines % per_line == 0 && lines % kMatrixLines == 0;
    if (is_short) {
      line = digits.take(kMatrixLines / per_line) * per_line;
      line = line + digits.take(per_line);
    }
    line = line + (digits.rest() * (is_short ? kMatrixLines : 1));
  }
  Piece result{.conditions = {(per_line * lines) - 1 - number}};
  for (int step = 0; step < across; ++step) {
    for (int element = 0; element < along; ++element) {
      Cell cell{(line * across) + step, (place * along) + element};
      if (!plan_.is_deep_in_tile) std::swap(cell.outer, cell.depth);
      result.cells.push_back(std::move(cell));
    }
  }
  return result;
}

std::vector<SharedTile::Piece> SharedTile::pieces() const {
  const int count = plan_.outer.tile * plan_.depth.tile / (plan_.run * plan_.turn);
  std::vector<Piece> all;
  for (int first = 0; first < count; first += thread_.threads()) {
    all.push_back(piece(thread_.number() + first));
  }
  return all;
}

Points SharedTile::points_of(const Cell& corner, const Piece& piece) const {
  Points points;
  for (const Cell& cell : piece.cells) {
    Point point = outer_.at(thread_.indices(), batch_, corner.outer + cell.outer);
    point.conditions.clear();
    points.push_back(depth_.at(thread_.indices(), std::move(point), corner.depth + cell.depth));
  }
  return points;
}

void SharedTile::fetch(const Cell& corner) {
  for (const Piece& piece : pieces()) {
    thread_.fetch({&plan_.factor.value, 1}, points_of(corner, piece));
  }
}

/// Gives up if the piece does not turn out to be one aligned run.
bool SharedTile::copy_async(const Points& points, const Piece& piece, const Expr& start) {
  Indices& indices = thread_.indices();
  Region& source = thread_.buffer(plan_.factor.value);
  std::vector<Access> accesses = thread_.accesses(plan_.factor.value, points);
  for (size_t number = 0; number < points.size(); ++number) {
    std::ranges::copy(points[number].conditions, std::back_inserter(accesses[number].conditions));
  }
  const std::vector<Run> runs = source.runs(accesses);
  if (!is_one_run(runs, points.size())) return false;
  const auto& [offset, conditions] = runs.front().first;
  const lane::Address to =
      region_.address(indices, start + offset_of(piece.cells.front()), plan_.run);
  const lane::Address from = source.address(indices, offset, plan_.run);
  const Value is_inside = indices.holds(conditions);
  const auto bytes = static_cast<int>(byte_size(plan_.factor.type, plan_.run));
  indices.when(piece.conditions, [&] { thread_.builder().copy_async(to, from, bytes, is_inside); });
  return true;
}

void SharedTile::copy(const Cell& corner, const Expr& buffer) {
  if (!plan_.is_async) fetch(corner);
  const Expr start = buffer * plan_.elements();
  const Value zero = thread_.builder().zero(plan_.factor.type);
  for (const Piece& piece : pieces()) {
    const Points points = points_of(corner, piece);
    if (plan_.is_async && copy_async(points, piece, start)) continue;
    Values elements = thread_.values(plan_.factor.value, points);
    std::vector<Access> cells;
    for (size_t number = 0; number < points.size(); ++number) {
      const Value converted = plan_.factor.convert(elements[number], thread_.features());
      elements[number] =
          select(thread_.indices().holds(points[number].conditions), converted, zero);
      cells.push_back({start + offset_of(piece.cells[number]), piece.conditions});
    }
    region_.store(thread_.indices(), cells, elements);
  }
}

void SharedTile::put(std::span<const Cell> cells, const Values& elements) {
  std::vector<Access> accesses;
  for (const Cell& cell : cells) accesses.push_back({offset_of(cell)});
  region_.store(thread_.indices(), accesses, elements);
}

/// Each word of a fragment is a matrix of its own, whose lines the lanes give in turn.
Values SharedTile::load_matrices(const Expr& start, int count) {
  lane::Builder& builder = thread_.builder();
  const Layout& layout = plan_.unit.factors.at(plan_.side);
  const int per_word = 32 / bit_width(plan_.factor.type);
  const int per_fragment = layout.elements() / per_word;
  const auto offset_of_word = [&](int word) {
    const int element = word % per_fragment * per_word;
    const int outer =
        (word / per_fragment * extent_of(layout.major)) + element_part(layout.major, element);
    return offset_of({outer, element_part(layout.minor, element)});
  };
  Values words;
  while (std::ssize(words) < int64_t{count} * per_fragment) {
    const auto first = static_cast<int>(words.size());
    const auto matrices =
        static_cast<int>(std::bit_floor(std::min<unsigned>((count * per_fragment) - first, 4)));
    Expr line = start + offset_of_word(first) + (thread_.digit(1, kMatrixLines) * plan_.pitch);
    for (int bit = 1; bit < matrices; bit *= 2) {
      line = line + (thread_.digit(int64_t{kMatrixLines} * bit, 2) * offset_of_word(bit));
    }
    const Value loaded =
        builder.load_matrices(region_.address(thread_.indices(), line, 1), matrices,
                              /*transposes=*/!plan_.is_deep_in_tile);
    for (int matrix = 0; matrix < matrices; ++matrix) {
      words.push_back(builder.element(loaded, matrix));
    }
  }
  Values fragments;
  for (size_t first = 0; first < words.size(); first += per_fragment) {
    fragments.push_back(builder.vector(std::span(words).subspan(first, per_fragment)));
  }
  return fragments;
}

Values SharedTile::fragments(const Expr& buffer, const Cell& first, int count) {
  const Expr start = (buffer * plan_.elements()) + offset_of(first);
  if (plan_.loads_matrices) return load_matrices(start, count);
  const Layout& layout = plan_.unit.factors.at(plan_.side);
  std::vector<Expr> offsets;
  for (int element = 0; element < layout.elements(); ++element) {
    offsets.push_back(start + offset_of(cell_of(thread_, layout, element)));
  }
  Values fragments;
  for (int unit = 0; unit < count; ++unit) {
    const Expr shift = offset_of({int64_t{unit} * extent_of(layout.major), 0});
    std::vector<Access> accesses;
    for (const Expr& offset : offsets) accesses.push_back({offset + shift});
    fragments.push_back(plan_.unit.pack(region_.load(thread_.indices(), accesses)));
  }
  return fragments;
}

}  // namespace frit::impl::simt
