// Branches, loops and computed sizes, from functions that build their subgraphs. Include
// frit/frit.hpp; docs/control-flow.md is the manual.
//
// The functions are called while the graph is built, and never by a run. If one throws, its branch
// or loop is closed and left unused, so the graph stays as good as it was.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "frit/graph.hpp"

namespace frit {

using values = std::vector<value>;

/// The first value of one that a loop passes from each iteration to the next.
struct carried_value {
  // NOLINTNEXTLINE(google-explicit-constructor): a plain value is the usual case.
  carried_value(value first, list<dim> varying_axes = {})
      : initial(std::move(first)), varying(varying_axes.begin(), varying_axes.end()) {}

  value initial;
  std::vector<dim> varying;  ///< The axes along which its size may change.
};

struct scan_options {
  int axis = 0;          ///< Of the sequences.
  bool reverse = false;  ///< Whether the last entry comes first. Stacks keep the sequences' order.
};

namespace detail {

[[nodiscard]] inline std::string unused_symbol_name(const graph& owner, const std::string& stem) {
  std::string name = stem;
  for (int number = 2; query<int>(frit_graph_has_symbol, owner.get(), c_text(name)) != 0;
       ++number) {
    name = stem + std::to_string(number);
  }
  return name;
}

/// Applies an op that takes the node that opened a subgraph, and then `given`.
inline values apply_after(const char* op, const value& opener, values given,
                          list<attribute> attributes = {}) {
  given.insert(given.begin(), opener);
  return opener.get_graph().apply(op, given, attributes);
}

/// Gives `build()`. If that throws, `close` ends the open subgraph before the exception goes on.
template <class Build, class Close>
[[nodiscard]] values closing_on_failure(const Build& build, [[maybe_unused]] const Close& close) {
#ifdef __cpp_exceptions
  try {
    return build();
  } catch (...) {
    try {
      close();
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): compiling names what has no end.
    }
    throw;
  }
#else
  return build();
#endif
}

[[nodiscard]] inline values build_branch(const value& first, const std::function<values()>& if_true,
                                         const std::function<values()>& if_false) {
  values from_first;
  const value second =
      closing_on_failure(
          [&] { return apply_after("otherwise", first, from_first = if_true()); },
          [&] { apply_after("end_branch", apply_after("otherwise", first, {}).front(), {}); })
          .front();
  // An unused branch still has to give values that agree with the first subgraph's.
  const auto stand_ins = [&] {
    values zeros;
    for (const value& model : from_first) {
      const std::vector<dim> shape(model.rank(), 0);
      zeros.push_back(
          first.get_graph()
              .apply("full", {}, {{"value", 0}, {"shape", shape}, {"dtype", model.dtype()}})
              .front());
    }
    return zeros;
  };
  return closing_on_failure([&] { return apply_after("end_branch", second, if_false()); },
                            [&] { apply_after("end_branch", second, stand_ins()); });
}

/// With a `flag`, the loop has no count, and `body` gives the next flag before its other values.
[[nodiscard]] inline values build_loop(
    graph owner, const std::optional<dim>& count, const std::optional<value>& flag,
    list<carried_value> initial, const std::function<values(const dim&, const values&)>& body) {
  const std::string counter = unused_symbol_name(owner, "step");
  std::vector<attribute> settings{{"counter", counter}};
  if (count) settings.emplace_back("count", *count);
  const value opener = owner.apply("loop", {}, settings).front();

  values carried;
  const auto end = [&](const values& given) {
    return apply_after("end_loop", opener, given, {{"conditional", flag.has_value()}});
  };
  const auto build = [&] {
    if (flag) carried.push_back(apply_after("carry", opener, {*flag}).front());
    for (const auto& [first, varying] : initial) {
      carried.push_back(apply_after("carry", opener, {first}, {{"varying", varying}}).front());
    }
    return end(body(counter, values(carried.begin() + (flag ? 1 : 0), carried.end())));
  };
  values results = closing_on_failure(build, [&] { end(carried); });
  if (flag) results.erase(results.begin());
  return results;
}

inline void require_next_values(const values& given, size_t carried_count) {
  if (given.size() >= carried_count) return;
  fail(frit_invalid_graph, "the loop carries " + std::to_string(carried_count) +
                               " values, but its body gives " + std::to_string(given.size()));
}

[[nodiscard]] inline value as_flag(const value& condition) {
  if (condition.dtype() != dtype::boolean || condition.numel() != 1) {
    fail(frit_invalid_graph, "a condition must be one bool, but it has " +
                                 to_string(condition.numel()) + " of type " +
                                 std::string(to_string(condition.dtype())));
  }
  return condition.get_graph().apply("reshape", {condition}, {{"shape", list<dim>()}}).front();
}

/// The size that all `sequences` have along `axis`. A run checks what is not known before.
[[nodiscard]] inline dim common_length(list<value> sequences, int axis) {
  if (sequences.empty()) fail(frit_invalid_arguments, "a scan needs at least one sequence");
  graph owner = sequences.front().get_graph();
  values columns;
  std::optional<int64_t> known;
  for (const value& sequence : sequences) {
    const std::vector<dim> shape = sequence.shape();
    const auto rank = static_cast<int>(shape.size());
    if (axis < -rank || axis >= rank) {
      fail(frit_invalid_shape, "a scan cannot run along axis " + std::to_string(axis) +
                                   " of a sequence of rank " + std::to_string(rank));
    }
    const dim& length = shape[axis < 0 ? axis + rank : axis];
    if (known && length.constant() && length.constant() != known) {
      fail(frit_invalid_shape,
           "the sequences of a scan differ in length: " + std::to_string(*known) + " and " +
               std::to_string(*length.constant()));
    }
    if (!known) known = length.constant();
    columns.push_back(
        owner.apply("full", {}, {{"value", 0}, {"shape", {length, 1}}, {"dtype", dtype::i32}})
            .front());
  }
  // Nothing uses it, but it asks that the lengths be equal.
  return owner.apply("concat", columns, {{"axis", 1}}).front().shape().front();
}

}  // namespace detail

