// Engines. Include frit/frit.hpp.
#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

#include "frit/architecture.hpp"
#include "frit/handle.hpp"

namespace frit {

template <>
struct handle_traits<frit_engine_t> : detail::destroyed_by<frit_engine_destroy> {};

/// The caller's memory, such as a `std::pmr::memory_resource`. Many threads may use it at once.
/// Without room, `allocate` gives null or throws.
template <class T>
concept allocator = requires(T& memory, void* data, size_t bytes, size_t alignment) {
  { memory.allocate(bytes, alignment) } -> std::convertible_to<void*>;
  memory.deallocate(data, bytes, alignment);
};

namespace detail {

template <allocator Allocator>
[[nodiscard]] frit_allocator_t c_allocator(Allocator& memory) {
  const auto allocate = [](void* context, size_t bytes, size_t alignment) {
    void* data = nullptr;
    call_back([&] { data = static_cast<Allocator*>(context)->allocate(bytes, alignment); });
    return data;
  };
  const auto deallocate = [](void* context, void* data, size_t bytes, size_t alignment) {
    call_back([&] { static_cast<Allocator*>(context)->deallocate(data, bytes, alignment); });
  };
  return {untyped(memory), allocate, deallocate};
}

}  // namespace detail

/// A device that runs kernels and holds tensors.
class engine : public handle<frit_engine_t> {
 public:
  // NOLINTNEXTLINE(performance-enum-size): it has the C enum's size.
  enum class kind { any = frit_any_engine, cpu = frit_cpu, gpu = frit_gpu };

  using handle::handle;
  /// Empty.
  engine() = default;
  engine(kind family, size_t index)
      : handle(detail::create(frit_engine_create, static_cast<frit_engine_kind_t>(family), index)) {
  }
  /// Its tensors and workspaces come from `memory`, which must outlast it, its streams and them.
  template <allocator Allocator>
  engine(kind family, size_t index, Allocator& memory) {
    const frit_allocator_t functions = detail::c_allocator(memory);
    reset(detail::create(frit_engine_create_with_allocator, static_cast<frit_engine_kind_t>(family),
                         index, &functions));
  }
  /// `name` is "cpu", "cuda:N", "hip:N" or "sim:TARGET".
  explicit engine(const std::string& name)
      : handle(detail::create(frit_engine_create_by_name, detail::c_text(name))) {}

  static size_t get_count(kind family) {
    return frit_engine_get_count(static_cast<frit_engine_kind_t>(family));
  }
  /// Why the count of GPUs is 0. It is empty if there is a GPU.
  [[nodiscard]] static std::string why_no_gpu() {
    return detail::query_text(frit_engine_why_no_gpu);
  }
  /// That of a simulator is `cpu`.
  kind get_kind() const {
    return static_cast<kind>(detail::query<frit_engine_kind_t>(frit_engine_get_kind, get()));
  }

  /// The name that makes such an engine, such as "cpu".
  [[nodiscard]] std::string_view get_name() const {
    return detail::query<const char*>(frit_engine_get_name, get());
  }
  /// What the compiler generates code for, unless the options name another target.
  [[nodiscard]] architecture get_architecture() const {
    return architecture(detail::query<frit_architecture_t>(frit_engine_get_architecture, get()));
  }
  [[nodiscard]] device_capability get_capability() const {
    return get_architecture().supported_dtypes();
  }
};

[[nodiscard]] constexpr frit_engine_kind_t convert_to_c(engine::kind family) {
  return static_cast<frit_engine_kind_t>(family);
}

}  // namespace frit
