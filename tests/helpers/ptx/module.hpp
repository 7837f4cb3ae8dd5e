// The PTX that LLVM writes for one kernel, parsed. What it does not know is an exception.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace frit::impl::testing::ptx {

/// Each register, constant, parameter and label has a slot, whose value is its bits.
using Slots = std::vector<uint64_t>;

struct Operand {
  std::vector<int> slots;  ///< Several for a list in braces.
  int64_t offset = 0;      ///< Of an address.
};

struct Statement {
  std::string text;
  int guard = -1;  ///< The slot of its predicate, if it has one.
  bool is_guard_negated = false;
  std::vector<std::string> words;  ///< "ld.shared.b32" has three.
  std::vector<Operand> operands;

  [[nodiscard]] bool has(std::string_view word) const;
  [[noreturn]] void reject(std::string_view why) const;
};

struct Module {
  explicit Module(std::string_view text);

  std::vector<Statement> statements;
  std::map<std::string, int> slot_of;
  Slots initial;  ///< A register starts as all ones, which floats take for NaN.
  int parameter_count = 0;
  int threads = 0;

 private:
  void add_statement(std::string text);
  [[nodiscard]] int slot_for(const std::string& name);
};

}  // namespace frit::impl::testing::ptx
