#include "support/json.hpp"

#include <nlohmann/json.hpp>

#include "support/format.hpp"

namespace frit::impl::json {
namespace {

std::string enclosed(char open, const std::vector<std::string>& items, char close) {
  if (items.empty()) return {open, close};
  std::string result{open};
  for (const char letter : "\n" + join(items, ",\n")) {
    result += letter;
    if (letter == '\n') result += "  ";
  }
  return result + '\n' + close;
}

}  // namespace

std::string text(std::string_view value) {
  return nlohmann::json(value).dump(-1, ' ', /*ensure_ascii=*/false,
                                    nlohmann::json::error_handler_t::replace);
}

std::string number(double value) {
  return nlohmann::json(value).dump();
}

std::string array(const std::vector<std::string>& items) {
  return enclosed('[', items, ']');
}

std::string object(const Members& members) {
  std::vector<std::string> items;
  for (const auto& [key, value] : members) items.push_back(text(key) + ": " + value);
  return enclosed('{', items, '}');
}

}  // namespace frit::impl::json
