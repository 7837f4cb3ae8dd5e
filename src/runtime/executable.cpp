#include "runtime/executable.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/accelerator.hpp"
#include "runtime/arguments.hpp"
#include "runtime/buffer_checks.hpp"
#include "runtime/interpreter.hpp"
#include "runtime/run_error.hpp"
#include "runtime/run_layout.hpp"
#include "runtime/staging.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "threads/parallel_for.hpp"

namespace frit::impl {
namespace {

std::vector<size_t> last_readers_of_constants(const Program& program) {
  std::vector<size_t> steps(program.constants.size());
  for (size_t step = 0; step < program.launches.size(); ++step) {
    for (const auto& [kind, position] : program.launches[step].buffers) {
      if (kind == BufferRef::Kind::Constant) steps[position] = step;
    }
  }
  return steps;
}

std::vector<int> required_alignments(const Program& program) {
  const Signature& signature = program.signature;
  std::vector<int> alignments(signature.inputs.size() + signature.outputs.size());
  const auto raise = [&](size_t position, const TensorSpec& spec) {
    const auto element = static_cast<int>(byte_size(real_type(spec.dtype)));
    alignments[position] = std::max({alignments[position], element, spec.alignment});
  };
  for (const Launch& launch : program.launches) {
    for (const auto& [kind, position] : launch.buffers) {
      if (kind == BufferRef::Kind::Output) {
        const TensorSpec& output = signature.outputs[position];
        raise(output.reuses ? *output.reuses : signature.inputs.size() + position, output);
      } else if (kind == BufferRef::Kind::Input && position < std::ssize(signature.inputs)) {
        const TensorSpec& input = signature.inputs[position];
        if (!input.is_scalar || !program.target.gpu) raise(position, input);
      }
    }
  }
  return alignments;
}

/// Leaves out the arms of branches that the given sizes decide against.
void for_each_reachable_piece(const Steps& steps, const Signature& signature,
                              std::span<const int64_t> sizes,
                              const std::function<void(int)>& visit) {
  const auto enter = [&](const Steps& inner) {
    for_each_reachable_piece(inner, signature, sizes, visit);
  };
  for (const Step& each : steps) {
    if (const auto* launches = std::get_if<step::Launches>(&each.kind)) visit(launches->piece);
    if (const auto* loop = std::get_if<step::Loop>(&each.kind)) enter(loop->body);
    const auto* branch = std::get_if<step::Branch>(&each.kind);
    if (branch == nullptr) continue;
    const bool is_open = signature.has_computed_sizes(branch->condition);
    if (is_open || value_of(branch->condition, sizes) > 0) enter(branch->if_positive);
    if (is_open || value_of(branch->condition, sizes) <= 0) enter(branch->otherwise);
  }
}

}  // namespace

Executable::Executable(Program program, Device& device, std::span<const TensorRef> frozen,
                       std::span<const std::shared_ptr<const Executable>> kin)
    : program_(std::move(program)),
      device_(device),
      accelerator_(device.accelerator()),
      binder_(program_.signature),
      alignments_(required_alignments(program_)),
      workspace_(program_),
      draws_(kin.empty() ? std::make_shared<std::atomic<int64_t>>(0) : kin.front()->draws_) {
  require(device.can_run(program_.target), Status::Unimplemented,
          "engine {} cannot run code for {}; its own target is {}", device.name(),
          program_.target.name, device.target().name);
  for_each_step(program_.steps, [](const Step& each) {
    if (const auto* call = std::get_if<step::Call>(&each.kind))
      std::ignore = user_op_named(call->name);
  });
  kernels_.resize(program_.kernels.size());
  const auto load = [&](size_t kernel) {
    kernels_[kernel] = device.load(program_.kernels[kernel]);
  };
  if (accelerator_ == nullptr) {
    for (size_t kernel = 0; kernel < kernels_.size(); ++kernel) load(kernel);
  } else {
    parallel_for(kernels_.size(), load);  // A driver may have to compile them.
  }
  if (program_.target.gpu)
    placed_constants_ = copy_weights(device, program_.constants, "the constants");
  prepare(frozen);
  if (!kin.empty()) share_with(kin);
}

Executable::~Executable() {
  if (accelerator_ != nullptr) accelerator_->retire(*this);
}

std::span<std::byte> Executable::constant(int position) const {
  return writable((program_.target.gpu ? placed_constants_ : program_.constants)[position]);
}

std::span<std::byte> Executable::prepared(int position) const {
  return writable(prepared_[position]);
}

void Executable::prepare(std::span<const TensorRef> frozen) {
  require(frozen.size() == program_.frozen_inputs.size(), Status::InvalidArguments,
          "{} inputs are frozen, but {} tensors are given for them", program_.frozen_inputs.size(),
          frozen.size());
  for (const TensorRef& tensor : frozen) frozen_data_.push_back(tensor.data);
  if (!program_.preparation) return;
  Executable once(*std::exchange(program_.preparation, nullptr), device_);

  std::vector<int64_t> sizes;
  for (const TensorSpec& spec : once.program().signature.outputs) {
    sizes.push_back(spec.shape.front().constant_term());
  }
  prepared_ = allocate_weights(device_, sizes, "the prepared weights");
  static constexpr std::array<int64_t, 1> kDense{1};
  std::vector<TensorRef> outputs;
  for (size_t position = 0; position < sizes.size(); ++position) {
    outputs.push_back({writable(prepared_[position]).data(), DType::U8,
                       std::span(sizes).subspan(position, 1), kDense});
  }
  // The constants that only the preparation reads go as soon as it is done with each.
  const std::vector<size_t> last_reader = last_readers_of_constants(once.program_);
  const std::function<void(size_t)> drop_constants = [&](size_t step) {
    poll_interrupt();
    for (const auto& [kind, position] : once.program_.launches[step].buffers) {
      if (kind != BufferRef::Kind::Constant || last_reader[position] != step) continue;
      once.program_.constants[position] = nullptr;
    }
  };
  once.run(frozen, outputs, {}, {.after_launch = &drop_constants});
}

void Executable::share_with(std::span<const std::shared_ptr<const Executable>> kin) {
  Weights on_host;
  Weights on_device;
  for (const auto& other : kin) {
    std::ranges::copy(other->program_.constants, std::back_inserter(on_host));
    std::ranges::copy(other->placed_constants_, std::back_inserter(on_device));
    std::ranges::copy(other->prepared_, std::back_inserter(on_device));
  }
  share_equal(program_.constants, on_host, nullptr);
  share_equal_in_block(placed_constants_, on_device, device_);
  share_equal_in_block(prepared_, on_device, device_);
}

void Executable::check_frozen(std::span<const TensorRef> inputs) const {
  for (size_t number = 0; const int position : program_.frozen_inputs) {
    require(inputs[position].data == frozen_data_[number++] || inputs[position].empty(),
            Status::InvalidArguments,
            "input '{}' is frozen, so it must be the memory that the executable was made with",
            program_.signature.inputs[position].name);
  }
}

Weights Executable::held() const {
  Weights all = program_.constants;
  all.insert(all.end(), prepared_.begin(), prepared_.end());
  return all;
}

int64_t Executable::held_bytes() const {
  int64_t bytes = 0;
  for (const SharedBytes& buffer : held()) bytes += std::ssize(*buffer);
  return bytes;
}

SizeValues Executable::check(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
                             std::span<const NamedSize> named, const RunContext& context) const {
  check_count(program_.signature.outputs, outputs.size(), "output");
  SizeValues sizes = binder_.bind(inputs, outputs, named);
  check_memory(inputs, outputs, sizes, context);
  return sizes;
}

void Executable::check_memory(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
                              std::span<const int64_t> sizes, const RunContext& context) const {
  const Signature& signature = program_.signature;
  check_buffers(signature, inputs, outputs);
  if (context.workspace != nullptr) {
    check_workspace(signature, inputs, outputs, *context.workspace, workspace_size(sizes, context));
  }
  if (context.checks_places) check_places(signature, device_, inputs, outputs, context.workspace);
  check_frozen(inputs);
}

std::vector<Tensor> Executable::run_and_allocate(std::span<const TensorRef> inputs,
                                                 std::span<const NamedSize> named,
                                                 RunContext context) const {
  const SizeValues sizes = binder_.bind(inputs, {}, named);
  InlineArray<TensorRef> refs(program_.signature.outputs.size());
  std::vector<Tensor> outputs;
  outputs.reserve(refs.size());
  std::vector<std::optional<Tensor>> late(binder_.has_late_outputs() ? refs.size() : 0);
  for (size_t position = 0; position < refs.size(); ++position) {
    const TensorSpec& spec = program_.signature.outputs[position];
    if (binder_.is_late(position)) {
      outputs.push_back(late[position].emplace(empty_output(spec)));
    } else {
      outputs.push_back(spec.reuses ? Tensor(inputs[*spec.reuses])
                                    : allocate(spec, sizes, context));
    }
    refs[position] = outputs.back().ref();
  }
  check_memory(inputs, refs, sizes, context);
  context.late_outputs = late;
  launch(inputs, refs, sizes, context);
  for (size_t position = 0; position < late.size(); ++position) {
    if (late[position]) outputs[position] = *std::move(late[position]);
  }
  return outputs;
}

Tensor Executable::allocate(const TensorSpec& spec, std::span<const int64_t> sizes,
                            const RunContext& context) const {
  InlineArray<int64_t> shape(spec.shape.size());
  InlineArray<int64_t> strides(spec.shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = value_of(spec.shape[axis], sizes);
    strides[axis] = value_of(spec.strides[axis], sizes);
  }
  return naming_lack_of_memory(
      [&] { return Tensor(allocator_of(context), spec.dtype, shape, strides); },
      [&] { return fmt::format("tensor '{}'", spec.name); });
}

Tensor Executable::empty_output(const TensorSpec& spec) {
  const std::vector<int64_t> zeros(spec.shape.size());
  return Tensor(TensorRef{.dtype = spec.dtype, .shape = zeros, .strides = zeros});
}

int64_t Executable::workspace_size(std::span<const int64_t> sizes,
                                   const RunContext& context) const {
  int64_t bytes = 0;
  for_each_reachable_piece(program_.steps, program_.signature, sizes, [&](int piece) {
    bytes = std::max(bytes, Layout(*this, piece, sizes, *context.pool).bytes);
  });
  return bytes == 0 ? 0 : checked_add(bytes, kMemoryAlignment - 1);
}

void Executable::launch(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
                        std::span<const int64_t> sizes, const RunContext& context) const {
  const BoundRun run{inputs, outputs, sizes, context};
  if (accelerator_ == nullptr) {
    HostSequence sequence(allocator_of(context), context.times);
    return issue(run, sequence);
  }
  const std::unique_ptr<Queue> queue = accelerator_->make_private_queue();
  queue->submit(*this, run, {});
  queue->wait();
}

void Executable::issue(const BoundRun& run, Sequence& sequence) const {
  Interpreter(*this, run, sequence).run();
}

}  // namespace frit::impl
