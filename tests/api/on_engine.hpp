// For tests that hold on every engine. The variable FRIT_TEST_ENGINE names it; the default is cpu.
#pragma once

#include <cstdlib>
#include <functional>
#include <numeric>
#include <vector>

#include "failure.hpp"

namespace frit {

class OnEngine : public ::testing::Test {
 protected:
  static engine engine_under_test() {
    const char* name = std::getenv("FRIT_TEST_ENGINE");
    return engine(name == nullptr ? "cpu" : name);
  }

  /// A row-major copy on the engine. Without a shape it is one row.
  template <class T>
  [[nodiscard]] tensor put(std::vector<T> data, std::vector<int64_t> shape = {}) const {
    if (shape.empty()) shape = {std::ssize(data)};
    return tensor::wrap(host, data.data(), shape).to(device, queue);
  }

  /// In the order of memory, once the runs on `queue` have ended.
  template <class T>
  [[nodiscard]] std::vector<T> elements(const tensor& dense) const {
    const std::span<const int64_t> shape = dense.shape();
    std::vector<T> data(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies()));
    dense.copy_to(tensor::wrap(host, data.data(), shape, dense.strides()), queue);
    return data;
  }

  engine host{"cpu"};
  engine device = engine_under_test();
  stream queue{device};
};

}  // namespace frit
