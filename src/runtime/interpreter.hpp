// Takes the steps of one run. Devices differ only in their `Sequence`.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/accelerator.hpp"
#include "runtime/executable.hpp"
#include "runtime/run_layout.hpp"
#include "runtime/staging.hpp"

namespace frit::impl {

class Executable::Interpreter {
 public:
  Interpreter(const Executable& executable, const BoundRun& run, Sequence& sequence);

  void run();

  // One for each kind of step.
  void operator()(const step::Launches& launches);
  void operator()(const step::Check& check) const;
  void operator()(const step::Reserve& reserve);
  void operator()(const step::PlaceOutputs& place);
  void operator()(const step::Read& read);
  void operator()(const step::Assign& assign);
  void operator()(const step::Draw& draw);
  void operator()(const step::Append& append);
  void operator()(const step::Swap& swap);
  void operator()(const step::Call& call);
  void operator()(const step::Branch& branch);
  void operator()(const step::Loop& loop);

 private:
  using Bytes = std::span<std::byte>;

  void take(const Steps& steps);
  /// Calls `work` with a team, which is the one of the steps around it if they have any.
  template <class Work>
  void with_team(const Work& work);

  void launch(const LaunchRange& piece, const Layout& layout);
  // In these three, `share` is that of the (first) launch, among those of `layout`.
  void launch_alone(int number, const Share* share, const Layout& layout);
  void launch_cascade(const LaunchRange& cascade, const Share* share, const Layout& layout);
  void find_buffers(const Launch& launch, const Share* share, const Layout& layout,
                    std::span<void*> buffers) const;
  [[nodiscard]] KernelCall call_for(const Share& share, const Layout& layout) const;
  [[nodiscard]] void* address_of(const BufferRef& buffer, const Layout& layout) const;
  /// All that a kernel may touch of the buffer.
  [[nodiscard]] Bytes extent_of(const BufferRef& buffer, const Layout& layout) const;
  /// New memory for at least `bytes` in place of `old`, which stays valid until the run ends.
  [[nodiscard]] Bytes grown(Bytes old, int64_t bytes, const char* purpose);

  void set_size(int slot, int64_t value, const std::string& op);
  [[nodiscard]] bool goes_on(const step::Loop& loop, int64_t iteration, int64_t count);

  const Executable& executable_;
  const Program& program_;
  const BoundRun& run_;
  Sequence& sequence_;
  Staging staging_;
  SizeValues sizes_;
  Bytes workspace_;
  std::vector<Bytes> variables_;
  Team* team_ = nullptr;
};

}  // namespace frit::impl
