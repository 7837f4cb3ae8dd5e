// State between runs. Include frit/frit.hpp; docs/state.md is the manual.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "frit/executable.hpp"

namespace frit {

template <>
struct handle_traits<frit_state_t> : detail::destroyed_by<frit_state_destroy> {};

/// Keeps the outputs that `compile_options::state` ties to inputs, from each run to the next. It
/// serves one call at a time. Any number may share an executable.
class state : public handle<frit_state_t> {
 public:
  using handle::handle;
  using handle::reset;
  /// Its tensors start as zeros. Their sizes are `sizes`, or else those that follow from the other
  /// inputs of the first run. One that is still open, as the length of a past is, starts as 0.
  explicit state(const executable& model, list<named_size> sizes = {})
      : handle(detail::create(frit_state_create, model.get(), sizes.count(), sizes.data())) {}

  /// A state with copies of the tensors. A copy of the handle refers to the same state.
  [[nodiscard]] state copy(const stream& queue) const {
    return state(detail::create(frit_state_copy, get(), queue.get()));
  }

  // Those of its runs: all that are not tied. They last as long as the state.
  [[nodiscard]] std::span<const frit_parameter_t> inputs() const {
    return {signature().inputs, static_cast<size_t>(signature().input_count)};
  }
  [[nodiscard]] std::span<const frit_parameter_t> outputs() const {
    return {signature().outputs, static_cast<size_t>(signature().output_count)};
  }
  /// Of its tensors: those of the tied inputs.
  [[nodiscard]] std::vector<std::string> names() const {
    return detail::query_names(frit_state_get_name, get());
  }

  /// Runs into new tensors from the engine's pool, and keeps the tied outputs.
  std::vector<tensor> run(const stream& queue, list<tensor> given) const {
    detail::new_tensors made(outputs().size());
    detail::check(frit_state_run(get(), queue.get(), given.count(), detail::c_tensors(given).data(),
                                 signature().output_count, made.data()));
    return made.take_all();
  }
  /// The same by name. It returns the `wanted` outputs, or else all.
  std::map<std::string, tensor> run_by_name(const stream& queue, list<named_tensor> given,
                                            list<std::string> wanted = {}) const {
    return detail::run_by_name(frit_state_run_by_name, *this, queue, given, wanted);
  }
  /// As `run`, with the options and the event of `executable::submit`.
  submission submit(const stream& queue, list<tensor> given,
                    const run_options& options = {}) const {
    return detail::submit(frit_state_submit, *this, queue, given, options);
  }

  /// A row-major copy of the tensor `name`, in the engine's memory.
  [[nodiscard]] tensor read(const stream& queue, const std::string& name) const {
    return tensor(detail::create(frit_state_read, get(), queue.get(), detail::c_text(name)));
  }
  /// Replaces the tensor `name` by a copy of `elements`, which are on the host or on the engine.
  void set(const stream& queue, const std::string& name, const tensor& elements) const {
    detail::check(frit_state_set(get(), queue.get(), detail::c_text(name), elements.get()));
  }
  /// Frees the tensors, and starts again.
  void reset() const { detail::check(frit_state_reset(get())); }

 private:
  [[nodiscard]] frit_signature_t signature() const {
    return detail::query<frit_signature_t>(frit_state_get_signature, get());
  }
};

}  // namespace frit