/// The integer or the bool `x`, which has one element, as a size. A value outside `range` fails the
/// run. Without a `name` the size gets a new one.
[[nodiscard]] inline dim measure(const value& x, const symbol_range& range = {},
                                 std::string name = "") {
  graph owner = x.get_graph();
  if (name.empty()) name = detail::unused_symbol_name(owner, "size");
  std::ignore = owner.apply("measure", {x},
                            {{"name", name},
                             {"min", range.min},
                             {"max", range.max},
                             {"divisor", range.divisor},
                             {"hint", range.hint}});
  return name;
}

/// The values of `if_true` if the bool `condition` holds, and else those of `if_false`. A run
/// computes only one of the two. They agree in number, types and ranks, but may differ in sizes.
[[nodiscard]] inline values branch(const value& condition, const std::function<values()>& if_true,
                                   const std::function<values()>& if_false) {
  const value opener = condition.get_graph().apply("branch", {condition}).front();
  return detail::build_branch(opener, if_true, if_false);
}

/// The same for a condition on sizes, which holds if it is positive, and waits for no data.
[[nodiscard]] inline values branch(graph owner, const dim& condition,
                                   const std::function<values()>& if_true,
                                   const std::function<values()>& if_false) {
  const value opener = owner.apply("branch", {}, {{"condition", condition}}).front();
  return detail::build_branch(opener, if_true, if_false);
}

/// A loop of `count` iterations. `body` takes the number of the iteration and the carried values.
/// It gives their next values, and then any others, which are stacked along a new first axis. The
/// results are the last carried values, and then the stacks.
[[nodiscard]] inline values repeat(graph owner, const dim& count, list<carried_value> initial,
                                   const std::function<values(const dim&, const values&)>& body) {
  return detail::build_loop(std::move(owner), count, std::nullopt, initial, body);
}

/// Like `repeat`, for as long as `condition` holds of the carried values.
[[nodiscard]] inline values while_loop(list<carried_value> initial,
                                       const std::function<value(const values&)>& condition,
                                       const std::function<values(const values&)>& body) {
  values first;
  for (const carried_value& each : initial) first.push_back(each.initial);
  const value starts = detail::as_flag(condition(first));
  return detail::build_loop(starts.get_graph(), std::nullopt, starts, initial,
                            [&](const dim& /*step*/, const values& carried) {
                              values given = body(carried);
                              detail::require_next_values(given, carried.size());
                              const values next(given.begin(), given.begin() + std::ssize(carried));
                              given.insert(given.begin(), detail::as_flag(condition(next)));
                              return given;
                            });
}

/// Like `repeat`, along an axis of `sequences`. `body` takes the carried values, and an entry of
/// each sequence, which lacks that axis.
[[nodiscard]] inline values scan(list<value> sequences, list<carried_value> initial,
                                 const std::function<values(const values&, const values&)>& body,
                                 const scan_options& options = {}) {
  const dim length = detail::common_length(sequences, options.axis);
  graph owner = sequences.front().get_graph();
  values results = repeat(owner, length, initial, [&](const dim& step, const values& carried) {
    const dim index = options.reverse ? length - 1 - step : step;
    values entries;
    for (const value& sequence : sequences) {
      entries.push_back(
          owner.apply("pick", {sequence}, {{"axis", options.axis}, {"index", index}}).front());
    }
    return body(carried, entries);
  });
  for (size_t stack = initial.size(); options.reverse && stack < results.size(); ++stack) {
    results[stack] = owner.apply("flip", {results[stack]}, {{"axes", {0}}}).front();
  }
  return results;
}

}  // namespace frit
