#include "lower/simt/kernel_name.hpp"

#include <algorithm>
#include <vector>

#include "support/format.hpp"
#include "support/hash.hpp"

namespace frit::impl::simt {
namespace {

/// Empty for an instruction that most kernels have.
std::string_view notable_word(const tile::Instruction& value) {
  if (value.is<inst::Reduce>() || value.is<inst::Scan>()) return to_string(value.reduction());
  if (value.is<inst::Load>() && !value.is_direct_load()) return "gather";
  if (value.is<inst::Store>() && value.operands.size() > 1) return "scatter";
  const std::optional<Op> op = value.op();
  return op && info(*op).form == Form::Expanded ? to_string(*op) : "";
}

}  // namespace

std::string kernel_name(const tile::Kernel& kernel, std::string_view plan,
                        const lane::Function& function) {
  constexpr size_t kMostWords = 4;
  plan.remove_prefix(plan.find_first_not_of(' '));
  std::vector<std::string_view> words{plan.substr(0, plan.find(':'))};
  for (const tile::Instruction& value : kernel.values) {
    const std::string_view word = notable_word(value);
    if (word.empty() || words.size() == kMostWords || std::ranges::count(words, word) > 0) continue;
    words.push_back(word);
  }
  if (const auto store = kernel.find<inst::Store>())
    words.push_back(to_string(kernel[*store].type));
  uint64_t hash = 0;
  for (const lane::Instruction& value : function.values) {
    hash = hash_combine(hash_combine(hash, static_cast<uint64_t>(value.op)), value.immediate);
  }
  std::string name = "frit";
  for (const std::string_view word : words) name += fmt::format("_{}", word);
  return fmt::format("{}_{:04x}", name, hash & 0xffff);
}

}  // namespace frit::impl::simt
