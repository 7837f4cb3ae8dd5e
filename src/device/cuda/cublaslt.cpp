#include "device/cuda/cublaslt.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "device/cuda/cublaslt_api.hpp"
#include "device/cuda/gemm.hpp"
#include "frit/type_codes.hpp"
#include "support/error.hpp"

namespace frit::impl::cublaslt {
namespace {

using cuda::ColumnMajor;
using cuda::Gemm;
using cuda::GemmShape;
using gpu::Call;

/// What NVIDIA recommends since Hopper. An algorithm gets only what it asks for.
constexpr uint64_t kMostWorkspaceBytes = 32 << 20;
constexpr size_t kWorkspaceAlignment = 256;
constexpr size_t kMostPlans = 1024;

struct Api {
  const gpu::Library library;
#define FRIT_ROW(id, symbol, ...) const Call<__VA_ARGS__> id{library, #symbol};
  FRIT_CUBLASLT_CALLS(FRIT_ROW)
#undef FRIT_ROW
};

void check_status(int status, const char* call) {
  require(status == kStatusSuccess,
          status == kStatusAllocFailed ? Status::OutOfMemory : Status::RuntimeError,
          "{} failed with the status {}", call, status);
}

using Descriptor = std::unique_ptr<void, int (*)(Handle)>;

template <class... Parameters>
Descriptor create(const Call<Handle*, Parameters...>& call, const Call<Handle>& destroy,
                  std::type_identity_t<Parameters>... arguments) {
  Handle handle = nullptr;
  check_status(call.function(&handle, arguments...), call.name);
  return {handle, destroy.function};
}

template <class Value>
void set(const Call<Handle, int, const void*, size_t>& call, const Descriptor& descriptor,
         Attribute<Value> attribute, std::type_identity_t<Value> value) {
  check_status(call.function(descriptor.get(), attribute.number, &value, sizeof(value)), call.name);
}

int cuda_data_type(DType type) {
  return frit::detail::find_codes(static_cast<dtype>(type), platform::cuda).value().cuda.value;
}

int compute_code(DType factor, FpmathMode mode) {
  if (factor == DType::F64) return kCompute64F;
  if (factor != DType::F32) return kCompute32F;
  // The plain code would let variables of the environment narrow the factors.
  if (!permits_narrowing(mode, NarrowFormat::TF32)) return kCompute32FPedantic;
  if (permits_narrowing(mode, NarrowFormat::BF16)) return kCompute32FFast16BF;
  return permits_narrowing(mode, NarrowFormat::F16) ? kCompute32FFast16F : kCompute32FFastTF32;
}

Descriptor describe_operation(const Api& api, const GemmShape& shape) {
  Descriptor operation =
      create(api.create_operation, api.destroy_operation, compute_code(shape.a.dtype, shape.fpmath),
             cuda_data_type(compute_type(shape.a.dtype)));
  const auto op_of = [](const ColumnMajor& x) { return x.is_transposed ? kOpTranspose : kOpNone; };
  set(api.set_operation, operation, kOperationTransposesA, op_of(shape.a));
  set(api.set_operation, operation, kOperationTransposesB, op_of(shape.b));
  return operation;
}

Descriptor describe_layout(const Api& api, const ColumnMajor& matrix, int64_t batches) {
  Descriptor layout = create(api.create_layout, api.destroy_layout, cuda_data_type(matrix.dtype),
                             matrix.rows, matrix.columns, matrix.column_stride);
  set(api.set_layout, layout, kLayoutBatchCount, batches);
  set(api.set_layout, layout, kLayoutBatchStride, matrix.batch_stride);
  return layout;
}

Descriptor describe_preference(const Api& api) {
  Descriptor preference = create(api.create_preference, api.destroy_preference);
  set(api.set_preference, preference, kPreferenceMostWorkspace, kMostWorkspaceBytes);
  // The other schemes round the partial sums of a split depth to the product's type.
  set(api.set_preference, preference, kPreferenceReductions, kReductionInComputeType);
  for (const Attribute<uint32_t> alignment : kPreferenceAlignments) {
    set(api.set_preference, preference, alignment, cuda::kGemmAlignment);
  }
  return preference;
}

/// How to compute the products of one shape.
struct Plan {
  Descriptor operation;
  Descriptor a;
  Descriptor b;
  Descriptor product;
  Heuristic choice{};
};

/// The library, started on one device.
class Session {
 public:
  explicit Session(std::span<const char* const> files)
      : api_{gpu::Library(files)}, handle_(create(api_.create, api_.destroy)) {}

