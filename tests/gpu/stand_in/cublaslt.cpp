// Names and numbers are spelled out from NVIDIA's manual, and none is taken from Frit's
// declarations.
#include "cublaslt.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <tuple>
#include <utility>

#include "machine.hpp"

namespace stand_in {
namespace {

enum DataType : uint8_t { R32F = 0, R64F = 1, R16F = 2, R16BF = 14 };

/// A handle, an operation, a layout or a preference.
struct Descriptor {
  enum class Kind : uint8_t { Handle, Operation, Layout, Preference };
  Kind kind;
  std::map<int, int64_t> attributes;
};

// The attributes of each kind.
constexpr int kDevice = 0;
constexpr int kComputeType = 0, kScaleType = 1, kTransA = 3, kTransB = 4;
constexpr int kType = 0, kRows = 2, kColumns = 3, kLead = 4, kBatches = 5, kBatchOffset = 6;
constexpr int kWorkspace = 1, kReductions = 3, kFirstAlignment = 5;

struct Algorithm {
  uint64_t workspace_bytes;
  std::array<uint64_t, 4> alignments;
  std::array<uint64_t, 3> unused;
};

struct HeuristicResult {
  Algorithm algorithm;
  size_t workspace_bytes;
  int state;
};

int blas_entry(const std::string& name, const std::function<void()>& body) {
  constexpr int kAllocFailed = 3;
  constexpr int kInvalidValue = 7;
  const std::scoped_lock lock(machine().mutex);
  ++machine().call_counts[name];
  try {
    const bool may_fail = machine().inject && !name.ends_with("Destroy");
    if (const Code code = may_fail ? machine().inject(name) : Success; code != Success) {
      throw Code{code};
    }
    body();
    return 0;
  } catch (const Code& code) {
    return code == OutOfMemory ? kAllocFailed : kInvalidValue;
  }
}

int current_device() {
  machine().expect(!this_thread().contexts.empty(), "cuBLASLt is called with no context");
  return this_thread().contexts.back();
}

Descriptor* make(Descriptor::Kind kind, std::map<int, int64_t> attributes) {
  ++blas().held_count;
  return new Descriptor{kind, std::move(attributes)};
}

std::map<int, int64_t>& attributes_of(Descriptor* descriptor, Descriptor::Kind kind) {
  machine().expect(descriptor != nullptr && descriptor->kind == kind, "a descriptor is bad");
  return descriptor->attributes;
}

void unmake(Descriptor* descriptor, Descriptor::Kind kind) {
  attributes_of(descriptor, kind);
  --blas().held_count;
  delete descriptor;
}

void set(Descriptor* descriptor, Descriptor::Kind kind, int number, const void* value,
         size_t bytes) {
  const bool is_wide = (kind == Descriptor::Kind::Layout && number == kBatchOffset) ||
                       (kind == Descriptor::Kind::Preference && number == kWorkspace);
  std::map<int, int64_t>& attributes = attributes_of(descriptor, kind);
  machine().expect(attributes.contains(number) && bytes == (is_wide ? 8U : 4U),
                   "an attribute is bad");
  std::memcpy(&(attributes[number] = 0), value, bytes);
}

/// A layout with its transposition applied.
struct Matrix {
  Matrix(Descriptor* descriptor, bool is_transposed) {
    const auto& layout = attributes_of(descriptor, Descriptor::Kind::Layout);
    machine().expect(layout.at(kLead) >= layout.at(kRows), "a leading dimension is too small");
    type = layout.at(kType);
    rows = layout.at(is_transposed ? kColumns : kRows);
    columns = layout.at(is_transposed ? kRows : kColumns);
    row_stride = is_transposed ? layout.at(kLead) : 1;
    column_stride = is_transposed ? 1 : layout.at(kLead);
    batches = layout.at(kBatches);
    batch_stride = layout.at(kBatchOffset);
  }

  [[nodiscard]] int64_t element_bytes() const { return type == R64F ? 8 : type == R32F ? 4 : 2; }
  [[nodiscard]] int64_t byte_at(int64_t batch, int64_t row, int64_t column) const {
    return element_bytes() *
           ((batch * batch_stride) + (row * row_stride) + (column * column_stride));
  }
  /// Where the elements really are.
  [[nodiscard]] std::byte* reach(const void* address, uint64_t alignment) const {
    const auto number = std::bit_cast<uint64_t>(address);
    machine().expect((number | byte_at(1, 0, 0)) % alignment == 0, "a matrix is misaligned");
    return machine()
        .reach(number, byte_at(batches - 1, rows - 1, columns - 1) + element_bytes())
        .data;
  }

