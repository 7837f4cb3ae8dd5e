#include "fusion/merge.hpp"

#include <algorithm>

#include "fusion/combine.hpp"
#include "support/interrupt.hpp"

namespace frit::impl::fusion {
namespace {

/// Groups keep their positions; one that has been merged away stays behind empty.
class Merger {
 public:
  Merger(const Graph& graph, const Tuning& tuning, Plan& plan)
      : graph_(graph),
        tuning_(tuning),
        plan_(plan),
        readers_(plan.buffers.size()),
        writers_(plan.buffers.size()) {
    for (int position = 0; position < std::ssize(plan.groups); ++position) enter(position);
  }

  void run() {
    for (int position = 0; position < std::ssize(plan_.groups); ++position) {
      std::optional<int> current = position;
      while (current) current = merge_with_earlier(*current);
    }
    for (Group& group : plan_.groups) {
      std::erase_if(group.writes, [&](const Write& write) {
        return plan_.buffers[write.buffer].kind == Buffer::Kind::Temporary &&
               readers_[write.buffer].empty();
      });
    }
    std::erase_if(plan_.groups, is_idle);
  }

 private:
  void enter(int position) {
    const Group& group = plan_.groups[position];
    for (const auto& [node, read] : group.reads) readers_[read.buffer].insert(position);
    for (const Write& write : group.writes) {
      // A scatter's base is never the last thing written to its buffer.
      if (write.node == plan_.buffers[write.buffer].node) writers_[write.buffer] = position;
    }
    if (group.is<form::Scatter>()) {
      readers_[group.scatter()->buffer].insert(position);
      writers_[group.scatter()->buffer] = position;
    }
  }

  void remove(int position) {
    for (const auto& [node, read] : plan_.groups[position].reads) {
      readers_[read.buffer].erase(position);
    }
    plan_.groups[position] = {};
  }

  /// The writers and the nearest earlier readers of what a group reads, latest first.
  [[nodiscard]] std::set<int, std::greater<>> candidates(int position) const {
    constexpr int kReadersTried = 4;
    std::set<int, std::greater<>> found;
    for (const auto& [node, read] : plan_.groups[position].reads) {
      if (const auto writer = writers_[read.buffer]) found.insert(*writer);
      const std::set<int>& readers = readers_[read.buffer];
      auto reader = readers.find(position);
      for (int tried = 0; tried < kReadersTried && reader != readers.begin(); ++tried) {
        found.insert(*--reader);
      }
    }
    return found;
  }

  /// A position at which the two can run together: no group between them may have to stay there.
  [[nodiscard]] std::optional<int> meeting_point(int first, int second) const {
    const auto is_written_between = [&](const auto& read) {
      return writers_[read.second.buffer] > first;
    };
    if (std::ranges::none_of(plan_.groups[second].reads, is_written_between)) return first;
    const auto is_read_between = [&](const Write& write) {
      const std::set<int>& readers = readers_[write.buffer];
      return !readers.empty() && *readers.begin() < second;
    };
    if (std::ranges::none_of(plan_.groups[first].writes, is_read_between)) return second;
    return std::nullopt;
  }

  /// Gives the position of the merged group, if there is one.
  std::optional<int> merge_with_earlier(int second) {
    poll_interrupt();
    for (const int first : candidates(second)) {
      const std::optional<int> position = meeting_point(first, second);
      if (!position) continue;
      std::optional<Group> merged =
          combine(graph_, tuning_, plan_.groups[first], plan_.groups[second]);
      if (!merged) continue;
      remove(first);
      remove(second);
      plan_.groups[*position] = *std::move(merged);
      enter(*position);
      return position;
    }
    return std::nullopt;
  }

  const Graph& graph_;
  const Tuning& tuning_;
  Plan& plan_;
  std::vector<std::set<int>> readers_;       ///< By buffer.
  std::vector<std::optional<int>> writers_;  ///< By buffer: the last group that writes it.
};

}  // namespace

void merge_groups(const Graph& graph, const Tuning& tuning, Plan& plan) {
  Merger(graph, tuning, plan).run();
}

}  // namespace frit::impl::fusion
