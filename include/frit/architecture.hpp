// The architecture database. Include frit/frit.hpp; docs/devices.md is the manual.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frit/device_capability.hpp"
#include "frit/gpu_capability.hpp"
#include "frit/handle.hpp"

namespace frit {

template <>
struct handle_traits<frit_architecture_t> : detail::destroyed_by<frit_architecture_destroy> {};
template <>
struct handle_traits<frit_architecture_database_t>
    : detail::destroyed_by<frit_architecture_database_destroy> {};

/// A CPU or a GPU, and what it can do. It need not be in this machine. Its text lasts as long as
/// it.
class architecture : public handle<frit_architecture_t> {
 public:
  using handle::handle;
  /// `name` is "host" or a target of the database in use, such as "sm_90" or "gfx90a:xnack+".
  explicit architecture(const std::string& name)
      : handle(detail::create(frit_architecture_create, detail::c_text(name))) {}

  [[nodiscard]] std::string_view name() const { return info().name; }
  [[nodiscard]] std::string_view processor() const { return info().processor; }
  [[nodiscard]] std::string_view family() const { return info().family; }
  [[nodiscard]] std::string_view instruction_set() const { return info().instruction_set; }
  [[nodiscard]] std::string_view llvm_features() const { return info().llvm_features; }
  [[nodiscard]] bool sramecc() const { return info().sramecc != 0; }
  [[nodiscard]] bool xnack() const { return info().xnack != 0; }

  /// All that this instruction set can have, whether present or absent.
  [[nodiscard]] std::span<const frit_capability_t> capabilities() const {
    return {info().capabilities, static_cast<size_t>(info().capability_count)};
  }
  [[nodiscard]] bool has(const std::string& capability) const {
    return ask(frit_architecture_has, detail::c_text(capability));
  }
  [[nodiscard]] bool has(gpu_capability capability) const {
    return has(std::string(to_string(capability)));
  }
  /// 1 for a flag. A capability that is absent is an `error`.
  [[nodiscard]] int64_t value_of(const std::string& capability) const {
    return detail::query<int64_t>(frit_architecture_get_value, get(), detail::c_text(capability));
  }
  [[nodiscard]] int64_t value_of(gpu_capability capability) const {
    return value_of(std::string(to_string(capability)));
  }

  [[nodiscard]] type_support support_for(dtype type) const {
    return static_cast<type_support>(detail::query<frit_type_support_t>(
        frit_architecture_get_type_support, get(), convert_to_c(type)));
  }
  [[nodiscard]] device_capability supported_dtypes() const {
    return device_capability(
        detail::query<frit_device_capability_t>(frit_architecture_get_supported_dtypes, get())
            .bits);
  }

  /// Whether its matrix instructions take a scale of type `scale` for every `block` elements.
  [[nodiscard]] bool supports_block_scale(dtype scale, int64_t block) const {
    return ask(frit_architecture_supports_block_scale, convert_to_c(scale), block);
  }
  /// Whether an AMD instruction can hold this operand with no literal after it.
  [[nodiscard]] bool is_inline_constant(std::signed_integral auto number) const {
    return ask(frit_architecture_is_inline_integer, number);
  }
  [[nodiscard]] bool is_inline_constant(std::floating_point auto number) const {
    return ask(frit_architecture_is_inline_float, number);
  }

  /// Whether both have the same name and state the same facts, or both are empty.
  bool operator==(const architecture& other) const {
    if (!*this || !other) return !*this && !other;
    return ask(frit_architecture_is_equal, other.get());
  }

 private:
  [[nodiscard]] frit_architecture_info_t info() const {
    return detail::query<frit_architecture_info_t>(frit_architecture_get_info, get());
  }
  template <class Function, class... Arguments>
  [[nodiscard]] bool ask(Function function, Arguments... arguments) const {
    return detail::query<int>(function, get(), arguments...) != 0;
  }
};

/// Architectures with distinct names, in an order.
class architecture_database : public handle<frit_architecture_database_t> {
 public:
  using handle::handle;

  /// The one that the compiler goes by: the file that FRIT_ARCHITECTURE_FILE names, or Frit's own.
  [[nodiscard]] static architecture_database in_use() {
    return architecture_database(detail::create(frit_architecture_database_in_use));
  }
  [[nodiscard]] static architecture_database of(list<architecture> architectures) {
    std::vector<frit_architecture_t> rows;
    for (const architecture& row : architectures) rows.push_back(row.get());
    return architecture_database(
        detail::create(frit_architecture_database_create, architectures.count(), rows.data()));
  }
  /// `path` ends in .yaml, .yml, .json or .msgpack, which selects the encoding.
  [[nodiscard]] static architecture_database load(const std::string& path) {
    return architecture_database(
        detail::create(frit_architecture_database_load, detail::c_text(path)));
  }
  void save(const std::string& path) const {
    detail::check(frit_architecture_database_save(get(), detail::c_text(path)));
  }

  [[nodiscard]] std::vector<architecture> targets() const {
    std::vector<architecture> rows(detail::query<int>(frit_architecture_database_get_count, get()));
    for (int index = 0; architecture& row : rows) {
      row.reset(detail::query<frit_architecture_t>(frit_architecture_database_get, get(), index++));
    }
    return rows;
  }
  [[nodiscard]] architecture find(const std::string& name) const {
    return architecture(detail::query<frit_architecture_t>(frit_architecture_database_find, get(),
                                                           detail::c_text(name)));
  }

  [[nodiscard]] architecture_database with(const std::string& capability) const {
    return select(detail::c_text(capability), nullptr);
  }
  [[nodiscard]] architecture_database with(gpu_capability capability) const {
    return with(std::string(to_string(capability)));
  }
  /// `family` is such as "CDNA", or one generation of it, such as "CDNA 3".
  [[nodiscard]] architecture_database in_family(const std::string& family) const {
    return select(nullptr, detail::c_text(family));
  }

 private:
  [[nodiscard]] architecture_database select(const char* capability, const char* family) const {
    return architecture_database(
        detail::create(frit_architecture_database_select, get(), capability, family));
  }
};

/// From now on the host has no instruction that the CPU `target`, such as "avx2", lacks; "host"
/// lifts the cap. It overrides FRIT_MAX_CPU_ISA. Executables that exist keep their code.
inline void set_max_cpu_isa(const std::string& target) {
  detail::check(frit_set_max_cpu_isa(detail::c_text(target)));
}

}  // namespace frit