  /// Null if the library has no algorithm for `shape`.
  std::shared_ptr<const Plan> plan_for(const GemmShape& shape) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = plans_.find(shape); known != plans_.end()) return known->second;
    if (plans_.size() >= kMostPlans) plans_.clear();
    return plans_.emplace(shape, make_plan(shape)).first->second;
  }

  void queue(const Plan& plan, const Gemm& gemm, void* workspace, Handle stream) const {
    static constexpr std::array<float, 2> kSingles{0, 1};
    static constexpr std::array<double, 2> kDoubles{0, 1};
    const auto scale = [&](int value) -> const void* {
      if (gemm.shape.a.dtype == DType::F64) return &kDoubles[value];
      return &kSingles[value];
    };
    check_status(
        api_.multiply.function(handle_.get(), plan.operation.get(), scale(1), gemm.a, plan.a.get(),
                               gemm.b, plan.b.get(), scale(0), gemm.product, plan.product.get(),
                               gemm.product, plan.product.get(), &plan.choice.algorithm, workspace,
                               plan.choice.workspace_bytes, stream),
        api_.multiply.name);
  }

 private:
  [[nodiscard]] std::shared_ptr<const Plan> make_plan(const GemmShape& shape) const {
    Plan plan{describe_operation(api_, shape), describe_layout(api_, shape.a, shape.batches),
              describe_layout(api_, shape.b, shape.batches),
              describe_layout(api_, shape.product, shape.batches)};
    int found = 0;
    const int status = api_.find_algorithms.function(
        handle_.get(), plan.operation.get(), plan.a.get(), plan.b.get(), plan.product.get(),
        plan.product.get(), describe_preference(api_).get(), 1, &plan.choice, &found);
    // The generated kernel serves whatever the library objects to.
    if (status != kStatusSuccess || found == 0 || plan.choice.status != kStatusSuccess) return {};
    return std::make_shared<const Plan>(std::move(plan));
  }

  const Api api_;
  Descriptor handle_;
  std::mutex mutex_;
  std::map<GemmShape, std::shared_ptr<const Plan>> plans_;
};

class LazyLibrary final : public gpu::MatmulLibrary {
 public:
  LazyLibrary(const gpu::Context& context, std::vector<const char*> files)
      : context_(context), files_(std::move(files)) {}
  LazyLibrary(const LazyLibrary&) = delete;
  LazyLibrary& operator=(const LazyLibrary&) = delete;

  ~LazyLibrary() override {
    if (!session_) return;
    const gpu::Scope scope(context_, std::nothrow);
    session_.reset();
  }

  [[nodiscard]] bool try_queue(const PlainMatmul& matmul, const KernelCall& call,
                               const Borrow& borrow) override {
    const std::optional<Gemm> gemm = cuda::as_large_gemm(matmul, call);
    if (!gemm || !start()) return false;
    const std::shared_ptr<const Plan> plan = session_->plan_for(gemm->shape);
    if (!plan) return false;
    void* workspace = nullptr;
    if (const size_t bytes = plan->choice.workspace_bytes; bytes > 0) {
      size_t room = bytes + kWorkspaceAlignment;
      workspace = borrow(static_cast<int64_t>(room));
      std::align(kWorkspaceAlignment, bytes, workspace, room);
    }
    session_->queue(*plan, *gemm, workspace, call.stream);
    return true;
  }

 private:
  /// It is tried once, so that equal runs give equal bits.
  bool start() {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(has_tried_, true)) return session_.has_value();
    try {
      session_.emplace(files_);
    } catch (const Error&) {
      return false;
    }
    return true;
  }

  const gpu::Context& context_;
  std::vector<const char*> files_;
  std::mutex mutex_;
  bool has_tried_ = false;
  std::optional<Session> session_;
};

}  // namespace

std::unique_ptr<gpu::MatmulLibrary> make_library(const gpu::Context& context,
                                                 std::vector<const char*> files) {
  return std::make_unique<LazyLibrary>(context, std::move(files));
}

}  // namespace frit::impl::cublaslt
