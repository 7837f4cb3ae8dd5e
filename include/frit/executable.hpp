// Compiling and running graphs. Include frit/frit.hpp.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "frit/graph.hpp"
#include "frit/modes.hpp"
#include "frit/stream.hpp"

namespace frit {

template <>
struct handle_traits<frit_options_t> : detail::destroyed_by<frit_options_destroy> {};
template <>
struct handle_traits<frit_executable_t> : detail::destroyed_by<frit_executable_destroy> {};

struct compile_options {
  std::string target{};  ///< The architecture to generate code for, if not the engine's own.
  bool fusion = true;    ///< Off, each op gets kernels of its own, as in an eager framework.
  fpmath_mode fpmath = get_default_fpmath_mode();
  accumulation_mode accumulation = accumulation_mode::strict;
  /// By name: the inputs that every run gives these tensors for, with their elements unchanged.
  std::map<std::string, tensor> frozen{};
  std::map<std::string, int64_t> dims{};   ///< By name: symbols that become these constants.
  std::map<std::string, int64_t> hints{};  ///< By name: the typical values to plan for.
  bool size_classes = true;  ///< Off, a run far from the hints compiles no variant for its sizes.
  /// By the name of an output: the input that a `frit::state` gives it to in the next run.
  std::map<std::string, std::string> state{};
  bool deterministic = false;  ///< On, equal runs give equal bits on a GPU too.
  /// The only outputs to compute, in this order; or all, if there are none. In an ONNX model they
  /// may be the results of any nodes.
  std::vector<std::string> outputs{};
  bool tune = false;  ///< On, each compile for the CPU times other plans, and keeps the fastest.
  double tuning_seconds = FRIT_TUNING_SECONDS;  ///< The budget for that.
};

enum class listing {  // NOLINT(performance-enum-size): it has the C enum's size.
  kernel = frit_listing_kernel,
  llvm = frit_listing_llvm,
  assembly = frit_listing_assembly,
  graph = frit_listing_graph,
};

/// The value of a symbol, as in `{"n", 128}`.
using named_size = frit_size_t;
/// As in `{"input_ids", ids}`.
using named_tensor = std::pair<std::string, tensor>;
using comparison = frit_comparison_t;

/// All that `executable::submit` takes besides the inputs.
struct run_options {
  /// A new tensor takes the place of each that is empty or missing.
  std::vector<tensor> outputs{};
  std::vector<named_size> sizes{};
  std::vector<event> after{};  ///< The run starts once these have ended, or fails as one did.
  tensor workspace{};          ///< Dense u8, of `executable::workspace_size` bytes or more.
};

/// A run that has been given to a stream.
struct submission {
  std::vector<tensor> outputs;  ///< Other runs may take them at once, if they come after `done`.
  event done;
};

namespace detail {

[[nodiscard]] inline handle<frit_options_t> c_options(const compile_options& options) {
  handle<frit_options_t> converted(create(frit_options_create));
  check(frit_options_set_fusion(converted.get(), options.fusion ? 1 : 0));
  check(frit_options_set_fpmath_mode(converted.get(), convert_to_c(options.fpmath)));
  check(frit_options_set_accumulation_mode(converted.get(), convert_to_c(options.accumulation)));
  check(frit_options_set_deterministic(converted.get(), options.deterministic ? 1 : 0));
  if (!options.target.empty()) {
    check(frit_options_set_target(converted.get(), detail::c_text(options.target)));
  }
  for (const auto& [name, weight] : options.frozen) {
    check(frit_options_freeze_input(converted.get(), detail::c_text(name), weight.get()));
  }
  for (const auto& [name, size] : options.dims) {
    check(frit_options_fix_size(converted.get(), detail::c_text(name), size));
  }
  for (const auto& [name, size] : options.hints) {
    check(frit_options_hint_size(converted.get(), detail::c_text(name), size));
  }
  for (const auto& [output, input] : options.state) {
    check(frit_options_tie(converted.get(), detail::c_text(output), detail::c_text(input)));
  }
  for (const std::string& name : options.outputs) {
    check(frit_options_select_output(converted.get(), detail::c_text(name)));
  }
  if (options.tune) check(frit_options_set_tuning(converted.get(), options.tuning_seconds));
  check(frit_options_set_size_classes(converted.get(), options.size_classes ? 1 : 0));
  return converted;
}

[[nodiscard]] inline std::vector<const char*> c_texts(list<std::string> texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(c_text(text));
  return pointers;
}

/// The C handles of `tensors`, on the stack unless there are very many.
class c_tensors {
 public:
  explicit c_tensors(list<tensor> tensors, bool allow_empty = false) {
    if (tensors.size() > few_.size()) many_.resize(tensors.size());
    frit_tensor_t* next = data();
    for (const tensor& entry : tensors) *next++ = entry.get(allow_empty);
  }

