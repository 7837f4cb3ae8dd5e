#include "saved/check_program.hpp"

#include <algorithm>
#include <utility>

#include "support/error.hpp"

namespace frit::impl::saved {
namespace {

class ProgramChecker {
 public:
  explicit ProgramChecker(const Program& program)
      : program_(program), signature_(program.signature) {}

  void run() const {
    for (const SizeSymbol& symbol : signature_.sizes) expect(symbol.is_valid(), "size");
    for (const Requirement& requirement : signature_.requirements) check(requirement.nonnegative);
    for (const TensorSpec& input : signature_.inputs) check(input);
    for (const TensorSpec& output : signature_.outputs) check(output);
    for (const Tie& tie : signature_.ties) check(tie);
    for (const Expr& bytes : program_.temporaries) check(bytes);
    for (const KernelCode& code : program_.kernels) expect(!code.empty(), "kernel");
    for (const Launch& launch : program_.launches) check(launch);
    for (const auto [first, end] : program_.pieces) {
      expect(0 <= first && first <= end && end <= std::ssize(program_.launches), "piece");
    }
    for (int piece = 0; piece < std::ssize(program_.pieces); ++piece) {
      check_cascades(program_.launches_of(piece));
    }
    check_slots(signature_.computed_sizes);
    expect(std::ranges::adjacent_find(signature_.computed_sizes, std::greater_equal()) ==
               signature_.computed_sizes.end(),
           "size");
    expect(is_below(program_.variable_count, kMostVariables), "variable");
    check(program_.steps);
    if (!program_.preparation) return;
    for (const TensorSpec& bytes : program_.preparation->signature.outputs) {
      expect(bytes.shape.size() == 1 && bytes.shape.front().as_constant() >= 0, "preparation");
    }
  }

  void operator()(const step::Launches& launches) const {
    expect(is_below(launches.piece, program_.pieces.size()), "step");
  }
  void operator()(const step::Check& step) const {
    for (const Requirement& requirement : step.requirements) check(requirement.nonnegative);
  }
  void operator()(const step::Reserve& reserve) const {
    check_variables({reserve.variable});
    check(reserve.bytes);
  }
  void operator()(const step::PlaceOutputs& /*place*/) const {}
  void operator()(const step::Read& read) const {
    check_variables({read.variable});
    check_slots(read.slots);
  }
  void operator()(const step::Assign& assign) const {
    expect(assign.slots.size() == assign.values.size(), "step");
    check_slots(assign.slots);
    for (const Expr& value : assign.values) check(value);
  }
  void operator()(const step::Draw& draw) const { check_slots({draw.slot}); }
  void operator()(const step::Append& append) const {
    check_variables({append.from, append.to});
    check(append.offset);
    check(append.bytes);
  }
  void operator()(const step::Swap& swap) const { check_variables({swap.first, swap.second}); }
  void operator()(const step::Call& call) const {
    for (const auto* tensors : {&call.operands, &call.results}) {
      for (const auto& [variable, dtype, shape] : *tensors) {
        check_variables({variable});
        check(dtype);
        for (const Expr& size : shape) check(size);
      }
    }
  }
  void operator()(const step::Branch& branch) const {
    check(branch.condition);
    check(branch.if_positive);
    check(branch.otherwise);
  }
  void operator()(const step::Loop& loop) const {
    check_slots({loop.counter});
    if (loop.count) check(*loop.count);
    if (loop.flag) check_variables({*loop.flag});
    check(loop.body);
  }

 private:
  /// More than any graph has nodes for.
  static constexpr size_t kMostVariables = 1 << 23;

  static void expect(bool is_sound, std::string_view part) {
    require(is_sound, Status::InvalidArguments, "the file's program has a malformed {}", part);
  }

  static bool is_below(int position, size_t count) {
    return position >= 0 && std::cmp_less(position, count);
  }

  static void check(DType type) {
    expect(is_below(static_cast<int>(type), all_dtypes().size()), "type");
  }

  void check(const Expr& expr) const {
    expect(!expr.has_indices(), "expression");
    for_each_size(expr,
                  [&](int slot) { expect(is_below(slot, signature_.sizes.size()), "expression"); });
  }

