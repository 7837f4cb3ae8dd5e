// Names and numbers are spelled out from NVIDIA's manual and AMD's header, and none is taken from
// Frit's declarations.
#include "blaslt.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <tuple>
#include <utility>

#include "machine.hpp"

namespace stand_in {
namespace {

// GCC 12's C++ has a name of its own for this type on each processor.
#if defined(__aarch64__)
using Half = __fp16;
#else
using Half = _Float16;
#endif

enum DataType : uint8_t { R32F = 0, R64F = 1, R16F = 2, R16BF = 14, R8E4M3 = 28 };

/// A handle, an operation, a layout or a preference.
struct Descriptor {
  enum class Kind : uint8_t { Handle, Operation, Layout, Preference };
  Kind kind;
  std::map<int, int64_t> attributes;
};

// The attributes of each kind, by cuBLASLt's numbers.
constexpr int kDevice = 0;
constexpr int kComputeType = 0, kScaleType = 1, kTransA = 3, kTransB = 4, kEpilogue = 7, kBias = 8;
constexpr int kType = 0, kRows = 2, kColumns = 3, kLead = 4, kBatches = 5, kBatchOffset = 6;
constexpr int kWorkspace = 1, kReductions = 3, kFirstAlignment = 5;

/// It has the size of hipBLASLt's. cuBLASLt's is longer.
struct Algorithm {
  uint64_t workspace_bytes;
  std::array<uint32_t, 4> alignments;
};

thread_local bool is_in_hipblas = false;

int blas_entry(const std::string& name, const std::function<void()>& body) {
  is_in_hipblas = name.starts_with("hip");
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
    if (is_in_hipblas) return code == OutOfMemory ? 2 : 3;
    return code == OutOfMemory ? 3 : 7;
  }
}

int current_device() {
  if (is_in_hipblas) return this_thread().hip_device;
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

/// cuBLASLt's number for an attribute of hipBLASLt.
int from_hip(Descriptor::Kind kind, int number) {
  std::map<int, int> numbers{{1, kWorkspace}};
  if (kind == Descriptor::Kind::Layout) numbers = {{0, kBatches}, {1, kBatchOffset}};
  if (kind == Descriptor::Kind::Operation)
    numbers = {{0, kTransA}, {1, kTransB}, {2, kEpilogue}, {3, kBias}};
  machine().expect(numbers.contains(number), "an attribute is unknown");
  return numbers[number];
}

void set(Descriptor* descriptor, Descriptor::Kind kind, int number, const void* value,
         size_t bytes) {
  if (is_in_hipblas) number = from_hip(kind, number);
  const bool is_operation = kind == Descriptor::Kind::Operation;
  const bool is_wide = (kind == Descriptor::Kind::Layout && number == kBatchOffset) ||
                       (kind == Descriptor::Kind::Preference && number == kWorkspace) ||
                       (is_operation && number == kBias);
  std::map<int, int64_t>& attributes = attributes_of(descriptor, kind);
  machine().expect(attributes.contains(number) && bytes == (is_wide ? 8U : 4U),
                   "an attribute is bad");
  std::memcpy(&(attributes[number] = 0), value, bytes);
  if (!is_operation || (number != kTransA && number != kTransB)) return;
  if (is_in_hipblas) attributes[number] -= 111;
  machine().expect(attributes[number] == 0 || attributes[number] == 1, "an operation is unknown");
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

  [[nodiscard]] int64_t element_bytes() const {
    if (type == R8E4M3) return 1;
    return type == R64F ? 8 : type == R32F ? 4 : 2;
  }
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
  if (type == R8E4M3) {
    const int bits = number_at<uint8_t>(place);
    const int exponent = (bits >> 3) & 15;
    const double size =
        std::ldexp((bits & 7) + (exponent == 0 ? 0 : 8), std::max(exponent, 1) - 10);
    return bits < 128 ? size : -size;
  }
  if (type == R16BF) return std::bit_cast<float>(uint32_t{number_at<uint16_t>(place)} << 16);
  if (type == R16F) return static_cast<double>(number_at<Half>(place));
  return type == R32F ? number_at<float>(place) : number_at<double>(place);
}

void write(int64_t type, std::byte* place, double value) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (type == R16BF) number_at<uint16_t>(place) = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  if (type == R16F) number_at<Half>(place) = static_cast<Half>(value);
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
    const bool is_widened = d.type == R32F ? a.type != R64F : a.type == R8E4M3 && d.type != R64F;
    expect(a.type == b.type && (d.type == a.type || is_widened), "the types of a product disagree");
    expect(settings.at(kEpilogue) == 1 || settings.at(kEpilogue) == 4, "an epilogue is unknown");
    expect(settings.at(kScaleType) == (a.type == R64F ? R64F : R32F), "the scale type is wrong");
  }