  [[nodiscard]] frit_tensor_t* data() { return many_.empty() ? few_.data() : many_.data(); }

 private:
  std::array<frit_tensor_t, 64> few_;
  std::vector<frit_tensor_t> many_;
};

/// Room for the tensors that a call makes. It destroys those that are not handed on.
class new_tensors {
 public:
  explicit new_tensors(size_t count) : made_(count) {}
  new_tensors(const new_tensors&) = delete;
  new_tensors& operator=(const new_tensors&) = delete;
  ~new_tensors() {
    for (frit_tensor_t left : made_) frit_tensor_destroy(left);
  }

  [[nodiscard]] frit_tensor_t* data() { return made_.data(); }
  [[nodiscard]] tensor take(size_t position) {
    return tensor(std::exchange(made_[position], nullptr));
  }
  [[nodiscard]] std::vector<tensor> take_all() {
    std::vector<tensor> tensors(made_.size());
    for (size_t position = 0; position < made_.size(); ++position)
      tensors[position] = take(position);
    return tensors;
  }

 private:
  std::vector<frit_tensor_t> made_;
};

/// `function` is the one of the C API that submits a run of `runner`, an executable or a state.
template <class Function, class Runner>
submission submit(Function function, const Runner& runner, const stream& queue, list<tensor> given,
                  const run_options& options) {
  std::vector<tensor> results = options.outputs;
  if (results.size() < runner.outputs().size()) results.resize(runner.outputs().size());
  c_tensors c_inputs(given);
  c_tensors c_outputs(results, /*allow_empty=*/true);
  std::vector<frit_event_t> after;
  for (const event& earlier : options.after) after.push_back(earlier.get());

  const frit_run_t described{.input_count = given.count(),
                             .inputs = c_inputs.data(),
                             .output_count = static_cast<int>(results.size()),
                             .outputs = c_outputs.data(),
                             .size_count = static_cast<int>(options.sizes.size()),
                             .sizes = options.sizes.data(),
                             .after_count = static_cast<int>(after.size()),
                             .after = after.data(),
                             .workspace = options.workspace.get(/*allow_empty=*/true)};
  new_tensors made(results.size());
  auto* const end = query<frit_event_t>(function, runner.get(), queue.get(), &described);
  for (size_t position = 0; position < results.size(); ++position) {
    if (!results[position]) made.data()[position] = c_outputs.data()[position];
  }
  event done(end);
  for (size_t position = 0; position < results.size(); ++position) {
    if (!results[position]) results[position] = made.take(position);
  }
  return {std::move(results), std::move(done)};
}

/// `function` is the one of the C API that runs `runner`, an executable or a state, by name.
template <class Function, class Runner, class... Rest>
std::map<std::string, tensor> run_by_name(Function function, const Runner& runner,
                                          const stream& queue, list<named_tensor> given,
                                          list<std::string> wanted, Rest... rest) {
  std::vector<frit_named_tensor_t> inputs;
  for (const auto& [name, input] : given) inputs.push_back({c_text(name), input.get()});
  std::vector<frit_named_tensor_t> outputs;
  for (const std::string& name : wanted) outputs.push_back({c_text(name), nullptr});
  for (const frit_parameter_t& output : runner.outputs()) {
    if (wanted.empty()) outputs.push_back({output.name, nullptr});
  }
  new_tensors made(outputs.size());
  check(function(runner.get(), queue.get(), given.count(), inputs.data(),
                 static_cast<int>(outputs.size()), outputs.data(), rest...));
  for (size_t k = 0; k < outputs.size(); ++k) made.data()[k] = outputs[k].tensor;
  std::map<std::string, tensor> results;
  for (size_t k = 0; k < outputs.size(); ++k) results.emplace(outputs[k].name, made.take(k));
  return results;
}

}  // namespace detail

/// What fuses and what does not, and why, as JSON. Bytes and operations are counted at `sizes`, and
/// at the hints of the other symbols.
[[nodiscard]] inline std::string explain(const graph& source, const compile_options& options = {},
                                         list<named_size> sizes = {}) {
  return detail::query_text(frit_graph_explain, source.get(), detail::c_options(options).get(),
                            sizes.count(), sizes.data());
}

/// A stage of the compilation as text. Only the graph can be read back; the rest is for people.
[[nodiscard]] inline std::string emit(const graph& source, listing form,
                                      const compile_options& options = {}) {
  return detail::query_text(frit_graph_emit, source.get(), detail::c_options(options).get(),
                            static_cast<frit_listing_t>(form));
}

/// A compiled graph, with its variants. Many threads may run it at once.
class executable : public handle<frit_executable_t> {
 public:
  /// Arguments for a run. The names of the sizes last as long as the executable.
  struct arguments {
    std::vector<tensor> inputs;
    std::vector<named_size> sizes;
  };

