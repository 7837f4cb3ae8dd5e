#include "runtime/state.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/run_error.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "support/suggest.hpp"

namespace frit::impl {
namespace {

Tensor new_row_major(DType dtype, std::span<const int64_t> shape, Stream& stream) {
  return naming_lack_of_memory(
      [&] { return Tensor(*stream.context().allocator, dtype, shape, row_major_strides(shape)); },
      [] { return "the state"; });
}

Tensor new_zeros(DType dtype, std::span<const int64_t> shape, Stream& stream) {
  const Tensor zeros = new_row_major(dtype, shape, stream);
  const TensorRef place = zeros.ref();
  const int64_t bytes = byte_range(place).end;
  if (place.accelerator == nullptr) {
    std::memset(place.data, 0, bytes);
  } else {
    std::vector<std::byte> on_host(bytes);
    stream.copy(Tensor(TensorRef{on_host.data(), dtype, place.shape, place.strides}), zeros);
  }
  return zeros;
}

Tensor row_major_copy(const Tensor& tensor, Stream& stream) {
  const Tensor copy = new_row_major(tensor.ref().dtype, tensor.ref().shape, stream);
  stream.copy(tensor, copy);
  return copy;
}

/// A copy of `tensor` in the first rows of a buffer of zeros that has the shape `room`.
Tensor copy_with_room(const Tensor& tensor, std::span<const int64_t> room, Stream& stream) {
  const Tensor copy = new_zeros(tensor.ref().dtype, room, stream).with_shape(tensor.ref().shape);
  stream.copy(tensor, Tensor(copy.ref()));  // To a tensor that owns nothing, the gaps are spared.
  return copy;
}

std::optional<int64_t> known_value(const Expr& expr, const KnownSizes& sizes) {
  bool is_known = true;
  for_each_size(expr, [&](int slot) { is_known &= sizes[slot].has_value(); });
  if (!is_known) return std::nullopt;
  std::vector<int64_t> values;
  for (const std::optional<int64_t>& size : sizes) values.push_back(size.value_or(0));
  return value_of(expr, values);
}

/// The positions of the inputs or of the outputs that are not tied, for a run that gives `count`.
std::vector<size_t> untied(const Signature& signature, int Tie::* side, size_t count) {
  const bool of_inputs = side == &Tie::input;
  const std::vector<TensorSpec>& specs = of_inputs ? signature.inputs : signature.outputs;
  std::vector<size_t> positions;
  for (int position = 0; position < std::ssize(specs); ++position) {
    if (std::ranges::count(signature.ties, position, side) == 0) positions.push_back(position);
  }
  if (positions.size() == count) return positions;
  std::vector<std::string_view> names;
  for (const size_t position : positions) names.push_back(specs[position].name);
  fail(Status::InvalidArguments, "besides its state, a run has the {} [{}], but {} are given",
       of_inputs ? "inputs" : "outputs", join(names), count);
}

/// All the tensors of one run: the inputs, or the outputs.
class Slots {
 public:
  explicit Slots(size_t count) : tensors_(count) {}

  [[nodiscard]] std::optional<Tensor>& operator[](size_t position) { return tensors_[position]; }

  /// None may be missing. They last until a tensor is replaced.
  [[nodiscard]] std::vector<TensorRef> refs() const {
    std::vector<TensorRef> all;
    all.reserve(tensors_.size());
    for (const std::optional<Tensor>& tensor : tensors_) all.push_back(tensor.value().ref());
    return all;
  }
  void add_to(std::vector<Tensor>& owners) const {
    for (const std::optional<Tensor>& tensor : tensors_) owners.push_back(tensor.value());
  }

