#include <algorithm>
#include <cctype>
#include <vector>

#include "fuzz/mutate.hpp"
#include "ops/table.hpp"

namespace frit::impl::testing {
namespace {

using Words = std::vector<std::string_view>;

/// The names and the numbers, as parts of `text`.
Words words_of(std::string_view text) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  Words words;
  for (const char* end = text.begin(); end != text.end();) {
    const char* start = std::find_if(end, text.end(), is_letter);
    end = std::find_if_not(start, text.end(), is_letter);
    if (start != end) words.emplace_back(start, end);
  }
  return words;
}

/// The words that follow `keyword`, or that start a line if that is empty.
Words declared_by(std::string_view keyword, std::string_view text) {
  Words names;
  const std::string lead = keyword.empty() ? "\n" : fmt::format("{} ", keyword);
  for (const std::string_view word : words_of(text)) {
    const bool is_keyword = word == "input" || word == "output" || word == "size";
    const std::string_view before = text.substr(0, word.data() - text.data());
    if (!is_keyword && before.ends_with(lead)) names.push_back(word);
  }
  return names;
}

std::string some_size(std::string_view text, Random& random) {
  const Words sizes = declared_by("size", text);
  if (sizes.empty() || !random.one_in(4)) return std::to_string(telling_integer(random));
  if (random.one_in(2)) return std::string(random.pick(sizes));
  return fmt::format("({} {} {})", random.pick(sizes), random.one_of({'+', '-', '*', '/', '%'}),
                     some_size(text, random));
}

std::string some_value(std::string_view attribute, std::string_view text, Random& random) {
  if (attribute == "dtype") return std::string(to_string(random.pick(all_dtypes())));
  const bool is_list = attribute.ends_with('s') != (attribute == "axis") || attribute == "shape";
  if (!is_list && !random.one_in(5)) return some_size(text, random);
  std::vector<std::string> items(random.below(4));
  for (std::string& item : items) item = some_size(text, random);
  return fmt::format("[{}]", join(items));
}

std::string with_another_op(std::string_view text, Random& random) {
  Words values = declared_by("", text);
  std::ranges::copy(declared_by("input", text), std::back_inserter(values));
  if (values.empty()) return mutate_bytes(text, random);

  const ops::OpEntry op = random.pick(ops::op_table());
  std::vector<std::string> arguments(random.between(op.arity.least, std::min(op.arity.most, 7)));
  for (std::string& argument : arguments) argument = random.pick(values);
  for (const std::string_view attribute : op.attributes) {
    if (random.one_in(3)) continue;
    arguments.push_back(fmt::format("{}={}", attribute, some_value(attribute, text, random)));
  }
  // The new output takes the place of the last one, so that graphs stay small.
  const std::string_view kept = random.one_in(4) ? text : text.substr(0, text.rfind("\noutput"));
  return fmt::format("{0}\nv{1} = {2}({3})\noutput v{1}", kept, random.below(100), op.name,
                     join(arguments));
}

}  // namespace

std::string mutate_text(std::string_view text, Random& random) {
  const Words words = words_of(text);
  if (words.empty() || random.one_in(3)) return with_another_op(text, random);
  const std::string_view word = random.pick(words);
  const auto replaced = [&](std::string_view by) {
    return std::string(text).replace(word.data() - text.data(), word.size(), by);
  };
  const auto is_named = [&](DType type) { return to_string(type) == word; };
  if (std::isdigit(word.front()) != 0) return replaced(some_size(text, random));
  if (std::ranges::any_of(all_dtypes(), is_named)) {
    return replaced(to_string(random.pick(all_dtypes())));
  }
  return replaced(random.pick(words));
}

}  // namespace frit::impl::testing