  using handle::handle;
  executable(const engine& owner, const graph& source, const compile_options& options = {})
      : handle(detail::create(frit_executable_create, owner.get(), source.get(),
                              detail::c_options(options).get())) {}

  /// Compiles what `graph::load` would read, with half the peak of memory for an ONNX model.
  [[nodiscard]] static executable compile_file(const engine& owner, const std::string& path,
                                               const compile_options& options = {}) {
    return executable(detail::create(frit_executable_compile_file, owner.get(),
                                     detail::c_text(path), detail::c_options(options).get()));
  }

  /// The same for the contents of such a file, which may then go.
  [[nodiscard]] static executable compile_memory(const engine& owner, std::string_view contents,
                                                 const compile_options& options = {}) {
    return executable(detail::create(frit_executable_compile_memory, owner.get(), contents.data(),
                                     contents.size(), detail::c_options(options).get()));
  }

  /// That of the graph or the model which it was compiled from.
  [[nodiscard]] std::map<std::string, std::string> metadata() const {
    return detail::query_metadata(frit_executable_get_metadata, get());
  }
  /// How many kernels a run launches.
  [[nodiscard]] int kernel_count() const {
    return detail::query<int>(frit_executable_get_kernel_count, get());
  }
  /// The bytes of the constants and the packed weights that it keeps.
  [[nodiscard]] int64_t held_bytes() const {
    return detail::query<int64_t>(frit_executable_get_held_bytes, get());
  }

  // The signature. It lasts as long as the executable.
  [[nodiscard]] std::span<const frit_symbol_t> symbols() const {
    return {signature().symbols, static_cast<size_t>(signature().symbol_count)};
  }
  [[nodiscard]] std::span<const frit_parameter_t> inputs() const {
    return {signature().inputs, static_cast<size_t>(signature().input_count)};
  }
  [[nodiscard]] std::span<const frit_parameter_t> outputs() const {
    return {signature().outputs, static_cast<size_t>(signature().output_count)};
  }

  /// The inputs of an ONNX model that have an initializer.
  [[nodiscard]] std::vector<std::string> optional_inputs() const {
    return detail::query_names(frit_executable_get_optional_input, get());
  }
  /// An executable that takes these optional inputs too, after the others. `examples` serve as in
  /// `onnx_model::compile`.
  [[nodiscard]] executable with_inputs(list<std::string> names, list<tensor> examples = {}) const {
    return executable(detail::create(frit_executable_with_inputs, get(), names.count(),
                                     detail::c_texts(names).data(), examples.count(),
                                     detail::c_tensors(examples).data()));
  }

  /// The executable that a run with these arguments would use. It is compiled now if need be.
  [[nodiscard]] executable variant(const stream& queue, list<tensor> given,
                                   list<named_size> sizes = {}) const {
    return executable(detail::create(frit_executable_get_variant, get(), queue.get(), given.count(),
                                     detail::c_tensors(given).data(), sizes.count(), sizes.data()));
  }