 private:
  std::vector<std::optional<Tensor>> tensors_;
};

/// Fills in the missing `outputs`. Gives the `late_outputs` of their run.
std::vector<std::optional<Tensor>> allocate_missing(const Executable& executable, Slots& inputs,
                                                    Slots& outputs, std::span<const int64_t> sizes,
                                                    const RunContext& context) {
  const std::vector<TensorSpec>& specs = executable.program().signature.outputs;
  std::vector<std::optional<Tensor>> late;
  for (size_t position = 0; position < specs.size(); ++position) {
    const TensorSpec& spec = specs[position];
    if (outputs[position]) continue;
    if (executable.binder().is_late(position)) {
      late.resize(specs.size());
      outputs[position] = late[position] = Executable::empty_output(spec);
    } else {
      outputs[position] =
          spec.reuses ? inputs[*spec.reuses] : executable.allocate(spec, sizes, context);
    }
  }
  return late;
}

bool has_unfit_sizes(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const UnfitSizes&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

int64_t capacity_for(int64_t length) {
  constexpr int64_t kLeastRows = 16;
  constexpr int64_t kMostDoubled = int64_t{1} << 62;
  if (length > kMostDoubled) return length;
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(length, kLeastRows)));
}

/// The right to use a state, once its last run has ended.
class State::Turn {
 public:
  explicit Turn(State& state) : is_in_use_(state.is_in_use_) {
    require(!is_in_use_.exchange(true), Status::InvalidArguments,
            "the state is in use by another call: give each sequence a state of its own");
    try {
      state.settle();
    } catch (...) {
      is_in_use_ = false;
      throw;
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { is_in_use_ = false; }

 private:
  std::atomic<bool>& is_in_use_;
};

State::State(std::shared_ptr<const Executable> executable, std::span<const NamedSize> sizes)
    : executable_(std::move(executable)), held_(signature().ties.size()) {
  require(!held_.empty(), Status::InvalidArguments,
          "the executable has no state: tie outputs to inputs in the options that it is compiled "
          "with");
  for (const auto& [name, value] : sizes) sizes_.emplace_back(name, value);
  std::ignore = known_sizes({});  // Refuses the wrong ones now.
}

State::State(State& other, Stream& stream) : executable_(other.executable_), sizes_(other.sizes_) {
  const Turn turn(other);
  for (const Held& held : other.held_) {
    held_.push_back({.is_lost = held.is_lost});
    if (held.tensor) held_.back().tensor = row_major_copy(*held.tensor, stream);
  }
}

void State::settle() {
  if (before_run_.empty()) return;
  while (!last_run_.wait_for(kInterruptInterval)) poll_interrupt();
  if (const std::exception_ptr failure = last_run_.failure()) take_back_run(failure);
  before_run_.clear();
  last_run_ = {};
}

void State::take_back_run(const std::exception_ptr& failure) {
  const bool may_have_written = !has_unfit_sizes(failure);
  for (size_t tie = 0; tie < held_.size(); ++tie) {
    auto& [held, is_updated] = before_run_[tie];
    held_[tie] = is_updated && may_have_written ? Held{.is_lost = true} : std::move(held);
  }
  before_run_.clear();
}

size_t State::tie_named(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const Tie& tie : signature().ties) {
    if (signature().inputs[tie.input].name == name) return names.size();
    names.push_back(signature().inputs[tie.input].name);
  }
  fail(Status::InvalidArguments, "the state has no tensor '{}'{}", name, name_nearest(name, names));
}

void State::require_not_lost(size_t tie) const {
  require(!held_[tie].is_lost, Status::InvalidArguments,
          "the state has lost '{}', since a run failed while it updated that in place: reset the "
          "state, or set the tensor",
          input_of(tie).name);
}

KnownSizes State::known_sizes(const StateRun& run) const {
  std::vector<NamedSize> named(run.named.begin(), run.named.end());
  for (const auto& [name, value] : sizes_) named.push_back({name, value});
  std::vector<TensorRef> refs(signature().inputs.size());
  std::vector<const TensorRef*> inputs(refs.size());
  const auto give = [&](size_t position, const Tensor& tensor) {
    refs[position] = tensor.ref();
    inputs[position] = &refs[position];
  };
  if (!run.inputs.empty()) {
    const std::vector<size_t> positions = untied(signature(), &Tie::input, run.inputs.size());
    for (size_t k = 0; k < positions.size(); ++k) give(positions[k], run.inputs[k]);
  }
  for (size_t tie = 0; tie < held_.size(); ++tie) {
    if (held_[tie].tensor) give(signature().ties[tie].input, *held_[tie].tensor);
  }
  return executable_->binder().determine(inputs, named);
}

Tensor State::starting_tensor(size_t tie, const KnownSizes& sizes, Stream& stream) const {
  const TensorSpec& input = input_of(tie);
  const TensorSpec& output = signature().outputs[signature().ties[tie].output];
  std::vector<int64_t> shape;
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    std::optional<int64_t> size = known_value(input.shape[axis], sizes);
    if (!size) size = known_value(output.shape[axis], sizes);
    // A size that no run changes would stay 0 for ever.
    require(size || input.shape[axis] != output.shape[axis], Status::InvalidArguments,
            "nothing determines the size {} of '{}' in the state: give it by name, or set the "
            "tensor",
            input.shape[axis], input.name);
    shape.push_back(size.value_or(0));
  }
  return new_zeros(input.dtype, shape, stream);
}

State::AllHeld State::started(const StateRun& run, Stream& stream) const {
  AllHeld all = held_;
  std::optional<KnownSizes> sizes;
  for (size_t tie = 0; tie < all.size(); ++tie) {
    require_not_lost(tie);
    if (all[tie].tensor) continue;
    if (!sizes) sizes = known_sizes(run);
    all[tie].tensor = starting_tensor(tie, *sizes, stream);
  }
  return all;
}

Tensor State::grow(Held& held, const TensorSpec& output, int axis, std::span<const int64_t> sizes,
                   Stream& stream) {
  std::vector<int64_t> shape;
  for (const Expr& size : output.shape) shape.push_back(value_of(size, sizes));
  std::vector<int64_t> room = shape;
  room[axis] = capacity_for(shape[axis]);
  if (room != held.room) held = {copy_with_room(*held.tensor, room, stream), room};
  return held.tensor->with_shape(shape);
}

Event State::submit(Stream& stream, const Select& select, const StateRun& run) {
  const Turn turn(*this);
  AllHeld tensors = started(run, stream);
  std::optional<size_t> empty_start;
  for (size_t tie = 0; tie < tensors.size() && !empty_start; ++tie) {
    if (!held_[tie].tensor && tensors[tie].tensor->ref().empty()) empty_start = tie;
  }
  try {
    return advance(std::move(tensors), stream, select, run);
  } catch (const Error& error) {
    if (error.status() != Status::InvalidShape || !empty_start) throw;
    const TensorSpec& spec = input_of(*empty_start);
    const std::string message = fmt::format(
        "{}; if '{}' is not to start empty, name its sizes [{}] for the state, or set it",
        error.what(), spec.name, join(spec.shape));
    if (has_unfit_sizes(std::current_exception())) throw UnfitSizes(message);
    fail(Status::InvalidShape, "{}", message);
  }
}

Event State::advance(AllHeld next, Stream& stream, const Select& select, const StateRun& run) {
  const std::vector<size_t> given = untied(signature(), &Tie::input, run.inputs.size());
  const std::vector<size_t> wanted = untied(signature(), &Tie::output, run.outputs.size());
  Slots inputs(signature().inputs.size());
  Slots outputs(signature().outputs.size());
  for (size_t k = 0; k < given.size(); ++k) inputs[given[k]] = run.inputs[k];
  for (size_t k = 0; k < wanted.size(); ++k) outputs[wanted[k]] = run.outputs[k];
  for (size_t k = 0; k < next.size(); ++k) inputs[signature().ties[k].input] = next[k].tensor;

  // Each variant has its own way to write a tied output.
  const std::shared_ptr<const Executable> variant = select(inputs.refs());
  const Signature& own = variant->program().signature;
  const SizeValues sizes = variant->binder().bind(inputs.refs(), {}, run.named);
  std::vector<Before> before;
  for (size_t k = 0; k < next.size(); ++k) {
    const auto& [output, input, axis] = own.ties[k];
    before.push_back({held_[k], own.outputs[output].reuses.has_value()});
    if (!before.back().is_updated) next[k].room.clear();
    if (!axis) continue;
    outputs[output] = grow(next[k], own.outputs[output], *axis, sizes, stream);
    inputs[input] = next[k].tensor;
  }
  RunContext context = stream.context();
  std::vector<std::optional<Tensor>> late =
      allocate_missing(*variant, inputs, outputs, sizes, context);

  const std::vector<TensorRef> input_refs = inputs.refs();
  const std::vector<TensorRef> output_refs = outputs.refs();
  const TensorRef workspace = run.workspace ? run.workspace->ref() : TensorRef();
  if (run.workspace) context.workspace = &workspace;
  std::ignore = variant->check(input_refs, output_refs, run.named, context);
  std::vector<Tensor> owners;
  if (stream.queues_on_host()) {
    inputs.add_to(owners);
    outputs.add_to(owners);
    if (run.workspace) owners.push_back(*run.workspace);
  }

  before_run_ = std::move(before);
  try {
    last_run_ = stream.submit(
        {variant, input_refs, output_refs, run.named, context.workspace, run.after, owners, late});
  } catch (...) {
    take_back_run(std::current_exception());
    throw;
  }
  for (size_t position = 0; position < late.size(); ++position) {
    if (late[position]) outputs[position] = std::move(late[position]);
  }
  for (size_t k = 0; k < wanted.size(); ++k) run.outputs[k] = std::move(outputs[wanted[k]]);
  for (size_t k = 0; k < next.size(); ++k) next[k].tensor = std::move(outputs[own.ties[k].output]);
  held_ = std::move(next);
  const Event end = last_run_;
  if (end.has_ended()) settle();
  return end;
}

Tensor State::read(std::string_view name, Stream& stream) {
  const Turn turn(*this);
  const size_t tie = tie_named(name);
  require_not_lost(tie);
  const std::optional<Tensor>& tensor = held_[tie].tensor;
  return tensor ? row_major_copy(*tensor, stream) : starting_tensor(tie, known_sizes({}), stream);
}

void State::set(std::string_view name, const Tensor& tensor, Stream& stream) {
  const Turn turn(*this);
  const size_t tie = tie_named(name);
  const TensorSpec& spec = input_of(tie);
  const TensorRef given = tensor.ref();
  const auto fits = [](const Expr& wanted, int64_t size) {
    return wanted.as_constant().value_or(size) == size;
  };
  const bool has_type = given.dtype == spec.dtype;
  require(has_type && std::ranges::equal(spec.shape, given.shape, fits),
          has_type ? Status::InvalidShape : Status::InvalidDataType,
          "'{}' in the state must be {}[{}], but is given {}[{}]", name, spec.dtype,
          join(spec.shape), given.dtype, join(given.shape));
  held_[tie] = {row_major_copy(tensor, stream)};
}

void State::reset() {
  const Turn turn(*this);
  std::ranges::fill(held_, Held());
}

}  // namespace frit::impl
