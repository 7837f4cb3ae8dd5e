// All the work of one call of a compiled graph. frit/_native.pyi documents it.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exchange.hpp"

namespace frit::python {

/// The tensors of the framework that makes the calls.
struct Framework {
  TensorReader reader;
  nanobind::dict dtypes;  ///< The framework's own object for each of our types.
  /// Takes a shape, strides and a type, and gives a function that makes such tensors.
  nanobind::callable allocator_for;
  /// Gives the `Stream` that a call is queued on, with no wait for its end. It may be None.
  nanobind::object current_stream;
  bool uses_openmp = false;  ///< Its own ops run on those threads, and so do calls on the CPU.
};

class Launcher {
 public:
  /// With `stages`, the engine works on copies of what is in the host's memory.
  Launcher(const graph& source, engine device, compile_options options, Framework framework,
           bool stages);
  /// For an engine that works in the host's memory.
  Launcher(executable compiled, engine device, Framework framework);

  [[nodiscard]] int kernel_count() const { return executable_.kernel_count(); }
  [[nodiscard]] int64_t held_bytes() const { return executable_.held_bytes(); }
  [[nodiscard]] nanobind::list run(const nanobind::args& arguments) const;
  [[nodiscard]] nanobind::object try_run(nanobind::handle inputs) const;

 private:
  struct Plan {
    std::vector<int64_t> key;                    ///< That of the calls which it serves.
    std::vector<nanobind::callable> allocators;  ///< One for each new output.
    /// Whether the outputs' layouts are only known after the run. It then has no allocators.
    bool is_late = false;
  };

  struct FrozenCopy {
    const void* original;
    tensor copy;
  };

  /// The arguments of one run.
  struct Call {
    std::vector<frit_buffer_t> buffers;  ///< The inputs, then the outputs.
    std::vector<Room> rooms;             ///< One for each buffer.
    std::vector<frit_size_t> sizes;
    std::vector<int64_t> key;  ///< Numbers that determine the layouts of the outputs.
    /// For a late plan, the run allocates the outputs and leaves them here.
    std::optional<std::vector<tensor>> late_outputs;
    tensor workspace;  ///< Empty, unless it is the framework's memory.
  };

  [[nodiscard]] executable compile(const graph& source, compile_options options);
  [[nodiscard]] nanobind::object type_of(const frit_parameter_t& parameter) const;
  [[nodiscard]] Call read_arguments(const nanobind::args& arguments) const;
  [[nodiscard]] Call empty_call() const;
  /// Gives the outputs that are not updates.
  [[nodiscard]] nanobind::list add_outputs(Call& call, const Plan& plan) const;
  [[nodiscard]] std::shared_ptr<const Plan> plan_for(const Call& call) const;
  [[nodiscard]] nanobind::callable allocator_for(const frit_parameter_t& output,
                                                 std::span<const int64_t> shape,
                                                 std::span<const int64_t> strides) const;
  /// Gives copies of the outputs that the run allocates, in the framework's own memory.
  [[nodiscard]] nanobind::list run_late(Call& call) const;
  [[nodiscard]] tensor wrap(const frit_buffer_t& buffer, bool is_on_host) const;
  /// Takes the workspace from the framework, which may have it back as soon as the run is on its
  /// stream. Gives the owner of the memory.
  [[nodiscard]] nanobind::object add_workspace(Call& call, const stream& queue) const;
  void launch(Call& call) const;
  void stage_and_submit(Call& call, const stream& queue) const;
  void submit(Call& call, const stream& queue) const;
  void submit_tensors(Call& call, const stream& queue) const;

  Framework framework_;
  engine engine_;
  bool stages_;
  stream stream_;
  /// Held from a staged run on `stream_` to its end, so that each caller gets its own failure.
  mutable std::mutex stream_mutex_;
  std::map<std::string, FrozenCopy, std::less<>> frozen_copies_;
  executable executable_;
  std::span<const frit_symbol_t> symbols_;
  std::span<const frit_parameter_t> inputs_;
  std::span<const frit_parameter_t> outputs_;
  std::vector<nanobind::object> input_types_;
  mutable std::shared_ptr<const Plan> last_plan_;  ///< The GIL guards it.
};

}  // namespace frit::python
