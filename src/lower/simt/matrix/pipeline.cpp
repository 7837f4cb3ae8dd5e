#include "lower/simt/matrix/pipeline.hpp"

#include <algorithm>

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;

Cell corner_of(const Track& track, const Expr& number) {
  return track.corner + Cell{track.step.outer * number, track.step.depth * number};
}

/// Copies the tiles `number` of `tracks`, unless the pipeline ends before.
void copy_tiles(Thread& thread, const Pipeline& pipeline, std::span<const Track> tracks,
                const Expr& number) {
  if (tracks.empty()) return;
  Indices& indices = thread.indices();
  indices.when(Conditions{pipeline.end - 1 - number}, [&] {
    const Expr known = indices.pin(number, pipeline.extent);
    for (const Track& track : tracks) {
      track.tile->copy(corner_of(track, known), track.tile->buffer_of(known));
    }
  });
}

}  // namespace

// One barrier in each step does two jobs: it publishes the step's tiles, and shows that all threads
// have left the step before, whose buffers are the ones to be filled next.
Values run_pipeline(Thread& thread, const Pipeline& pipeline, const Values& initial,
                    const Indices::LoopBody& body) {
  if (pipeline.extent == 0) return initial;
  lane::Builder& builder = thread.builder();
  std::vector<Track> async;
  std::vector<Track> staged;  // In registers, one step ahead.
  for (const Track& track : pipeline.tracks) {
    (track.tile->plan().is_async ? async : staged).push_back(track);
  }
  const auto is_async = [](const Track& track) { return track.tile->plan().is_async; };
  const auto has_one_buffer = [](const Track& track) { return track.tile->plan().has_one_buffer; };
  const bool awaits = !async.empty() || std::ranges::any_of(pipeline.fixed, is_async);
  const auto start_async = [&](const Expr& number) {
    copy_tiles(thread, pipeline, async, number);
    if (awaits) builder.commit_copies();
  };
  const bool has_next = pipeline.stages > 1;
  const int ahead = std::max(pipeline.stages - 1, 1);
  copy_tiles(thread, pipeline, pipeline.fixed, pipeline.begin);
  for (int step = 0; step < ahead; ++step) start_async(pipeline.begin + step);
  copy_tiles(thread, pipeline, staged, pipeline.begin);

  const auto run_step = [&](const Expr& number, const Values& carried) {
    if (awaits) builder.await_copies(ahead - 1);
    builder.barrier();
    if (!has_next) return body(number, carried);
    start_async(number + ahead);
    // The last step fetches its own tiles again, which is cheaper than a branch around the loads.
    const Expr next = thread.indices().clamp(number + 1, pipeline.extent);
    for (const Track& track : staged) track.tile->fetch(corner_of(track, next));
    Values results = body(number, carried);
    if (std::ranges::any_of(staged, has_one_buffer)) builder.barrier();
    for (const Track& track : staged) {
      track.tile->copy(corner_of(track, next), track.tile->buffer_of(number + 1));
    }
    return results;
  };
  return thread.indices().loop(pipeline.begin, pipeline.end, pipeline.extent, initial, run_step);
}

Values WaveTile::zeros(lane::Builder& builder, const Unit& unit) const {
  const Value zero = builder.zero(unit.sum);
  Values vectors(static_cast<size_t>(row_units) * column_units,
                 builder.splat(zero, unit.sums.elements()));
  return vectors;
}

std::vector<Cell> WaveTile::cells(Thread& thread, const Unit& unit) const {
  std::vector<Cell> own;
  for (int element = 0; element < unit.sums.elements(); ++element) {
    own.push_back(Cell{first_row, first_column} + cell_of(thread, unit.sums, element));
  }
  std::vector<Cell> all;
  for (int64_t row = 0; row < row_units; ++row) {
    for (int64_t column = 0; column < column_units; ++column) {
      for (const Cell& cell : own) {
        all.push_back(cell + Cell{row * unit.rows(), column * unit.columns()});
      }
    }
  }
  return all;
}

Values elements_of(const Values& vectors) {
  Values elements;
  for (const Value vector : vectors) {
    for (int lane = 0; lane < vector.lanes(); ++lane) {
      elements.push_back(vector.builder->element(vector, lane));
    }
  }
  return elements;
}

Fragments fragments_of(SharedTile& tile, const Expr& number, const WaveTile& wave) {
  const bool is_left = tile.plan().side == kLeft;
  const Expr buffer = tile.buffer_of(number);
  const Expr first = is_left ? wave.first_row : wave.first_column;
  const int count = is_left ? wave.row_units : wave.column_units;
  return [=, &tile](const Expr& depth) { return tile.fragments(buffer, {first, depth}, count); };
}

Values multiply(Thread& thread, const Unit& unit, int depth, const Fragments& left,
                const Fragments& right, const Values& sums, bool may_loop) {
  constexpr int64_t kMostInstructions = 256;
  const int steps = depth / unit.depth();
  const int64_t instructions = std::ssize(sums) * (unit.instruction ? 1 : unit.sums.elements());
  int unrolled = steps;
  while (may_loop && unrolled % 2 == 0 && unrolled * instructions > kMostInstructions) {
    unrolled /= 2;
  }
  return thread.indices().loop(steps / unrolled, sums, [&](const Expr& number, Values totals) {
    for (int step = 0; step < unrolled; ++step) {
      const Expr at = ((number * unrolled) + step) * unit.depth();
      const Values rows = left(at);
      const Values columns = right(at);
      auto total = totals.begin();
      for (const Value row : rows) {
        for (const Value column : columns) {
          *total = unit.multiply(*total, row, column);
          ++total;
        }
      }
    }
    return totals;
  });
}

}  // namespace frit::impl::simt
