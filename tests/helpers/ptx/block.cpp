#include "helpers/ptx/block.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "helpers/ptx/arithmetic.hpp"

namespace frit::impl::testing::ptx {
namespace {

constexpr size_t kEnded = std::numeric_limits<size_t>::max();
constexpr size_t kWarpThreads = 32;

using Step = std::function<void(Thread&)>;

uint64_t value_of_operand(const Thread& thread, const Statement& statement, size_t operand) {
  return operand < statement.operands.size() ? thread.slots[statement.operands[operand].slots[0]]
                                             : 0;
}

Step access_step(const Statement& statement) {
  const bool is_load = statement.words[0] == "ld";
  const std::vector<int>& values = statement.operands[is_load ? 0 : 1].slots;
  const Operand& address = statement.operands[is_load ? 1 : 0];
  const DType type = type_named(statement.words.back()).value();
  if (statement.has("param")) {
    return [&, type](Thread& thread) {
      thread.slots[values[0]] =
          extended(type, thread.slots[address.slots[0]] >> (8 * address.offset));
    };
  }
  if (!statement.has("shared") && !statement.has("global"))
    statement.reject("its space is unknown");
  return [&, is_load, type, is_shared = statement.has("shared")](Thread& thread) {
    const auto size = static_cast<size_t>(byte_size(type));
    std::byte* place = reach(statement, thread, address, size * values.size(), is_shared);
    for (const int value : values) {
      uint64_t& bits = thread.slots[value];
      is_load ? std::memcpy(&bits, place, size) : std::memcpy(place, &bits, size);
      if (is_load) bits = extended(type, bits);
      place += size;
    }
  };
}

Step atomic_step(const Statement& statement) {
  const Formula combine = formula_of(statement.words.end()[-2], statement);
  const auto size = static_cast<size_t>(byte_size(type_named(statement.words.back()).value()));
  return [&statement, combine, size](Thread& thread) {
    std::byte* place =
        reach(statement, thread, statement.operands[1], size, statement.has("shared"));
    uint64_t old = 0;
    std::memcpy(&old, place, size);
    const uint64_t combined = combine(old, value_of_operand(thread, statement, 2),
                                      value_of_operand(thread, statement, 3), 0);
    std::memcpy(place, &combined, size);
    thread.slots[statement.operands[0].slots[0]] = old;
  };
}

Step copy_step(const Statement& statement) {
  if (statement.has("commit_group")) return [](Thread& thread) { thread.copies.emplace_back(); };
  if (statement.has("wait_group")) {
    return [&](Thread& thread) {
      for (; thread.copies.size() > value_of_operand(thread, statement, 0) + 1;
           thread.copies.pop_front()) {
        for (const Thread::Copy& copy : thread.copies.front())
          std::ranges::copy(copy.bytes, copy.to);
      }
    };
  }
  return [&](Thread& thread) {
    const size_t size = value_of_operand(thread, statement, 2);
    const auto read =
        static_cast<uint32_t>(value_of_operand(thread, statement, statement.operands.size() - 1));
    Thread::Copy copy{reach(statement, thread, statement.operands[0], size, /*is_shared=*/true),
                      std::vector<std::byte>(size)};
    if (read > 0)
      std::copy_n(reach(statement, thread, statement.operands[1], size, /*is_shared=*/false), read,
                  copy.bytes.begin());
    thread.copies.back().push_back(std::move(copy));
  };
}

/// A `mov` between a register and a list of its parts.
Step packing_step(const Statement& statement) {
  const bool packs = statement.operands[1].slots.size() > 1;
  const std::vector<int>& parts = statement.operands[packs ? 1 : 0].slots;
  const int whole = statement.operands[packs ? 0 : 1].slots[0];
  const size_t width = 8 * byte_size(type_named(statement.words.back()).value()) / parts.size();
  return [&parts, packs, whole, width](Thread& thread) {
    uint64_t bits = packs ? 0 : thread.slots[whole];
    for (size_t shift = 0; const int part : parts) {
      if (packs) bits |= (thread.slots[part] & ((uint64_t{1} << width) - 1)) << shift;
      if (!packs) thread.slots[part] = bits >> shift;
      shift += width;
    }
    if (packs) thread.slots[whole] = bits;
  };
}

Step computing_step(const Statement& statement) {
  if (std::ranges::any_of(statement.operands,
                          [](const Operand& each) { return each.slots.size() > 1; })) {
    return packing_step(statement);
  }
  std::array<int, 5> slots{};
  std::ranges::transform(statement.operands, slots.begin(),
                         [](const Operand& each) { return each.slots[0]; });
  return [slots, formula = formula_of(statement.words[0], statement),
          offset = statement.operands.at(1).offset](Thread& thread) {
    uint64_t* values = thread.slots.data();
    values[slots[0]] =
        formula(values[slots[1]] + offset, values[slots[2]], values[slots[3]], values[slots[4]]);
  };
}

/// Up to the first statement that needs other threads.
void run_alone(const Module& module, std::span<const Action> actions, Thread& thread) {
  while (thread.next != kEnded && actions[thread.next].alone) {
    const Statement& statement = module.statements[thread.next];
    const Action& action = actions[thread.next++];
    if (statement.guard < 0 ||
        ((thread.slots[statement.guard] & 1) == 0) == statement.is_guard_negated) {
      action.alone(thread);
    }
  }
}

/// Up to a barrier, or the end.
void run_warp(const Module& module, std::span<const Action> actions, std::span<Thread> warp) {
  while (true) {
    for (Thread& thread : warp) run_alone(module, actions, thread);
    const size_t first = std::ranges::min_element(warp, {}, &Thread::next)->next;
    if (first == kEnded) return;
    if (std::ranges::count(warp, first, &Thread::next) != std::ssize(warp)) {
      module.statements[first].reject("only a part of a warp reaches it");
    }
    if (!actions[first].as_warp) return;
    actions[first].as_warp(warp);
    for (Thread& thread : warp) ++thread.next;
  }
}

}  // namespace

std::byte* reach(const Statement& statement, const Thread& thread, const Operand& address,
                 size_t bytes, bool is_shared) {
  const uint64_t number = thread.slots[address.slots[0]] + address.offset;
  if (number % bytes != 0) statement.reject("its address is misaligned");
  if (!is_shared) return std::bit_cast<std::byte*>(number);
  const size_t offset = static_cast<uint32_t>(number);
  if (offset + bytes > thread.shared.size()) statement.reject("it is outside shared memory");
  return &thread.shared[offset];
}

Action action_of(const Statement& statement) {
  const std::string& name = statement.words[0];
  if (name == "bar" || name == "barrier") return {};
  if (name == "shfl" || name == "ldmatrix" || name == "mma") return warp_action_of(statement);
  if (name == "ret") return {[](Thread& thread) { thread.next = kEnded; }};
  if (name == "bra")
    return {[&](Thread& thread) { thread.next = value_of_operand(thread, statement, 0); }};
  if (name == "ld" || name == "st") return {access_step(statement)};
  if (name == "atom") return {atomic_step(statement)};
  return {name == "cp" ? copy_step(statement) : computing_step(statement)};
}

void run_block(const Module& module, std::span<const Action> actions, std::span<Thread> threads) {
  while (true) {
    for (size_t first = 0; first < threads.size(); first += kWarpThreads) {
      run_warp(module, actions, threads.subspan(first, kWarpThreads));
    }
    const size_t barrier = std::ranges::min_element(threads, {}, &Thread::next)->next;
    if (barrier == kEnded) return;
    for (Thread& thread : threads) {
      if (thread.next++ != barrier)
        module.statements[barrier].reject("only a part of a block reaches it");
    }
  }
}

}  // namespace frit::impl::testing::ptx
