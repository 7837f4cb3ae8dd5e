#include "lower/simd/emit/shuffles.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simd/plan/records.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

/// `count` lanes, of which lane k is lane `source(k)` of `a` followed by `b`.
Value pick(Value a, Value b, int count, const std::function<int64_t(int64_t)>& source) {
  std::vector<int64_t> lanes;
  for (int64_t lane = 0; lane < count; ++lane) lanes.push_back(source(lane));
  return a.builder->shuffle(a, b, std::move(lanes));
}

/// Lane k is element `source(k)` of all of `vectors` in a row.
Value pick_among(std::span<const Value> vectors, const std::function<int64_t(int64_t)>& source) {
  const int lanes = vectors.front().lanes();
  Value result = vectors.front();
  for (int next = 1; next < std::ssize(vectors); ++next) {
    result = pick(result, vectors[next], lanes, [&](int64_t lane) {
      const int64_t wanted = source(lane);
      if (wanted / lanes == next) return lanes + (wanted % lanes);
      return next == 1 && wanted < lanes ? wanted : lane;
    });
  }
  return result;
}

/// Records are sorted in one round for each prime factor of their size.
}  // namespace

Value field_of(const Values& vectors, int field) {
  if (vectors.size() == 1) return vectors.front();
  const int radix = least_factor(static_cast<int>(vectors.size()));
  Values thinned;
  for (size_t first = 0; first < vectors.size(); first += radix) {
    thinned.push_back(pick_among(std::span(vectors).subspan(first, radix),
                                 [&](int64_t lane) { return (lane * radix) + (field % radix); }));
  }
  return field_of(thinned, field / radix);
}

Values interleave(const Values& fields) {
  if (fields.size() == 1) return fields;
  const int radix = least_factor(static_cast<int>(fields.size()));
  const int64_t lanes = fields.front().lanes();
  std::vector<Values> strands(radix);
  for (size_t field = 0; field < fields.size(); ++field) {
    strands[field % radix].push_back(fields[field]);
  }
  for (Values& strand : strands) strand = interleave(strand);
  Values vectors;
  for (size_t block = 0; block < strands.front().size(); ++block) {
    Values sources;
    for (const Values& strand : strands) sources.push_back(strand[block]);
    for (int64_t first = 0; first < radix * lanes; first += lanes) {
      vectors.push_back(pick_among(sources, [&](int64_t lane) {
        return ((first + lane) % radix * lanes) + ((first + lane) / radix);
      }));
    }
  }
  return vectors;
}

Value mask_of_part(Value mask, int fields, int part) {
  const int lanes = mask.lanes();
  return pick(mask, mask, lanes,
              [&](int64_t lane) { return ((int64_t{part} * lanes) + lane) / fields; });
}

Value reversed(Value vector) {
  const int lanes = vector.lanes();
  if (lanes == 1) return vector;
  return pick(vector, vector, lanes, [&](int64_t lane) { return lanes - 1 - lane; });
}

Value shifted_up(Value vector, Value fill, int distance) {
  const int lanes = vector.lanes();
  return pick(fill, vector, lanes, [&](int64_t lane) { return lanes + lane - distance; });
}

Value load_strided(lane::Address first, int lanes, int64_t stride, lane::Memory memory,
                   std::optional<Value> mask) {
  lane::Builder& builder = *first.base.builder;
  const int64_t span = ((lanes - 1) * stride) + 1;
  const auto load_from = [&](int64_t start) {
    std::optional<Value> wanted;
    if (mask) {
      const Value all = builder.splat(*mask, lanes);
      const Value none = builder.splat(builder.boolean(false), lanes);
      wanted = pick(all, none, lanes, [&](int64_t lane) {
        return (start + lane) % stride == 0 ? (start + lane) / stride : lanes;
      });
    }
    return builder.load({first.base, first.offset + start}, lanes, memory, wanted);
  };
  Value result = load_from(0);
  for (int64_t covered = lanes; covered < span; covered += lanes) {
    const int64_t start = std::min(covered, span - lanes);
    const Value next = load_from(start);
    const bool is_first_merge = covered == lanes;
    result = pick(result, next, lanes, [&](int64_t lane) {
      const int64_t wanted = lane * stride;
      if (wanted >= covered && wanted < start + lanes) return lanes + wanted - start;
      return is_first_merge && wanted < lanes ? wanted : lane;
    });
  }
  return result;
}

Values transposed(Values rows) {
  const auto count = static_cast<int>(rows.size());
  // Each round swaps the off-diagonal blocks of one size.
  for (int block = count / 2; block > 0; block /= 2) {
    for (int row = 0; row < count; ++row) {
      if ((row & block) != 0) continue;
      const Value upper = rows[row];
      const Value lower = rows[row + block];
      rows[row] = pick(upper, lower, count, [&](int64_t lane) {
        return (lane & block) == 0 ? lane : count + lane - block;
      });
      rows[row + block] = pick(upper, lower, count, [&](int64_t lane) {
        return (lane & block) == 0 ? lane + block : count + lane;
      });
    }
  }
  return rows;
}

Values fold_lanes(Values tuple, int lanes, const MergeTuples& merge) {
  for (int half = lanes / 2; half > 0; half /= 2) {
    Values low;
    Values high;
    for (const Value part : tuple) {
      const Value vector = part.builder->splat(part, 2 * half);
      low.push_back(pick(vector, vector, half, [](int64_t lane) { return lane; }));
      high.push_back(pick(vector, vector, half, [&](int64_t lane) { return half + lane; }));
    }
    tuple = merge(low, high);
  }
  return tuple;
}

}  // namespace frit::impl::simd
