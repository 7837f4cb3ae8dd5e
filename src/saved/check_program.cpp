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
    for (const Expr& bytes : program_.temporaries) check(bytes);
    for (const KernelCode& code : program_.kernels) expect(!code.empty(), "kernel");
    for (const Launch& launch : program_.launches) check(launch);
    if (!program_.preparation) return;
    for (const TensorSpec& bytes : program_.preparation->signature.outputs) {
      expect(bytes.shape.size() == 1 && bytes.shape.front().as_constant() >= 0, "preparation");
    }
  }

 private:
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
    for_each_atom(expr, [&](const AtomNode& atom) {
      if (atom.kind != AtomKind::Size) return;
      expect(is_below(atom.slot, signature_.sizes.size()), "expression");
    });
  }

  void check(const TensorSpec& spec) const {
    check(spec.dtype);
    expect(spec.shape.size() == spec.strides.size() && spec.alignment > 0, "tensor");
    expect(!spec.reuses || is_below(*spec.reuses, signature_.inputs.size()), "update");
    for (const Expr& size : spec.shape) check(size);
    for (const Expr& stride : spec.strides) check(stride);
  }

  void check(const Launch& launch) const {
    expect(is_below(launch.kernel, program_.kernels.size()), "launch");
    expect(launch.cost_per_element >= 0, "launch");
    for (const auto& [kind, position] : launch.buffers) {
      expect(is_below(position, count_of(kind)), "buffer");
    }
    for (const Expr& count : {launch.tasks, launch.elements, launch.scratch_bytes}) check(count);
    for (const IndexCheck& range : launch.checks) check(range.size);
    if (!launch.matmul) return;
    for (const StridedMatrix& matrix :
         {launch.matmul->a, launch.matmul->b, launch.matmul->product}) {
      check(matrix.dtype);
      expect(is_below(matrix.buffer, launch.buffers.size()), "matrix product");
    }
  }

  [[nodiscard]] size_t count_of(BufferRef::Kind kind) const {
    switch (kind) {
      case BufferRef::Kind::Input: return signature_.inputs.size();
      case BufferRef::Kind::Output: return signature_.outputs.size();
      case BufferRef::Kind::Constant: return program_.constants.size();
      case BufferRef::Kind::Temporary: return program_.temporaries.size();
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
