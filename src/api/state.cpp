// States, which keep an executable's tied outputs between its runs.
#include "runtime/state.hpp"

#include <algorithm>
#include <memory>

#include "api/boundary.hpp"
#include "api/run.hpp"
#include "api/run_by_name.hpp"
#include "api/tensors.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

// NOLINTNEXTLINE(readability-identifier-naming): the C API names it.
struct frit_state {
  /// `state` takes the other arguments.
  template <class... Arguments>
  explicit frit_state(const frit_executable& source, Arguments&... arguments)
      : executable(source.shared), state(arguments...) {
    executable.variants = source.variants;
    executable.selector = source.selector;
    executable.frozen = source.frozen;
    const auto is_tied = [&](int Tie::* side, int position) {
      return std::ranges::count(ties(), position, side) > 0;
    };
    std::vector<int> untied_positions;  // By input.
    for (int position = 0; const frit_parameter_t& input : executable.inputs) {
      untied_positions.push_back(static_cast<int>(inputs.size()));
      if (!is_tied(&Tie::input, position++)) inputs.push_back(input);
    }
    for (int position = 0; frit_parameter_t output : executable.outputs) {
      if (output.updates >= 0) output.updates = untied_positions[output.updates];
      if (!is_tied(&Tie::output, position++)) outputs.push_back(output);
    }
  }

  [[nodiscard]] std::span<const Tie> ties() const {
    return executable.executable.program().signature.ties;
  }
  /// A stream of another engine is an `Error`.
  [[nodiscard]] Stream& stream_of(frit_stream_t stream) {
    std::ignore = executable_on(&executable, stream);
    return stream->stream;
  }

  frit_executable executable;  ///< A handle of its own, so that the caller's may go.
  State state;
  // Those that are not tied.
  std::vector<frit_parameter_t> inputs;
  std::vector<frit_parameter_t> outputs;
};

frit_status_t frit_state_create(frit_state_t* state, frit_executable_t executable, int size_count,
                                const frit_size_t* sizes) {
  return guard([&] {
    frit_state_t& result = argument(state, "state");
    const frit_executable& source = argument(executable, "executable");
    const InlineArray<NamedSize> named = sizes_argument(sizes, size_count);
    result = new frit_state(source, source.shared, named);
  });
}

frit_status_t frit_state_copy(frit_state_t* copy, frit_state_t state, frit_stream_t stream) {
  return guard([&] {
    frit_state_t& result = argument(copy, "copy");
    frit_state& source = argument(state, "state");
    result = new frit_state(source.executable, source.state, source.stream_of(stream));
  });
}

frit_status_t frit_state_destroy(frit_state_t state) {
  delete state;
  return frit_success;
}

frit_status_t frit_state_get_signature(frit_state_t state, frit_signature_t* signature) {
  return guard([&] {
    const frit_state& source = argument(state, "state");
    const std::vector<frit_symbol_t>& symbols = source.executable.symbols;
    argument(signature, "signature") = {.symbol_count = static_cast<int>(symbols.size()),
                                        .symbols = symbols.data(),
                                        .input_count = static_cast<int>(source.inputs.size()),
                                        .inputs = source.inputs.data(),
                                        .output_count = static_cast<int>(source.outputs.size()),
                                        .outputs = source.outputs.data()};
  });
}

frit_status_t frit_state_get_name(frit_state_t state, int position, const char** name) {
  return guard([&] {
    const frit_state& source = argument(state, "state");
    const bool exists = position >= 0 && position < std::ssize(source.ties());
    argument(name, "name") =
        exists ? source.executable.inputs[source.ties()[position].input].name : nullptr;
  });
}

frit_status_t frit_state_submit(frit_state_t state, frit_stream_t stream, const frit_run_t* run,
                                frit_event_t* event) {
  return guard([&] {
    frit_state& own = argument(state, "state");
    const frit_run_t& given = argument(run, "run");
    const InlineArray<NamedSize> named = sizes_argument(given.sizes, given.size_count);
    const std::vector<Event> after = events_argument(given.after, given.after_count);
    std::vector<Tensor> inputs;
    for (const frit_tensor* input : array_argument(given.inputs, given.input_count, "inputs")) {
      require(input != nullptr, Status::InvalidArguments, "inputs[{}] is null", inputs.size());
      inputs.push_back(input->tensor);
    }
    require_writable(given, own.inputs, own.outputs);
    // The new handles are made first, since nothing may fail once the state has moved on.
    const auto handles = array_argument(given.outputs, given.output_count, "outputs");
    std::vector<std::optional<Tensor>> outputs;
    std::vector<std::unique_ptr<frit_tensor>> made;
    for (const frit_tensor* output : handles) {
      const bool is_new = output == nullptr;
      outputs.push_back(is_new ? std::nullopt : std::optional(output->tensor));
      made.push_back(is_new ? std::make_unique<frit_tensor>(Tensor(TensorRef())) : nullptr);
    }
    auto end = std::make_unique<frit_event>();

    StateRun step{.inputs = inputs, .outputs = outputs, .named = named, .after = after};
    if (given.workspace != nullptr) step.workspace = given.workspace->tensor;
    const auto select = [&](std::span<const TensorRef> all) {
      return variant_for(&own.executable, stream, all, named, after);
    };
    end->event = own.state.submit(own.stream_of(stream), std::cref(select), step);
    for (size_t position = 0; position < made.size(); ++position) {
      if (!made[position]) continue;
      made[position]->tensor = std::move(outputs[position]).value();
      handles[position] = made[position].release();
    }
    if (event != nullptr) *event = end.release();
  });
}

frit_status_t frit_state_run(frit_state_t state, frit_stream_t stream, int input_count,
                             const frit_tensor_t* inputs, int output_count,
                             frit_tensor_t* outputs) {
  const frit_run_t run{input_count, inputs, output_count, outputs};
  return frit_state_submit(state, stream, &run, nullptr);
}

frit_status_t frit_state_run_by_name(frit_state_t state, frit_stream_t stream, int input_count,
                                     const frit_named_tensor_t* inputs, int output_count,
                                     frit_named_tensor_t* outputs) {
  return guard([&] {
    frit_state& own = argument(state, "state");
    std::vector<frit_tensor_t> ordered = inputs_in_order(
        own.inputs, array_argument(inputs, input_count, "inputs"), {}, own.executable.frozen);
    run_for_named_outputs(own.outputs, array_argument(outputs, output_count, "outputs"),
                          [&](std::span<frit_tensor_t> all) {
                            return frit_state_run(state, stream, static_cast<int>(ordered.size()),
                                                  ordered.data(), static_cast<int>(all.size()),
                                                  all.data());
                          });
  });
}

frit_status_t frit_state_read(frit_tensor_t* tensor, frit_state_t state, frit_stream_t stream,
                              const char* name) {
  return guard([&] {
    frit_tensor_t& result = argument(tensor, "tensor");
    frit_state& own = argument(state, "state");
    result = new frit_tensor{own.state.read(text_argument(name, "name"), own.stream_of(stream))};
  });
}

frit_status_t frit_state_set(frit_state_t state, frit_stream_t stream, const char* name,
                             frit_tensor_t tensor) {
  return guard([&] {
    frit_state& own = argument(state, "state");
    own.state.set(text_argument(name, "name"), argument(tensor, "tensor").tensor,
                  own.stream_of(stream));
  });
}

frit_status_t frit_state_reset(frit_state_t state) {
  return guard([&] { argument(state, "state").state.reset(); });
}