  /// Runs into new tensors from the engine's pool. That of an update shares its input's memory.
  std::vector<tensor> run(const stream& queue, list<tensor> given,
                          list<named_size> sizes = {}) const {
    detail::new_tensors made(outputs().size());
    detail::check(frit_executable_run(get(), queue.get(), given.count(),
                                      detail::c_tensors(given).data(), signature().output_count,
                                      made.data(), sizes.count(), sizes.data()));
    return made.take_all();
  }

  /// The same by name. `given` may leave out frozen inputs, and may have optional ones. It returns
  /// the `wanted` outputs, or else all.
  std::map<std::string, tensor> run_by_name(const stream& queue, list<named_tensor> given,
                                            list<std::string> wanted = {},
                                            list<named_size> sizes = {}) const {
    return detail::run_by_name(frit_executable_run_by_name, *this, queue, given, wanted,
                               sizes.count(), sizes.data());
  }

  /// Runs into the caller's tensors. That of an update is its input again.
  void run_into(const stream& queue, list<tensor> given, list<tensor> results,
                list<named_size> sizes = {}) const {
    detail::check(frit_executable_run(
        get(), queue.get(), given.count(), detail::c_tensors(given).data(), results.count(),
        detail::c_tensors(results).data(), sizes.count(), sizes.data()));
  }

  /// Runs with an event for its end, and perhaps after other events or in the caller's workspace.
  submission submit(const stream& queue, list<tensor> given,
                    const run_options& options = {}) const {
    return detail::submit(frit_executable_submit, *this, queue, given, options);
  }

  /// The bytes of workspace that a run on `queue` needs for inputs like these.
  [[nodiscard]] int64_t workspace_size(const stream& queue, list<tensor> given,
                                       list<named_size> sizes = {}) const {
    std::vector<frit_buffer_t> buffers;
    for (const tensor& input : given) buffers.push_back(input.buffer());
    return detail::query<int64_t>(frit_executable_get_workspace_size, get(), queue.get(),
                                  given.count(), buffers.data(), sizes.count(), sizes.data());
  }

  /// For each kernel, how many tasks threads can share for inputs like these. On a GPU, its blocks.
  [[nodiscard]] std::vector<int64_t> task_counts(list<tensor> given,
                                                 list<named_size> sizes = {}) const {
    std::vector<frit_buffer_t> buffers;
    for (const tensor& input : given) buffers.push_back(input.buffer());
    std::vector<int64_t> counts(kernel_count());
    detail::check(frit_executable_get_task_counts(get(), given.count(), buffers.data(),
                                                  sizes.count(), sizes.data(), counts.data()));
    return counts;
  }

  /// Inputs with the strides that the executable takes: a copy of each tensor in `given`, and
  /// seeded random elements for each that is empty or left off the end.
  [[nodiscard]] arguments make_inputs(uint64_t seed, list<tensor> given = {},
                                      list<named_size> sizes = {}) const {
    std::vector<tensor> known(given.begin(), given.end());
    if (known.size() < inputs().size()) known.resize(inputs().size());
    detail::new_tensors made(known.size());
    std::vector<int64_t> values(symbols().size());
    detail::check(frit_executable_make_inputs(get(), seed, static_cast<int>(known.size()),
                                              detail::c_tensors(known, /*allow_empty=*/true).data(),
                                              sizes.count(), sizes.data(), made.data(),
                                              values.data()));

    arguments result{made.take_all(), {}};
    for (size_t slot = 0; slot < values.size(); ++slot) {
      result.sizes.push_back({symbols()[slot].name, values[slot]});
    }
    return result;
  }

  /// How each output compares with the slow reference evaluator's. `given` stays unchanged.
  [[nodiscard]] std::vector<comparison> check(const graph& source, list<tensor> given,
                                              list<named_size> sizes = {}) const {
    std::vector<comparison> comparisons(outputs().size());
    detail::check(frit_executable_check(get(), source.get(), given.count(),
                                        detail::c_tensors(given).data(), sizes.count(),
                                        sizes.data(), comparisons.data()));
    return comparisons;
  }

 private:
  [[nodiscard]] frit_signature_t signature() const {
    return detail::query<frit_signature_t>(frit_executable_get_signature, get());
  }
};

}  // namespace frit