  int64_t type, rows, columns, row_stride, column_stride, batches, batch_stride;
};

template <class Number>
Number& number_at(std::byte* place) {
  return *reinterpret_cast<Number*>(place);
}

double read(int64_t type, std::byte* place) {
  if (type == R16BF) return std::bit_cast<float>(uint32_t{number_at<uint16_t>(place)} << 16);
  if (type == R16F) return static_cast<double>(number_at<_Float16>(place));
  return type == R32F ? number_at<float>(place) : number_at<double>(place);
}

void write(int64_t type, std::byte* place, double value) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (type == R16BF) number_at<uint16_t>(place) = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  if (type == R16F) number_at<_Float16>(place) = static_cast<_Float16>(value);
  if (type == R32F) number_at<float>(place) = static_cast<float>(value);
  if (type == R64F) number_at<double>(place) = value;
}

/// One batch, row by row.
std::vector<double> unpack(const Matrix& matrix, std::byte* data, int64_t batch) {
  std::vector<double> values;
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t column = 0; column < matrix.columns; ++column) {
      values.push_back(read(matrix.type, data + matrix.byte_at(batch, row, column)));
    }
  }
  return values;
}

struct Product {
  Product(Descriptor* handle, Descriptor* operation, std::array<Descriptor*, 4> layouts)
      : settings(attributes_of(operation, Descriptor::Kind::Operation)),
        a(layouts[0], settings.at(kTransA) == 1),
        b(layouts[1], settings.at(kTransB) == 1),
        d(layouts[3], /*is_transposed=*/false) {
    const auto expect = [](bool holds, const char* rule) { machine().expect(holds, rule); };
    expect(attributes_of(handle, Descriptor::Kind::Handle).at(kDevice) == current_device(),
           "a handle belongs to another device");
    expect(layouts[2] == layouts[3], "C lies otherwise than D");
    expect(a.rows == d.rows && b.columns == d.columns && a.columns == b.rows &&
               a.batches == d.batches && b.batches == d.batches,
           "the sizes of a product disagree");
    expect(a.type == b.type && (d.type == a.type || (d.type == R32F && a.type != R64F)),
           "the types of a product disagree");
    expect(settings.at(kScaleType) == (a.type == R64F ? R64F : R32F), "the scale type is wrong");
  }

  void compute(std::byte* left, std::byte* right, std::byte* result) const {
    for (int64_t batch = 0; batch < d.batches; ++batch) {
      const std::vector<double> x = unpack(a, left, batch);
      const std::vector<double> y = unpack(b, right, batch);
      for (int64_t row = 0; row < d.rows; ++row) {
        std::vector<double> sums(d.columns);
        for (int64_t depth = 0; depth < a.columns; ++depth) {
          const double factor = x[(row * a.columns) + depth];
          for (int64_t column = 0; column < d.columns; ++column) {
            sums[column] += factor * y[(depth * d.columns) + column];
          }
        }
        for (int64_t column = 0; column < d.columns; ++column) {
          write(d.type, result + d.byte_at(batch, row, column), sums[column]);
        }
      }
    }
  }

  std::map<int, int64_t> settings;
  Matrix a, b, d;
};

void suggest(Descriptor* preference, HeuristicResult* result, int* count) {
  const auto& wishes = attributes_of(preference, Descriptor::Kind::Preference);
  machine().expect((wishes.at(kReductions) & ~2) == 0, "partial sums may be rounded");
  const size_t bytes = std::min<size_t>(blas().workspace_bytes, wishes.at(kWorkspace));
  *result = {.algorithm = {bytes}, .workspace_bytes = bytes};
  for (int matrix = 0; matrix < 4; ++matrix) {
    result->algorithm.alignments[matrix] = wishes.at(kFirstAlignment + matrix);
  }
  *count = blas().has_algorithms ? 1 : 0;
}

