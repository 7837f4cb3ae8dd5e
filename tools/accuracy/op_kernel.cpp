#include "accuracy/op_kernel.hpp"

#include "codegen/codegen.hpp"
#include "kernel/lane_operators.hpp"
#include "math/scalar_ops.hpp"

namespace frit::impl::accuracy {

lane::Function build_function(const OpCall& call, const Target& target, int lanes) {
  const math::Features features = math::features_of(target);
  lane::Builder builder;
  const auto compute_task = [&](lane::Value task, const lane::Values&) {
    const auto address = [&](size_t position, DType type) {
      return lane::Address{builder.buffer(static_cast<int>(position), type), task * lanes};
    };
    lane::Values operands;
    for (const auto& [type, constant] : call.operands) {
      operands.push_back(
          constant ? builder.constant(*constant)
                   : builder.load(address(operands.size(), type), lanes, lane::Memory::Stable));
    }
    builder.store(address(operands.size(), call.result),
                  math::apply(call.op, operands, call.result, features));
    return lane::Values{};
  };
  builder.loop({builder.first_task(), builder.end_task()}, {}, compute_task);
  lane::Function function = std::move(builder).finish();
  lane::verify(function);
  return function;
}

OpKernel::OpKernel(const OpCall& call, const Target& target, int lanes)
    : code_(generate_code(build_function(call, target, lanes), target)), lanes_(lanes) {}

void OpKernel::run(std::span<void* const> buffers, int64_t count) const {
  code_.entry()(buffers.data(), nullptr, 0, count / lanes_, nullptr, nullptr);
}

int full_lanes(const Target& target) {
  return target.vector_bytes / static_cast<int>(sizeof(float));
}

}  // namespace frit::impl::accuracy