  /// fp8 needs a transposed A and a plain B.
  [[nodiscard]] bool is_supported() const {
    return a.type != R8E4M3 || (settings.at(kTransA) == 1 && settings.at(kTransB) == 0);
  }

  /// Null without that epilogue.
  [[nodiscard]] std::byte* reach_bias() const {
    if (settings.at(kEpilogue) == 1) return nullptr;
    return machine().reach(settings.at(kBias), d.rows * d.element_bytes()).data;
  }

  void compute(std::byte* left, std::byte* right, std::byte* bias, std::byte* result) const {
    for (int64_t batch = 0; batch < d.batches; ++batch) {
      const std::vector<double> x = unpack(a, left, batch);
      const std::vector<double> y = unpack(b, right, batch);
      for (int64_t row = 0; row < d.rows; ++row) {
        const double start = bias == nullptr ? 0 : read(d.type, bias + (row * d.element_bytes()));
        std::vector<double> sums(d.columns, start);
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

void suggest(const Product& product, Descriptor* preference, std::byte* result, int* count) {
  const auto& wishes = attributes_of(preference, Descriptor::Kind::Preference);
  machine().expect(is_in_hipblas || (wishes.at(kReductions) & ~2) == 0,
                   "partial sums may be rounded");
  Algorithm algorithm{std::min<size_t>(blas().workspace_bytes, wishes.at(kWorkspace))};
  for (int matrix = 0; matrix < 4; ++matrix) {
    algorithm.alignments[matrix] = is_in_hipblas ? 1 : wishes.at(kFirstAlignment + matrix);
  }
  // The algorithm, then the bytes of its workspace, a state, and five words more.
  const size_t algorithm_bytes = is_in_hipblas ? 24 : 64;
  std::memset(result, 0xff, algorithm_bytes + 32);
  std::memcpy(result, &algorithm, sizeof(algorithm));
  number_at<size_t>(result + algorithm_bytes) = algorithm.workspace_bytes;
  number_at<int>(result + algorithm_bytes + 8) = 0;
  *count = blas().has_algorithms && product.is_supported() ? 1 : 0;
}

void check_workspace(const Algorithm& algorithm, uint64_t address, size_t bytes) {
  machine().expect(bytes >= algorithm.workspace_bytes && address % 256 == 0,
                   "a workspace is too small or misaligned");
  if (bytes > 0) std::ignore = machine().reach(address, bytes);
}

void enqueue(const Product& product, std::array<const void*, 3> addresses,
             const Algorithm& algorithm, void* stream) {
  std::byte* a = product.a.reach(addresses[0], algorithm.alignments[0]);
  std::byte* b = product.b.reach(addresses[1], algorithm.alignments[1]);
  std::byte* d = product.d.reach(addresses[2], algorithm.alignments[3]);
  std::byte* bias = product.reach_bias();
  blas().compute_types.push_back(static_cast<int>(product.settings.at(kComputeType)));
  machine().enqueue(*machine().find(stream, Object::Kind::Stream, current_device()),
                    [=] { product.compute(a, b, bias, d); });
}

}  // namespace

Blas& blas() {
  static Blas state;
  return state;
}

using enum Descriptor::Kind;

// NOLINTBEGIN(readability-identifier-naming,readability-function-size,bugprone-macro-parentheses)
#define EXPORT(name, parameters, ...)                             \
  extern "C" [[gnu::visibility("default")]] int name parameters { \
    return blas_entry(#name, [&] { __VA_ARGS__; });               \
  }
#define ENTRY(name, ...) EXPORT(cublasLt##name, __VA_ARGS__) EXPORT(hipblasLt##name, __VA_ARGS__)
#define SETTER(name, kind)                                                            \
  ENTRY(name, (Descriptor * descriptor, int number, const void* value, size_t bytes), \
        set(descriptor, kind, number, value, bytes))

ENTRY(Create, (Descriptor * *handle), *handle = make(Handle, {{kDevice, current_device()}}))
ENTRY(Destroy, (Descriptor * handle), current_device(), unmake(handle, Handle))

ENTRY(MatmulDescCreate, (Descriptor * *operation, int compute, int scale),
      *operation = make(Operation, {{kComputeType, compute},
                                    {kScaleType, scale},
                                    {kTransA, 0},
                                    {kTransB, 0},
                                    {kEpilogue, 1},
                                    {kBias, 0}}))
SETTER(MatmulDescSetAttribute, Operation)
ENTRY(MatmulDescDestroy, (Descriptor * operation), unmake(operation, Operation))

ENTRY(MatrixLayoutCreate,
      (Descriptor * *layout, int type, int64_t rows, int64_t columns, int64_t lead),
      *layout = make(Layout, {{kType, type},
                              {kRows, rows},
                              {kColumns, columns},
                              {kLead, lead},
                              {kBatches, 1},
                              {kBatchOffset, 0}}))
SETTER(MatrixLayoutSetAttribute, Layout)
ENTRY(MatrixLayoutDestroy, (Descriptor * layout), unmake(layout, Layout))

ENTRY(MatmulPreferenceCreate, (Descriptor * *preference),
      *preference = make(
          Preference, {{kWorkspace, 0}, {kReductions, 7}, {5, 256}, {6, 256}, {7, 256}, {8, 256}}))
SETTER(MatmulPreferenceSetAttribute, Preference)
ENTRY(MatmulPreferenceDestroy, (Descriptor * preference), unmake(preference, Preference))

ENTRY(MatmulAlgoGetHeuristic,
      (Descriptor * handle, Descriptor* operation, Descriptor* a, Descriptor* b, Descriptor* c,
       Descriptor* d, Descriptor* preference, int wanted, std::byte* results, int* count),
      machine().expect(wanted > 0, "no algorithm is asked for");
      suggest(Product(handle, operation, {a, b, c, d}), preference, results, count))

ENTRY(Matmul,
      (Descriptor * handle, Descriptor* operation, std::byte* alpha, const void* a,
       Descriptor* a_layout, const void* b, Descriptor* b_layout, std::byte* beta, const void* c,
       Descriptor* c_layout, void* d, Descriptor* d_layout, const Algorithm* algorithm,
       void* workspace, size_t workspace_bytes, void* stream),
      const Product product(handle, operation, {a_layout, b_layout, c_layout, d_layout});
      const int64_t scale = product.settings.at(kScaleType);
      machine().expect(read(scale, alpha) == 1 && read(scale, beta) == 0 && c == d,
                       "a product is scaled");
      check_workspace(*algorithm, std::bit_cast<uint64_t>(workspace), workspace_bytes);
      enqueue(product, {a, b, d}, *algorithm, stream))
// NOLINTEND(readability-identifier-naming,readability-function-size,bugprone-macro-parentheses)

}  // namespace stand_in
