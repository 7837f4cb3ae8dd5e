// Engines and streams. Include frit/frit.hpp.
#pragma once

#include <cstddef>
#include <string>

#include "frit/handle.hpp"

namespace frit {

template <>
struct handle_traits<frit_engine_t> : detail::destroyed_by<frit_engine_destroy> {};
template <>
struct handle_traits<frit_stream_t> : detail::destroyed_by<frit_stream_destroy> {};

/// A device that runs kernels and holds tensors.
class engine : public handle<frit_engine_t> {
 public:
  // NOLINTNEXTLINE(performance-enum-size): it has the C enum's size.
  enum class kind { any = frit_any_engine, cpu = frit_cpu, gpu = frit_gpu };

  using handle::handle;
  engine(kind family, size_t index)
      : handle(detail::create(frit_engine_create, static_cast<frit_engine_kind_t>(family), index)) {
  }
  /// `name` is "cpu".
  explicit engine(const std::string& name)
      : handle(detail::create(frit_engine_create_by_name, name.c_str())) {}

  [[nodiscard]] static size_t get_count(kind family) {
    return frit_engine_get_count(static_cast<frit_engine_kind_t>(family));
  }
  [[nodiscard]] kind get_kind() const {
    return static_cast<kind>(detail::query<frit_engine_kind_t>(frit_engine_get_kind, get()));
  }
};

/// A queue of work on one engine, in order.
class stream : public handle<frit_stream_t> {
 public:
  using handle::handle;
  explicit stream(const engine& owner)
      : handle(detail::create(frit_stream_create, owner.get(), frit_stream_default_flags)) {}

  /// A weak handle, which lasts as long as the stream.
  [[nodiscard]] engine get_engine() const {
    return engine(detail::query<frit_engine_t>(frit_stream_get_engine, get()), /*weak=*/true);
  }
  /// Blocks until all the work given to the stream has ended.
  stream& wait() {
    detail::check(frit_stream_wait(get()));
    return *this;
  }
};

}  // namespace frit
