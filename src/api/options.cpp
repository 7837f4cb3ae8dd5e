// The options of a compilation, but for its math modes.
#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "target/architecture.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_options_create(frit_options_t* options) {
  return guard([&] {
    frit_options_t& result = argument(options, "options");
    result = new frit_options;
  });
}

frit_status_t frit_options_set_target(frit_options_t options, const char* target) {
  return guard(
      [&] { argument(options, "options").target = find_target(text_argument(target, "target")); });
}

frit_status_t frit_options_get_target(frit_options_t options, const char** target) {
  return guard([&] {
    const std::optional<Target>& chosen = argument(options, "options").target;
    argument(target, "target") = chosen ? chosen->row->name().c_str() : "";
  });
}

frit_status_t frit_options_get_fusion(frit_options_t options, int* enabled) {
  return guard([&] { argument(enabled, "enabled") = argument(options, "options").fuse ? 1 : 0; });
}

frit_status_t frit_options_set_fusion(frit_options_t options, int enabled) {
  return guard([&] { argument(options, "options").fuse = enabled != 0; });
}

frit_status_t frit_options_freeze_input(frit_options_t options, const char* name,
                                        frit_tensor_t tensor) {
  return guard([&] {
    argument(options, "options")
        .frozen.insert_or_assign(std::string(text_argument(name, "name")),
                                 argument(tensor, "tensor").tensor);
  });
}

frit_status_t frit_options_tie(frit_options_t options, const char* output, const char* input) {
  return guard([&] {
    argument(options, "options")
        .ties.insert_or_assign(std::string(text_argument(output, "output")),
                               std::string(text_argument(input, "input")));
  });
}

frit_status_t frit_options_get_tie(frit_options_t options, int position, const char** output,
                                   const char** input) {
  return guard([&] {
    const auto& ties = argument(options, "options").ties;
    const char*& output_name = argument(output, "output");
    const char*& input_name = argument(input, "input");
    const bool exists = position >= 0 && position < std::ssize(ties);
    const auto tie = std::next(ties.begin(), exists ? position : 0);
    output_name = exists ? tie->first.c_str() : nullptr;
    input_name = exists ? tie->second.c_str() : nullptr;
  });
}

frit_status_t frit_options_fix_size(frit_options_t options, const char* name, int64_t value) {
  return guard([&] {
    argument(options, "options").choices.fixed[std::string(text_argument(name, "name"))] = value;
  });
}

frit_status_t frit_options_hint_size(frit_options_t options, const char* name, int64_t value) {
  return guard([&] {
    argument(options, "options").choices.hints[std::string(text_argument(name, "name"))] = value;
  });
}

frit_status_t frit_options_select_output(frit_options_t options, const char* name) {
  return guard([&] {
    argument(options, "options").choices.outputs.emplace_back(text_argument(name, "name"));
  });
}

frit_status_t frit_options_set_tuning(frit_options_t options, double seconds) {
  return guard([&] {
    constexpr double kDay = 86400;
    require(seconds >= 0 && seconds <= kDay, Status::InvalidArguments,
            "tuning can take from 0 to {} seconds, not {}", kDay, seconds);
    argument(options, "options").tuning_seconds = seconds;
  });
}

frit_status_t frit_options_set_size_classes(frit_options_t options, int enabled) {
  return guard([&] { argument(options, "options").has_size_classes = enabled != 0; });
}

frit_status_t frit_options_destroy(frit_options_t options) {
  delete options;
  return frit_success;
}
