// The search for a base graph, where the form of a model depends on its sizes.
#pragma once

#include <vector>

namespace frit::impl::onnx {

/// An import without a call gives each question about the sizes its usual answer. If that leads to
/// no valid graph, the next attempt gives the other answer to the latest question that has one
/// left.
class Answers {
 public:
  /// The answer to the next question of this attempt.
  [[nodiscard]] bool next(bool usual) {
    if (asked_ == is_unusual_.size()) is_unusual_.push_back(false);
    return usual != is_unusual_[asked_++];
  }

  /// Starts another attempt, unless all answers, or too many, have been tried.
  [[nodiscard]] bool try_others() {
    is_unusual_.resize(asked_);
    while (!is_unusual_.empty() && is_unusual_.back()) is_unusual_.pop_back();
    if (is_unusual_.empty() || ++attempts_ == kMostAttempts) return false;
    is_unusual_.back() = true;
    asked_ = 0;
    return true;
  }

 private:
  static constexpr int kMostAttempts = 64;

  std::vector<bool> is_unusual_;  ///< By question.
  size_t asked_ = 0;
  int attempts_ = 0;
};

}  // namespace frit::impl::onnx
