#include "device/gpu/replays.hpp"

#include <bit>
#include <cstring>
#include <utility>

#include "support/error.hpp"

namespace frit::impl::gpu {
namespace {

// For each executable.
constexpr size_t kMostReplays = 32;
constexpr size_t kMostRunsSeenOnce = 256;

std::vector<int64_t> arguments_of(const BoundRun& run, const Work& work) {
  std::vector<int64_t> numbers(run.sizes.begin(), run.sizes.end());
  numbers.push_back(std::bit_cast<int64_t>(work.stream));
  const auto add = [&](const TensorRef& tensor) {
    numbers.push_back(std::bit_cast<int64_t>(tensor.data));
    numbers.insert(numbers.end(), tensor.shape.begin(), tensor.shape.end());
    numbers.insert(numbers.end(), tensor.strides.begin(), tensor.strides.end());
  };
  auto spec = work.executable->program().signature.inputs.begin();
  for (const TensorRef& input : run.inputs) {
    if (!(spec++)->is_scalar) {
      add(input);
      continue;
    }
    std::memcpy(&numbers.emplace_back(), input.data, byte_size(input.dtype));
  }
  for (const TensorRef& output : run.outputs) add(output);
  if (run.context.workspace != nullptr) add(*run.context.workspace);
  return numbers;
}

}  // namespace

bool Replays::try_replay(const BoundRun& run, const std::shared_ptr<Work>& work,
                         const Issue& issue) {
  Replay* replay = replay_for(arguments_of(run, *work), *work, issue);
  if (replay == nullptr || !claim(*replay, work)) return false;
  work->replayed = replay->captured;
  context_.driver->perform(calls().launch_instance, replay->instance.get(), work->stream);
  return true;
}

Replays::Replay* Replays::replay_for(Key key, const Work& work, const Issue& issue) {
  std::unique_lock lock(mutex_);
  History& history = histories_[work.executable];
  if (const auto known = history.replays.find(key); known != history.replays.end()) {
    return &known->second;
  }
  if (history.cannot_be_captured || history.replays.size() >= kMostReplays) return nullptr;
  if (history.seen_once.erase(key) == 0) {
    if (history.seen_once.size() >= kMostRunsSeenOnce) history.seen_once.clear();
    history.seen_once.insert(std::move(key));
    return nullptr;
  }
  lock.unlock();

  const auto captured = std::make_shared<Work>(work.timeline);
  captured->executable = work.executable;
  captured->is_captured = true;
  captured->replays_on = work.stream;
  try {
    Replay replay = capture(captured, issue);
    const std::scoped_lock again(mutex_);
    const auto [entry, is_new] = history.replays.try_emplace(std::move(key), std::move(replay));
    captured->is_over = !is_new;
    return &entry->second;
  } catch (const Error&) {
    // The host decides on its data, say. If the run itself is at fault, it fails again.
    captured->is_over = true;
    lock.lock();
    history.cannot_be_captured = true;
    return nullptr;
  } catch (...) {
    captured->is_over = true;
    throw;
  }
}

Replays::Replay Replays::capture(const std::shared_ptr<Work>& captured, const Issue& issue) {
  const Driver& driver = *context_.driver;
  const GraphCalls& graphs = calls();
  const Scope scope(context_);
  // The default stream cannot capture, and other threads may be using the run's own.
  const Owned stream = new_stream(context_, kStreamNonBlocking);
  captured->stream = stream.get();
  driver.perform(graphs.begin_capture, stream.get(), kCaptureModeRelaxed);
  std::exception_ptr failure;
  try {
    issue(captured);
  } catch (...) {
    failure = std::current_exception();
  }
  Handle graph = nullptr;
  driver.perform(graphs.end_capture, stream.get(), &graph);
  const Owned owner(graph, Destroy{&context_, &graphs.destroy_graph});
  if (failure) std::rethrow_exception(failure);

  Handle instance = nullptr;
  driver.perform(graphs.instantiate, &instance, graph, 0);
  return {.instance = {instance, Destroy{&context_, &graphs.destroy_instance}},
          .captured = captured};
}

bool Replays::claim(Replay& replay, const std::shared_ptr<Work>& work) {
  if (replay.captured->probes.empty()) return true;
  work->timeline.poll();
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<const Work> last = replay.last.lock();
  if (last && !last->is_over) return false;  // The host is ahead anyway.
  replay.last = work;
  return true;
}

const GraphCalls& Replays::calls() {
  const std::scoped_lock lock(mutex_);
  if (!calls_) calls_.emplace(context_.driver->graph_calls());
  return *calls_;
}

void Replays::forget(const Executable& executable) noexcept {
  std::unique_lock lock(mutex_);
  const auto history = histories_.extract(&executable);
  lock.unlock();
  if (!history) return;
  for (const auto& [key, replay] : history.mapped().replays) {
    replay.captured->probes.clear();
    replay.captured->is_over = true;
  }
}

}  // namespace frit::impl::gpu
