#include "compiler/find_matmul.hpp"

#include <algorithm>
#include <vector>

namespace frit::impl {
namespace {

/// A load or a store whose offset is linear in the axes.
struct StridedAccess {
  int buffer = 0;
  DType type = DType::F32;
  Expr offset;
  std::vector<Expr> strides;  ///< By axis.

  [[nodiscard]] StridedMatrix as_matrix(std::optional<int> batch, int row, int column) const {
    return {buffer, type, offset, batch ? strides[*batch] : Expr(0), strides[row], strides[column]};
  }
};

std::optional<StridedAccess> strided_access(const tile::Kernel& kernel,
                                            const tile::Instruction& instruction) {
  if (!instruction.conditions.empty()) return std::nullopt;
  StridedAccess access{instruction.buffer(), instruction.type, instruction.expr};
  for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
    const std::optional<Expr> stride = coefficient_of(instruction.expr, axis);
    if (!stride || stride->has_indices()) return std::nullopt;
    access.strides.push_back(*stride);
    access.offset = replace_index(access.offset, axis, 0);
  }
  return access;
}

std::optional<StridedAccess> loaded_matrix(const tile::Kernel& kernel, tile::ValueId id) {
  const tile::Instruction& load = kernel[before_widening(kernel, id)];
  if (!load.is_direct_load()) return std::nullopt;
  return strided_access(kernel, load);
}

/// A dot, and what is added to it before the sum is rounded.
struct BiasedDot {
  tile::ValueId dot = 0;
  std::optional<tile::ValueId> bias;
};

BiasedDot stored_sum(const tile::Kernel& kernel, const tile::Instruction& store) {
  tile::ValueId id = store.operands.front();
  if (kernel[id].op() == Op::Cast) id = kernel[id].operands.front();
  if (kernel[id].op() != Op::Add) return {id};
  const std::vector<tile::ValueId>& terms = kernel[id].operands;
  return kernel[terms[0]].is<inst::Dot>() ? BiasedDot{terms[0], terms[1]}
                                          : BiasedDot{terms[1], terms[0]};
}

/// Whether `bias` is a dense vector along the rows or the columns, of a type that goes with the
/// rest.
bool is_library_bias(const StridedMatrix& bias, const PlainMatmul& matmul) {
  const bool is_vector = (bias.row_stride == 0 && bias.column_stride == 1) ||
                         (bias.row_stride == 1 && bias.column_stride == 0);
  // With fp8 factors and an f32 product, the libraries would read a bias as bf16.
  return is_vector && bias.batch_stride == 0 && bias.dtype == matmul.product.dtype &&
         !(is_fp8(matmul.a.dtype) && bias.dtype == DType::F32);
}

/// The kernel's one store, if it has no other effect, and simply writes each element.
const tile::Instruction* only_plain_store(const tile::Kernel& kernel) {
  const auto is_store = &tile::Instruction::is<inst::Store>;
  if (std::ranges::count_if(kernel.values, is_store) != 1 || kernel.has<inst::Check>())
    return nullptr;
  const tile::Instruction& store = *std::ranges::find_if(kernel.values, is_store);
  return store.combine() || !store.inner.empty() ? nullptr : &store;
}

bool has_library_types(DType a, DType b, DType sum, DType product) {
  if (is_fp8(a) && is_fp8(b)) {
    return sum == DType::F32 && (product == sum || product == DType::BF16 || product == DType::F16);
  }
  return a == b && is_float(a) && has_arithmetic(a) && sum == compute_type(a) &&
         (product == a || product == sum);
}

}  // namespace

tile::ValueId before_widening(const tile::Kernel& kernel, tile::ValueId id) {
  const tile::Instruction& value = kernel[id];
  const bool widens = value.op() == Op::Cast && value.type == DType::F32 &&
                      is_narrow_float(kernel[value.operands.front()].type);
  return widens ? value.operands.front() : id;
}

std::optional<PlainMatmul> find_plain_matmul(const tile::Kernel& kernel, FpmathMode fpmath) {
  const tile::Instruction* store = only_plain_store(kernel);
  if (store == nullptr) return std::nullopt;
  const BiasedDot sum = stored_sum(kernel, *store);
  const tile::Instruction& dot = kernel[sum.dot];
  if (!dot.is<inst::Dot>() || dot.as<inst::Dot>().words || dot.inner.size() != 1)
    return std::nullopt;
  const int depth = dot.inner.first();
  if (!dot.conditions.empty() || kernel.axes[depth].window) return std::nullopt;

  const std::optional<StridedAccess> a = loaded_matrix(kernel, dot.operands[0]);
  const std::optional<StridedAccess> b = loaded_matrix(kernel, dot.operands[1]);
  const std::optional<StridedAccess> product = strided_access(kernel, *store);
  if (!a || !b || !product || !has_library_types(a->type, b->type, dot.type, product->type)) {
    return std::nullopt;
  }

  // The rows and the columns are the fastest axes that only one factor varies along.
  const std::vector<int> parallel = kernel.parallel_axes().list();
  std::optional<int> row;
  std::optional<int> column;
  for (const int axis : parallel) {
    if (a->strides[axis] != 0 && b->strides[axis] == 0) row = axis;
    if (a->strides[axis] == 0 && b->strides[axis] != 0) column = axis;
  }
  if (!row || !column || parallel.size() > 3) return std::nullopt;
  std::optional<int> batch;
  for (const int axis : parallel) {
    if (axis != row && axis != column) batch = axis;
  }
  if (dot.as<inst::Dot>().permits_tf32 && fpmath == FpmathMode::Strict) fpmath = FpmathMode::TF32;
  PlainMatmul matmul{.batches = batch ? kernel.axes[*batch].extent : Expr(1),
                     .m = kernel.axes[*row].extent,
                     .n = kernel.axes[*column].extent,
                     .k = kernel.axes[depth].extent,
                     .a = a->as_matrix(batch, *row, depth),
                     .b = b->as_matrix(batch, depth, *column),
                     .product = product->as_matrix(batch, *row, *column),
                     .fpmath = fpmath};
  if (!sum.bias) return matmul;
  const std::optional<StridedAccess> bias = loaded_matrix(kernel, *sum.bias);
  if (!bias) return std::nullopt;
  matmul.bias = bias->as_matrix(batch, *row, *column);
  return is_library_bias(*matmul.bias, matmul) ? std::optional(matmul) : std::nullopt;
}

}  // namespace frit::impl