  void check(const Steps& steps) const {
    for (const Step& step : steps) std::visit(*this, step.kind);
  }

  void check_slots(const std::vector<int>& slots) const {
    for (const int slot : slots) expect(is_below(slot, signature_.sizes.size()), "size");
  }

  void check_variables(std::initializer_list<int> variables) const {
    for (const int variable : variables) {
      expect(is_below(variable, program_.variable_count), "variable");
    }
  }

  void check(const TensorSpec& spec) const {
    check(spec.dtype);
    expect(spec.shape.size() == spec.strides.size() && spec.alignment > 0, "tensor");
    expect(!spec.reuses || is_below(*spec.reuses, signature_.inputs.size()), "update");
    for (const Expr& size : spec.shape) check(size);
    for (const Expr& stride : spec.strides) check(stride);
  }

  void check(const Tie& tie) const {
    expect(is_below(tie.input, signature_.inputs.size()), "tie");
    expect(is_below(tie.output, signature_.outputs.size()), "tie");
    const TensorSpec& output = signature_.outputs[tie.output];
    expect(output.shape.size() == signature_.inputs[tie.input].shape.size(), "tie");
    if (!tie.growing_axis) return;
    expect(output.reuses == tie.input && is_below(*tie.growing_axis, output.shape.size()), "tie");
  }

  void check(const Launch& launch) const {
    expect(is_below(launch.kernel, program_.kernels.size()), "launch");
    expect(launch.cost_per_element >= 0, "launch");
    for (const auto& [kind, position] : launch.buffers) {
      expect(is_below(position, count_of(kind)), "buffer");
    }
    for (const Expr& count : {launch.tasks, launch.elements, launch.scratch_bytes}) check(count);
    for (const IndexCheck& range : launch.checks) check(range.size);
    for (const Expr& argument : launch.arguments) check(argument);
    if (!launch.matmul) return;
    const PlainMatmul& matmul = *launch.matmul;
    for (const Expr& size : {matmul.batches, matmul.m, matmul.n, matmul.k}) check(size);
    for (const StridedMatrix& matrix :
         {matmul.a, matmul.b, matmul.product, matmul.bias.value_or(matmul.product)}) {
      check(matrix.dtype);
      for (const Expr& step :
           {matrix.offset, matrix.batch_stride, matrix.row_stride, matrix.column_stride})
        check(step);
      expect(is_below(matrix.buffer, launch.buffers.size()), "matrix product");
    }
  }

  void check(const StripeBytes& touched, const Launch& launch) const {
    expect(is_below(touched.buffer, launch.buffers.size()) &&
               launch.buffers[touched.buffer].kind == BufferRef::Kind::Temporary,
           "cascade");
    expect(std::ranges::all_of(index_slots(touched.begin), [](int slot) { return slot == 0; }),
           "cascade");
    check(replace_index(touched.begin, 0, 0));
    check(touched.most);
  }

  void check_cascades(std::span<const Launch> launches) const {
    bool is_fed = false;
    for (const Launch& launch : launches) {
      expect(is_fed == (launch.stripes && launch.stripes->loaded), "cascade");
      is_fed = launch.feeds_next();
      if (!launch.stripes) continue;
      const auto& [count, loaded, stored] = *launch.stripes;
      expect(!program_.target.gpu, "cascade");
      check(count);
      if (loaded) check(*loaded, launch);
      if (stored) check(*stored, launch);
    }
    expect(!is_fed, "cascade");
  }

  [[nodiscard]] size_t count_of(BufferRef::Kind kind) const {
    switch (kind) {
      case BufferRef::Kind::Input: return signature_.inputs.size();
      case BufferRef::Kind::Output: return signature_.outputs.size();
      case BufferRef::Kind::Constant: return program_.constants.size();
      case BufferRef::Kind::Temporary: return program_.temporaries.size();
      case BufferRef::Kind::Variable: return std::max(program_.variable_count, 0);
      case BufferRef::Kind::Prepared:
        return program_.preparation ? program_.preparation->signature.outputs.size() : 0;
    }
    return 0;
  }

  const Program& program_;
  const Signature& signature_;
};

}  // namespace

void check_program(const Program& program) {
  ProgramChecker(program).run();
}

}  // namespace frit::impl::saved