void enqueue(const Product& product, std::array<const void*, 3> addresses,
             const Algorithm& algorithm, void* stream) {
  std::byte* a = product.a.reach(addresses[0], algorithm.alignments[0]);
  std::byte* b = product.b.reach(addresses[1], algorithm.alignments[1]);
  std::byte* d = product.d.reach(addresses[2], algorithm.alignments[3]);
  blas().compute_types.push_back(static_cast<int>(product.settings.at(kComputeType)));
  machine().enqueue(*machine().find(stream, Object::Kind::Stream, current_device()),
                    [=] { product.compute(a, b, d); });
}

}  // namespace

Blas& blas() {
  static Blas state;
  return state;
}

using enum Descriptor::Kind;

// NOLINTBEGIN(readability-identifier-naming,readability-function-size,bugprone-macro-parentheses)
#define ENTRY(name, parameters, ...)                              \
  extern "C" [[gnu::visibility("default")]] int name parameters { \
    return blas_entry(#name, [&] { __VA_ARGS__; });               \
  }
#define SETTER(name, kind)                                                            \
  ENTRY(name, (Descriptor * descriptor, int number, const void* value, size_t bytes), \
        set(descriptor, kind, number, value, bytes))

ENTRY(cublasLtCreate, (Descriptor * *handle), *handle = make(Handle, {{kDevice, current_device()}}))
ENTRY(cublasLtDestroy, (Descriptor * handle), current_device(), unmake(handle, Handle))

ENTRY(cublasLtMatmulDescCreate, (Descriptor * *operation, int compute, int scale),
      *operation = make(Operation,
                        {{kComputeType, compute}, {kScaleType, scale}, {kTransA, 0}, {kTransB, 0}}))
SETTER(cublasLtMatmulDescSetAttribute, Operation)
ENTRY(cublasLtMatmulDescDestroy, (Descriptor * operation), unmake(operation, Operation))

ENTRY(cublasLtMatrixLayoutCreate,
      (Descriptor * *layout, int type, int64_t rows, int64_t columns, int64_t lead),
      *layout = make(Layout, {{kType, type},
                              {kRows, rows},
                              {kColumns, columns},
                              {kLead, lead},
                              {kBatches, 1},
                              {kBatchOffset, 0}}))
SETTER(cublasLtMatrixLayoutSetAttribute, Layout)
ENTRY(cublasLtMatrixLayoutDestroy, (Descriptor * layout), unmake(layout, Layout))

ENTRY(cublasLtMatmulPreferenceCreate, (Descriptor * *preference),
      *preference = make(
          Preference, {{kWorkspace, 0}, {kReductions, 7}, {5, 256}, {6, 256}, {7, 256}, {8, 256}}))
SETTER(cublasLtMatmulPreferenceSetAttribute, Preference)
ENTRY(cublasLtMatmulPreferenceDestroy, (Descriptor * preference), unmake(preference, Preference))

ENTRY(cublasLtMatmulAlgoGetHeuristic,
      (Descriptor * handle, Descriptor* operation, Descriptor* a, Descriptor* b, Descriptor* c,
       Descriptor* d, Descriptor* preference, int wanted, HeuristicResult* results, int* count),
      const Product checked(handle, operation, {a, b, c, d});
      machine().expect(wanted > 0, "no algorithm is asked for");
      suggest(preference, results, count))

extern "C" [[gnu::visibility("default")]] int cublasLtMatmul(
    Descriptor* handle, Descriptor* operation, std::byte* alpha, const void* a,
    Descriptor* a_layout, const void* b, Descriptor* b_layout, std::byte* beta, const void* c,
    Descriptor* c_layout, void* d, Descriptor* d_layout, const Algorithm* algorithm,
    void* workspace, size_t workspace_bytes, void* stream) {
  return blas_entry("cublasLtMatmul", [&] {
    const Product product(handle, operation, {a_layout, b_layout, c_layout, d_layout});
    const int64_t scale = product.settings.at(kScaleType);
    machine().expect(read(scale, alpha) == 1 && read(scale, beta) == 0 && c == d,
                     "a product is scaled");
    const auto address = std::bit_cast<uint64_t>(workspace);
    machine().expect(workspace_bytes >= algorithm->workspace_bytes && address % 256 == 0,
                     "a workspace is too small or misaligned");
    if (workspace_bytes > 0) std::ignore = machine().reach(address, workspace_bytes);
    enqueue(product, {a, b, d}, *algorithm, stream);
  });
}
// NOLINTEND(readability-identifier-naming,readability-function-size,bugprone-macro-parentheses)

}  // namespace stand_in
