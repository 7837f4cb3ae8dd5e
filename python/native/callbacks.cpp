#include "callbacks.hpp"

#include <atomic>
#include <latch>
#include <memory>

#include "gil.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

/// The tasks of one kernel. A thread that comes late finds none left, and touches nothing else.
class Loop {
 public:
  Loop(int count, task_set tasks) : count_(count), tasks_(tasks), unfinished_(count) {}

  void work() {
    for (int index = next_++; index < count_; index = next_++) {
      if (!is_cancelled_) tasks_(index);
      unfinished_.count_down();
    }
  }
  /// Frit notices the tasks that are left out, and fails the run.
  void cancel() { is_cancelled_ = true; }
  void wait() const { unfinished_.wait(); }

 private:
  int count_;
  task_set tasks_;
  std::latch unfinished_;
  std::atomic<int> next_ = 0;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace

void* Allocator::allocate(size_t bytes, size_t alignment) {
  if (is_exiting()) return nullptr;
  const HeldGil gil;
  try {
    size_t room = bytes + alignment - 1;
    const auto memory = nb::cast<nb::ndarray<uint8_t>>(call_python(function_, nb::make_tuple(room)),
                                                       /*convert=*/false);
    void* data = memory.data();
    std::align(alignment, bytes, data, room);
    blocks_.emplace(data, Block{memory, nb::find(*this)});
    return data;
  } catch (nb::python_error& failure) {
    if (!failure.matches(PyExc_MemoryError)) failure.discard_as_unraisable("Frit's allocator");
    return nullptr;
  }
}

void Allocator::deallocate(void* data, size_t /*bytes*/, size_t /*alignment*/) {
  if (is_exiting()) return;
  const HeldGil gil;
  // The block leaves the map first, since its end may be this object's too.
  const auto block = blocks_.extract(data);
}

void ExecutorPool::parallel_for(int count, task_set tasks) const {
  if (is_exiting()) return Loop(count, tasks).work();
  const HeldGil gil;
  auto* loop = new Loop(count, tasks);
  const nb::object owner = nb::cast(loop, nb::rv_policy::take_ownership);
  try {
    for (int helper = 1; helper < count; ++helper) call_python(submit_, nb::make_tuple(owner));
  } catch (nb::python_error& failure) {
    loop->cancel();
    failure.discard_as_unraisable("Frit's executor");
  }
  const ReleasedGil released;
  loop->work();
  loop->wait();
}

void bind_callbacks(nb::module_& module) {
  nb::class_<Allocator>(module, "Allocator").def(nb::init<nb::callable>());
  nb::class_<Loop>(module, "Loop").def("__call__", &Loop::work, ReleasesGil());
}

}  // namespace frit::python
