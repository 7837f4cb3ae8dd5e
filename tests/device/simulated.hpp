// Hand-built kernels on the simulator.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/codegen.hpp"
#include "device/sim/sim_device.hpp"
#include "helpers/errors.hpp"
#include "kernel/lane_operators.hpp"
#include "threads/process_pool.hpp"

namespace frit::impl::testing {

using ThreadCode = std::function<void(lane::Builder&)>;

struct SimulatedLaunch {
  std::string_view target = "sm_90";
  int64_t blocks = 1;
  int threads = 64;
  int64_t shared_bytes = 4096;
  int workers = 1;
  std::vector<bool> is_read_only;
  std::vector<int64_t> sizes;

  // NOLINTBEGIN(modernize-use-nodiscard): most kernels have no fault to give.
  /// The buffers are `arrays`.
  template <class... Arrays>
  Fault run(const ThreadCode& code, Arrays&... arrays) const {
    const std::vector<std::span<std::byte>> extents{std::as_writable_bytes(std::span(arrays))...};
    return run_at(code, {arrays.data()...}, extents);
  }

  template <class... Arrays>
  [[nodiscard]] std::string report(const ThreadCode& code, Arrays&... arrays) const {
    return error_message([&] { run(code, arrays...); });
  }

  Fault run_at(const ThreadCode& code, const std::vector<void*>& buffers,
               const std::vector<std::span<std::byte>>& extents) const {
    lane::Builder builder;
    code(builder);
    lane::Function function = std::move(builder).finish();
    function.gpu = {threads, shared_bytes, is_read_only};
    verify(function);
    Device& device = sim_device(find_target(target));
    const auto kernel = device.load(generate_code(function, device.target()));
    Fault fault;
    make_process_pool(workers)->with_team([&](Team& team) {
      fault = kernel->launch({.buffers = buffers,
                              .tasks = blocks,
                              .workers = workers,
                              .team = &team,
                              .arguments = sizes,
                              .threads = threads,
                              .shared_bytes = shared_bytes,
                              .extents = extents});
    });
    return fault;
  }
  // NOLINTEND(modernize-use-nodiscard)
};

inline lane::Value load(lane::Value base, lane::Value offset, int lanes = 1) {
  return base.builder->load({base, offset}, lanes, lane::Memory::Changing);
}

inline void store(lane::Value base, lane::Value offset, lane::Value value) {
  base.builder->store({base, offset}, value);
}

inline void only_if(lane::Value condition, const std::function<void()>& body) {
  condition.builder->only_if(condition, body);
}

inline void repeat(lane::Value count, const std::function<void(lane::Value)>& body) {
  count.builder->repeat({like(count, 0), count}, body);
}

}  // namespace frit::impl::testing
