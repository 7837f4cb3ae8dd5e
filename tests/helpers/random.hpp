#pragma once

#include <cstdint>
#include <iterator>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace frit::impl::testing {

/// Random choices that a seed fixes, with any standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  /// From 0 to `limit - 1`.
  int64_t below(int64_t limit) { return static_cast<int64_t>(bits() % limit); }
  int64_t between(int64_t least, int64_t most) { return least + below(most - least + 1); }
  bool one_in(int64_t count) { return below(count) == 0; }

  template <class Items>
  auto pick(const Items& items) {
    return items[below(std::ssize(items))];
  }
  template <class T>
  T one_of(std::initializer_list<T> items) {
    return items.begin()[below(std::ssize(items))];
  }

  std::vector<int> permutation(size_t count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t k = std::ssize(order); k > 1; --k) std::swap(order[k - 1], order[below(k)]);
    return order;
  }

  /// About half of the numbers below `count`, ascending.
  std::vector<int> subset(size_t count) {
    std::vector<int> chosen;
    for (int k = 0; std::cmp_less(k, count); ++k) {
      if (one_in(2)) chosen.push_back(k);
    }
    return chosen;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace frit::impl::testing
