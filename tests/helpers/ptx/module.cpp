#include "helpers/ptx/module.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>
#include <stdexcept>

#include "support/format.hpp"

namespace frit::impl::testing::ptx {
namespace {

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\n");
  return first == std::string::npos
             ? ""
             : text.substr(first, text.find_last_not_of(" \t\n") + 1 - first);
}

std::vector<std::string> pieces_of(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(trimmed(piece));
  return pieces;
}

uint64_t first_value(const std::string& name) {
  if (name.starts_with("0f") || name.starts_with("0d"))
    return std::stoull(name.substr(2), nullptr, 16);
  if (name[0] == '-' || std::isdigit(name[0]) != 0) return std::stoull(name, nullptr, 0);
  return name == "shared_memory" ? 0 : ~uint64_t{0};
}

}  // namespace

bool Statement::has(std::string_view word) const {
  return std::ranges::find(words, word) != words.end();
}

void Statement::reject(std::string_view why) const {
  throw std::runtime_error(fmt::format("PTX '{}': {}", text, why));
}

Module::Module(std::string_view text) {
  bool is_in_body = false;
  std::string pending;
  for (std::string line : pieces_of(std::string(text), '\n')) {
    line = trimmed(line.substr(0, line.find("//")));
    if (!is_in_body) {
      if (line.starts_with(".param")) ++parameter_count;
      if (line.starts_with(".reqntid")) threads = std::stoi(line.substr(line.find(' ')));
      is_in_body = line == "{";
    } else if (line.ends_with(':')) {
      const int label = slot_for(line.substr(0, line.size() - 1));
      initial[label] = statements.size();
    } else {
      pending += line + ' ';
      for (size_t end = pending.find(';'); end != std::string::npos; end = pending.find(';')) {
        add_statement(pending.substr(0, end));
        pending.erase(0, end + 1);
      }
    }
  }
}

int Module::slot_for(const std::string& name) {
  const auto [entry, is_new] = slot_of.emplace(name, initial.size());
  if (is_new) initial.push_back(first_value(name));
  return entry->second;
}

void Module::add_statement(std::string text) {
  text.erase(0, text.find_first_not_of("{} \t"));  // The braces of a scope.
  if (text.starts_with(".reg") || text.starts_with(".pragma")) return;
  Statement statement{.text = text};
  std::istringstream stream(text);
  std::string name;
  stream >> name;
  if (name[0] == '@') {
    statement.is_guard_negated = name[1] == '!';
    statement.guard = slot_for(name.substr(name.find('%')));
    stream >> name;
  }
  statement.words = pieces_of(name, '.');

  std::string rest;
  std::getline(stream, rest);
  bool is_in_list = false;
  for (std::string piece : pieces_of(trimmed(rest), ',')) {
    if (!is_in_list) statement.operands.emplace_back();
    is_in_list = (is_in_list || piece.starts_with('{')) && !piece.ends_with('}');
    std::erase_if(
        piece, [](char c) { return std::string_view("{}[] ").find(c) != std::string_view::npos; });
    const size_t plus = piece.find('+');
    if (plus != std::string::npos)
      statement.operands.back().offset = std::stoll(piece.substr(plus + 1));
    statement.operands.back().slots.push_back(slot_for(piece.substr(0, plus)));
  }
  statements.push_back(std::move(statement));
}

}  // namespace frit::impl::testing::ptx
