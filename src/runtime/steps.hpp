// The steps of a program, which the host takes in order. Plain data.
//
// A *variable* is a buffer that passes a value from one piece to a later one. It gets
// its memory when a step first asks for it, and keeps that until the run ends. So a loop whose
// sizes stay the same allocates only in its first iteration.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "scalar/user_op.hpp"
#include "symbolic/requirement.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl {

struct Step;
using Steps = std::vector<Step>;

namespace step {

/// Lays out the workspace for `Program::pieces[piece]`, and launches its kernels.
struct Launches {
  int piece = 0;
};

struct Check {
  std::vector<Requirement> requirements;
};

/// Gives a variable room for `bytes`. What it held may be lost.
struct Reserve {
  int variable = 0;
  Expr bytes;
};

/// Gives memory to the outputs whose shapes have computed sizes, or checks the caller's.
struct PlaceOutputs {};

/// Waits for the kernels, and sets sizes to the i64 elements of a variable.
struct Read {
  std::string op;  ///< The user's name for it, as in the steps below.
  int variable = 0;
  std::vector<int> slots;
};

/// Sets sizes all at once: each value is of the sizes before the step.
struct Assign {
  std::string op;
  std::vector<int> slots;
  std::vector<Expr> values;
};

/// Sets a size to the next number of the executable's counter.
struct Draw {
  int slot = 0;
};

/// Copies `bytes` of the variable `from` behind the first `offset` bytes of `to`, which grows if
/// it must.
struct Append {
  int from = 0;
  int to = 0;
  Expr offset;
  Expr bytes;
};

/// Two variables trade their memory.
struct Swap {
  int first = 0;
  int second = 0;
};

/// Waits for the kernels, and calls the user's op `name` on row-major tensors in variables.
struct Call {
  struct Tensor {
    int variable = 0;
    DType dtype = DType::F32;
    Shape shape;
  };

  std::string op;
  std::string name;
  UserAttributes attributes;
  std::vector<Tensor> operands;
  std::vector<Tensor> results;
};

struct Branch {
  Expr condition;
  Steps if_positive;
  Steps otherwise;
};

/// Repeats `body` while the size `counter` is below `count`, and the bool in the variable `flag`
/// holds.
struct Loop {
  std::string op;
  int counter = 0;
  std::optional<Expr> count;
  std::optional<int> flag;
  Steps body;
};

}  // namespace step

struct Step {
  std::variant<step::Launches, step::Check, step::Reserve, step::PlaceOutputs, step::Read,
               step::Assign, step::Draw, step::Append, step::Swap, step::Call, step::Branch,
               step::Loop>
      kind;
};

/// Calls `visit` on each of `steps`, and on the steps inside them.
template <class Visit>
void for_each_step(const Steps& steps, const Visit& visit) {
  for (const Step& each : steps) {
    visit(each);
    if (const auto* loop = std::get_if<step::Loop>(&each.kind)) for_each_step(loop->body, visit);
    if (const auto* branch = std::get_if<step::Branch>(&each.kind)) {
      for_each_step(branch->if_positive, visit);
      for_each_step(branch->otherwise, visit);
    }
  }
}

}  // namespace frit::impl
