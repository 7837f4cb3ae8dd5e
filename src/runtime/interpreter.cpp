#include "runtime/interpreter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "runtime/cascade.hpp"
#include "runtime/kernel_observer.hpp"
#include "runtime/run_error.hpp"
#include "support/arithmetic.hpp"
#include "support/interrupt.hpp"

namespace frit::impl {
namespace {

/// A GPU's kernel takes the bits of a scalar in place of its address.
void* by_value(const TensorRef& scalar) {
  uint64_t bits = 0;
  std::memcpy(&bits, scalar.data, byte_size(scalar.dtype));
  return std::bit_cast<void*>(bits);
}

std::span<std::byte> bytes_of(const TensorRef& tensor) {
  const ByteRange range = byte_range(tensor);
  return {static_cast<std::byte*>(tensor.data) + range.begin,
          static_cast<size_t>(range.end - range.begin)};
}

}  // namespace

Executable::Interpreter::Interpreter(const Executable& executable, const BoundRun& run,
                                     Sequence& sequence)
    : executable_(executable),
      program_(executable.program_),
      run_(run),
      sequence_(sequence),
      staging_(executable, run, sequence),
      sizes_(run.sizes.size()),
      variables_(program_.variable_count) {
  std::ranges::copy(run.sizes, sizes_.begin());
  if (run.context.workspace != nullptr) workspace_ = aligned_part(*run.context.workspace);
}

void Executable::Interpreter::run() {
  take(program_.steps);
  staging_.copy_outputs_back();
}

void Executable::Interpreter::take(const Steps& steps) {
  for (const Step& step : steps) std::visit(*this, step.kind);
}

template <class Work>
void Executable::Interpreter::with_team(const Work& work) {
  if (team_ != nullptr || executable_.accelerator_ != nullptr) return work();
  const auto in_team = [&](Team& team) {
    team_ = &team;
    work();
    team_ = nullptr;
  };
  run_.context.pool->with_team(std::cref(in_team));  // A reference needs no allocation.
}

void Executable::Interpreter::operator()(const step::Launches& launches) {
  const Layout layout(executable_, launches.piece, sizes_, *run_.context.pool);
  if (layout.bytes > std::ssize(workspace_)) {
    workspace_ = grown(workspace_, layout.bytes, "the workspace");
  }
  const auto launch_all = [&] { launch(program_.pieces[launches.piece], layout); };
  layout.is_shared ? with_team(launch_all) : launch_all();
}

void Executable::Interpreter::launch(const LaunchRange& piece, const Layout& layout) {
  for (int first = piece.first, end = first; first < piece.end; first = end) {
    run_.context.cancellation.poll();
    const Share* share = &layout.shares[first - piece.first];
    while (share->is_striped && program_.launches[end].feeds_next()) ++end;
    ++end;
    if (share->is_striped) {
      launch_cascade({first, end}, share, layout);
    } else {
      launch_alone(first, share, layout);
    }
    for (int number = first; run_.context.after_launch != nullptr && number < end; ++number) {
      (*run_.context.after_launch)(number);
    }
  }
}

void Executable::Interpreter::find_buffers(const Launch& launch, const Share* share,
                                           const Layout& layout, std::span<void*> buffers) const {
  for (int number = 0; number < std::ssize(buffers); ++number) {
    if (!launch.rolls(number)) {
      buffers[number] = address_of(launch.buffers[number], layout);
      continue;
    }
    const bool is_stored = launch.feeds_next() && launch.stripes->stored->buffer == number;
    const int64_t base = share->is_striped ? layout.scratch_offset : layout.cascade_offset;
    buffers[number] = workspace_.data() + base + (is_stored ? share : share - 1)->passed_offset;
  }
}

KernelCall Executable::Interpreter::call_for(const Share& share, const Layout& layout) const {
  return {.sizes = sizes_,
          .tasks = share.tasks,
          .workers = share.workers,
          .scratch = workspace_.data() + layout.scratch_offset,
          .scratch_bytes = share.scratch_bytes,
          .nanoseconds = share.nanoseconds,
          .team = team_};
}

void Executable::Interpreter::launch_alone(int number, const Share* share, const Layout& layout) {
  const bool is_simulated = program_.target.gpu && program_.target.gpu->is_simulated;
  const Launch& launch = program_.launches[number];
  InlineArray<void*> buffers(share->tasks == 0 ? 0 : launch.buffers.size());
  find_buffers(launch, share, layout, buffers);
  InlineArray<Bytes> extents(is_simulated ? buffers.size() : 0);
  for (size_t position = 0; position < extents.size(); ++position) {
    extents[position] = extent_of(launch.buffers[position], layout);
  }
  InlineArray<int64_t> arguments(share->tasks == 0 ? 0 : launch.arguments.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    arguments[position] = value_of(launch.arguments[position], sizes_);
  }
  KernelCall call = call_for(*share, layout);
  call.buffers = buffers;
  call.threads = launch.threads;
  call.shared_bytes = launch.shared_bytes;
  call.arguments = arguments;
  call.extents = extents;
  const ObservedLaunch observed(launch);
  sequence_.launch(number, launch, *executable_.kernels_[launch.kernel], call);
}

void Executable::Interpreter::launch_cascade(const LaunchRange& cascade, const Share* share,
                                             const Layout& layout) {
  const auto launches =
      std::span(program_.launches).subspan(cascade.first, cascade.end - cascade.first);
  size_t buffer_count = 0;
  for (const Launch& launch : launches) buffer_count += launch.buffers.size();
  InlineArray<void*> all_buffers(buffer_count);
  InlineArray<CascadeKernel> kernels(launches.size());
  std::span<void*> left = all_buffers;
  for (size_t position = 0; position < launches.size(); ++position) {
    const Launch& launch = launches[position];
    const std::span<void*> buffers = left.first(launch.buffers.size());
    left = left.subspan(buffers.size());
    find_buffers(launch, share + position, layout, buffers);
    kernels[position] = {.code = executable_.kernels_[launch.kernel].get(),
                         .stripes = &launch.stripes.value(),
                         .buffers = buffers,
                         .tasks = share[position].tasks,
                         .rolling_bytes = share[position].rolling_bytes};
  }
  const std::span<KernelTime> times = run_.context.times;
  const ObservedLaunch observed(launches.back());
  run_cascade(kernels, call_for(*share, layout),
              times.empty() ? times : times.subspan(cascade.first, launches.size()));
}

void* Executable::Interpreter::address_of(const BufferRef& buffer, const Layout& layout) const {
  const int position = buffer.position;
  switch (buffer.kind) {
    case BufferRef::Kind::Input:
      return program_.target.gpu && program_.signature.inputs[position].is_scalar
                 ? by_value(staging_.input(position))
                 : staging_.input(position).data;
    case BufferRef::Kind::Output: return staging_.output(position).data;
    case BufferRef::Kind::Constant: return executable_.constant(position).data();
    case BufferRef::Kind::Prepared: return executable_.prepared(position).data();
    case BufferRef::Kind::Variable: return variables_[position].data();
    case BufferRef::Kind::Temporary:
      return workspace_.data() + layout.offsets[executable_.workspace_.place_of(position)];
  }
  internal_error("a buffer of no known kind");
}

std::span<std::byte> Executable::Interpreter::extent_of(const BufferRef& buffer,
                                                        const Layout& layout) const {
  const int position = buffer.position;
  switch (buffer.kind) {
    case BufferRef::Kind::Input:
      if (program_.signature.inputs[position].is_scalar) return {};
      return bytes_of(staging_.input(position));
    case BufferRef::Kind::Output: return bytes_of(staging_.output(position));
    case BufferRef::Kind::Constant: return executable_.constant(position);
    case BufferRef::Kind::Prepared: return executable_.prepared(position);
    case BufferRef::Kind::Variable: return variables_[position];
    case BufferRef::Kind::Temporary:
      return {static_cast<std::byte*>(address_of(buffer, layout)),
              static_cast<size_t>(value_of(program_.temporaries[position], sizes_))};
  }
  internal_error("a buffer of no known kind");
}

std::span<std::byte> Executable::Interpreter::grown(Bytes old, int64_t bytes, const char* purpose) {
  // Doubling keeps what a growing buffer leaves behind smaller than the buffer itself.
  const int64_t room = std::max(bytes, 2 * std::ssize(old));
  return {naming_lack_of_memory([&] { return sequence_.borrow(room); }, [&] { return purpose; }),
          static_cast<size_t>(room)};
}

void Executable::Interpreter::operator()(const step::Check& check) const {
  for (const Requirement& requirement : check.requirements) {
    if (value_of(requirement.nonnegative, sizes_) >= 0) continue;
    throw UnfitSizes(requirement.message +
                     describe_values(program_.signature, {&requirement.nonnegative, 1}, sizes_));
  }
}

void Executable::Interpreter::operator()(const step::Reserve& reserve) {
  Bytes& variable = variables_[reserve.variable];
  const int64_t bytes = value_of(reserve.bytes, sizes_);
  if (bytes > std::ssize(variable)) variable = grown(variable, bytes, "a value between steps");
}

void Executable::Interpreter::operator()(const step::PlaceOutputs& /*place*/) {
  const std::span<std::optional<Tensor>> wanted = run_.context.late_outputs;
  for (int position = 0; position < std::ssize(run_.outputs); ++position) {
    if (!executable_.binder_.is_late(position)) continue;
    if (wanted.empty() || !wanted[position]) {
      executable_.binder_.check_late_output(position, run_.outputs[position], sizes_);
      continue;
    }
    wanted[position] =
        executable_.allocate(program_.signature.outputs[position], sizes_, run_.context);
    staging_.replace_output(position, wanted[position]->ref());
  }
}

void Executable::Interpreter::set_size(int slot, int64_t value, const std::string& op) {
  const SizeSymbol& symbol = program_.signature.sizes[slot];
  if (!allows(symbol, value)) {
    throw UnfitSizes(fmt::format("{}: the computed size {} must be {}, but is {}", op, symbol.name,
                                 broken_rule(symbol, value), value));
  }
  sizes_[slot] = value;
}

void Executable::Interpreter::operator()(const step::Read& read) {
  InlineArray<int64_t> values(read.slots.size());
  sequence_.read(std::as_writable_bytes(std::span(values)), variables_[read.variable].data());
  for (size_t k = 0; k < values.size(); ++k) set_size(read.slots[k], values[k], read.op);
}

void Executable::Interpreter::operator()(const step::Assign& assign) {
  InlineArray<int64_t> values(assign.slots.size());
  for (size_t k = 0; k < values.size(); ++k) values[k] = value_of(assign.values[k], sizes_);
  for (size_t k = 0; k < values.size(); ++k) set_size(assign.slots[k], values[k], assign.op);
}

void Executable::Interpreter::operator()(const step::Draw& draw) {
  require(!sequence_.is_captured(), Status::InvalidArguments,
          "a stream that is capturing a graph cannot run one that draws fresh random numbers: each "
          "replay would repeat them");
  std::atomic<int64_t>* draws = run_.context.draws;
  set_size(draw.slot, (draws == nullptr ? *executable_.draws_ : *draws)++, "draw");
}

void Executable::Interpreter::operator()(const step::Append& append) {
  const int64_t offset = value_of(append.offset, sizes_);
  const int64_t bytes = value_of(append.bytes, sizes_);
  if (bytes == 0) return;
  Bytes& stack = variables_[append.to];
  if (const int64_t end = checked_add(offset, bytes); end > std::ssize(stack)) {
    const Bytes old = std::exchange(stack, grown(stack, end, "the stacked values of a loop"));
    if (offset > 0) sequence_.copy(stack.data(), old.data(), offset);
  }
  sequence_.copy(stack.data() + offset, variables_[append.from].data(), bytes);
}

void Executable::Interpreter::operator()(const step::Swap& swap) {
  std::swap(variables_[swap.first], variables_[swap.second]);
}

void Executable::Interpreter::operator()(const step::Call& call) {
  run_.context.cancellation.poll();
  const bool is_on_host = executable_.accelerator_ == nullptr;
  // The host's copies of a GPU's tensors: the operands, then the results.
  std::vector<std::vector<std::byte>> copies;
  const auto on_host = [&](std::span<const step::Call::Tensor> tensors) {
    std::vector<UserTensor> lent;
    for (const auto& [variable, dtype, shape] : tensors) {
      UserTensor& tensor = lent.emplace_back(variables_[variable].data(), dtype);
      for (const Expr& size : shape) tensor.shape.push_back(value_of(size, sizes_));
      if (is_on_host) continue;
      tensor.data =
          copies.emplace_back(byte_size(dtype, value_of(element_count(shape), sizes_))).data();
    }
    return lent;
  };
  const std::vector<UserTensor> operands = on_host(call.operands);
  const std::vector<UserTensor> results = on_host(call.results);
  for (size_t k = 0; !is_on_host && k < operands.size(); ++k) {
    if (!copies[k].empty()) sequence_.read(copies[k], variables_[call.operands[k].variable].data());
  }
  require(!sequence_.is_captured(), Status::InvalidArguments,
          "a stream that is capturing a graph cannot run one that calls a user's op");
  try {
    user_op_named(call.name).run(operands, results, call.attributes);
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", call.op, error.what());
  }
  for (size_t k = 0; !is_on_host && k < results.size(); ++k) {
    std::vector<std::byte>& copy = copies[operands.size() + k];
    if (copy.empty()) continue;
    std::byte* place = variables_[call.results[k].variable].data();
    sequence_.copy(place, copy.data(), std::ssize(copy));
    sequence_.read({copy.data(), 1}, place);  // It waits, since the copy is about to be freed.
  }
}

void Executable::Interpreter::operator()(const step::Branch& branch) {
  take(value_of(branch.condition, sizes_) > 0 ? branch.if_positive : branch.otherwise);
}

bool Executable::Interpreter::goes_on(const step::Loop& loop, int64_t iteration, int64_t count) {
  if (iteration >= count) return false;
  run_.context.cancellation.poll();
  poll_interrupt();
  if (!loop.flag) return true;
  std::byte flag{};
  sequence_.read({&flag, 1}, variables_[*loop.flag].data());
  return flag != std::byte{0};
}

void Executable::Interpreter::operator()(const step::Loop& loop) {
  const int64_t count =
      loop.count ? value_of(*loop.count, sizes_) : std::numeric_limits<int64_t>::max();
  with_team([&] {
    for (int64_t iteration = 0; goes_on(loop, iteration, count); ++iteration) {
      set_size(loop.counter, iteration, loop.op);
      take(loop.body);
    }
  });
}

}  // namespace frit::impl
