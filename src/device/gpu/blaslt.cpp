#include "device/gpu/blaslt.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "device/gpu/blaslt_api.hpp"
#include "device/gpu/gemm.hpp"
#include "frit/type_codes.hpp"
#include "support/error.hpp"

namespace frit::impl::gpu {
namespace blaslt {
namespace {

/// What NVIDIA recommends since Hopper. An algorithm gets only what it asks for.
constexpr uint64_t kMostWorkspaceBytes = 32 << 20;
constexpr size_t kWorkspaceAlignment = 256;
constexpr size_t kMostPlans = 1024;
constexpr size_t kMostHandles = 64;

using Descriptor = std::unique_ptr<void, int (*)(Handle)>;

struct Api {
  const Library library;
  const Vendor vendor;
  const Dialect& dialect = vendor == Vendor::Cuda ? kCublasLt : kHipblasLt;
#define FRIT_ROW(id, symbol, ...)     \
  const Call<__VA_ARGS__> id{library, \
                             vendor == Vendor::Cuda ? "cublasLt" #symbol : "hipblasLt" #symbol};
  FRIT_BLASLT_CALLS(FRIT_ROW)
#undef FRIT_ROW

  void check(int status, const char* call) const {
    require(status == kStatusSuccess,
            status == dialect.status_alloc_failed ? Status::OutOfMemory : Status::RuntimeError,
            "{} failed with the status {}", call, status);
  }

  template <class... Parameters>
  [[nodiscard]] Descriptor make(const Call<Handle*, Parameters...>& call,
                                const Call<Handle>& unmake,
                                std::type_identity_t<Parameters>... arguments) const {
    Handle handle = nullptr;
    check(call.function(&handle, arguments...), call.name);
    return {handle, unmake.function};
  }

  template <class Value>
  void set(const Call<Handle, int, const void*, size_t>& call, const Descriptor& descriptor,
           Attribute<Value> attribute, std::type_identity_t<Value> value) const {
    const auto* bytes = static_cast<const void*>(&value);
    check(call.function(descriptor.get(), attribute.number, bytes, sizeof(Value)), call.name);
  }

  /// Nothing for a type that the vendor lacks.
  [[nodiscard]] std::optional<int> code_of(DType type) const {
    const platform where = vendor == Vendor::Cuda ? platform::cuda : platform::hip;
    const auto codes = frit::detail::find_codes(static_cast<dtype>(type), where);
    return codes ? std::optional(codes->on(where).value) : std::nullopt;
  }
};

int compute_code(const ComputeTypes& codes, DType factor, FpmathMode mode) {
  if (factor == DType::F64) return codes.f64;
  if (factor != DType::F32) return codes.f32;
  if (!permits_narrowing(mode, NarrowFormat::TF32)) return codes.exact_f32;
  if (permits_narrowing(mode, NarrowFormat::BF16)) return codes.f32_by_bf16;
  return permits_narrowing(mode, NarrowFormat::F16) ? codes.f32_by_f16 : codes.f32_by_tf32;
}

Descriptor describe_operation(const Api& api, const GemmShape& shape) {
  const Dialect& dialect = api.dialect;
  const DType factor = shape.a.dtype;
  Descriptor operation = api.make(api.create_operation, api.destroy_operation,
                                  compute_code(dialect.compute, factor, shape.fpmath),
                                  api.code_of(factor == DType::F64 ? factor : DType::F32).value());
  const auto op_of = [&](const ColumnMajor& matrix) {
    return matrix.is_transposed ? dialect.op_transpose : dialect.op_none;
  };
  api.set(api.set_operation, operation, dialect.transposes_a, op_of(shape.a));
  api.set(api.set_operation, operation, dialect.transposes_b, op_of(shape.b));
  if (shape.has_bias) api.set(api.set_operation, operation, dialect.epilogue, kEpilogueBias);
  return operation;
}

Descriptor describe_layout(const Api& api, const ColumnMajor& matrix, int64_t batches) {
  Descriptor layout =
      api.make(api.create_layout, api.destroy_layout, api.code_of(matrix.dtype).value(),
               matrix.rows, matrix.columns, matrix.column_stride);
  api.set(api.set_layout, layout, api.dialect.batch_count, batches);
  api.set(api.set_layout, layout, api.dialect.batch_stride, matrix.batch_stride);
  return layout;
}

Descriptor describe_preference(const Api& api) {
  Descriptor preference = api.make(api.create_preference, api.destroy_preference);
  api.set(api.set_preference, preference, api.dialect.most_workspace, kMostWorkspaceBytes);
  if (const std::optional<SearchLimits>& limits = api.dialect.limits) {
    // The other schemes round the partial sums of a split depth to the product's type.
    api.set(api.set_preference, preference, limits->reductions, kReductionInComputeType);
    for (const Attribute<uint32_t> alignment : limits->alignments) {
      api.set(api.set_preference, preference, alignment, kGemmAlignment);
    }
  }
  return preference;
}

/// How to compute the products of one shape.
struct Plan {
  Plan(const Api& api, const GemmShape& shape)
      : operation(describe_operation(api, shape)),
        a(describe_layout(api, shape.a, shape.batches)),
        b(describe_layout(api, shape.b, shape.batches)),
        product(describe_layout(api, shape.product, shape.batches)) {}

  Descriptor operation;
  Descriptor a;
  Descriptor b;
  Descriptor product;
  Heuristic choice{};
  std::mutex mutex;  ///< The operation holds the address of the bias, from one call to the next.
};

/// The library, opened for one device.
class Session {
 public:
  Session(std::span<const char* const> files, Vendor vendor) : api_{Library(files), vendor} {}

  /// Gives false if the library has no algorithm for it.
  bool try_queue(const Gemm& gemm, const MatmulLibrary::Caller& caller, Handle stream) {
    Handle handle = handle_for(caller);
    const std::shared_ptr<Plan> plan = handle == nullptr ? nullptr : plan_for(gemm, handle);
    if (!plan) return false;
    const size_t bytes = plan->choice.workspace_bytes(api_.dialect);
    void* workspace = nullptr;
    if (bytes > 0) {
      size_t room = bytes + kWorkspaceAlignment;
      workspace = caller.borrow(static_cast<int64_t>(room));
      std::align(kWorkspaceAlignment, bytes, workspace, room);
    }

    static constexpr std::array<float, 2> kSingles{0, 1};
    static constexpr std::array<double, 2> kDoubles{0, 1};
    const auto scale = [&](int value) -> const void* {
      if (gemm.shape.a.dtype == DType::F64) return &kDoubles[value];
      return &kSingles[value];
    };
    const std::scoped_lock lock(plan->mutex);
    point_to_bias(*plan, gemm);
    api_.check(api_.multiply.function(handle, plan->operation.get(), scale(1), gemm.a,
                                      plan->a.get(), gemm.b, plan->b.get(), scale(0), gemm.product,
                                      plan->product.get(), gemm.product, plan->product.get(),
                                      plan->choice.algorithm(), workspace, bytes, stream),
               api_.multiply.name);
    return true;
  }

 private:
  /// Null if none can be had. A failure to start is final, so that equal runs give equal bits.
  [[nodiscard]] Handle handle_for(const MatmulLibrary::Caller& caller) {
    const bool owns_memory = api_.dialect.handle_owns_device_memory;
    Handle stream = owns_memory ? caller.stream : nullptr;
    const std::scoped_lock lock(mutex_);
    if (const auto known = handles_.find(stream); known != handles_.end())
      return known->second.get();
    if ((owns_memory && caller.is_captured) || handles_.size() >= kMostHandles) return nullptr;
    Descriptor& handle = handles_.try_emplace(stream, nullptr, api_.destroy.function).first->second;
    Handle made = nullptr;
    if (api_.create.function(&made) == kStatusSuccess) handle.reset(made);
    return handle.get();
  }

  void point_to_bias(const Plan& plan, const Gemm& gemm) const {
    if (gemm.shape.has_bias)
      api_.set(api_.set_operation, plan.operation, api_.dialect.bias, gemm.bias);
  }

  [[nodiscard]] std::shared_ptr<Plan> plan_for(const Gemm& gemm, Handle handle) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = plans_.find(gemm.shape); known != plans_.end()) return known->second;
    if (plans_.size() >= kMostPlans) plans_.clear();
    return plans_.emplace(gemm.shape, make_plan(gemm, handle)).first->second;
  }

  [[nodiscard]] std::shared_ptr<Plan> make_plan(const Gemm& gemm, Handle handle) const {
    if (!api_.code_of(gemm.shape.a.dtype) || !api_.code_of(gemm.shape.b.dtype)) return nullptr;
    auto plan = std::make_shared<Plan>(api_, gemm.shape);
    point_to_bias(*plan, gemm);
    int found = 0;
    const int status = api_.find_algorithms.function(
        handle, plan->operation.get(), plan->a.get(), plan->b.get(), plan->product.get(),
        plan->product.get(), describe_preference(api_).get(), 1, &plan->choice, &found);
    // The generated kernel serves whatever the library objects to.
    const bool is_offered = status == kStatusSuccess && found > 0 &&
                            plan->choice.status(api_.dialect) == kStatusSuccess;
    return is_offered ? plan : nullptr;
  }

  const Api api_;
  std::mutex mutex_;
  std::map<Handle, Descriptor> handles_;  ///< By stream.
  std::map<GemmShape, std::shared_ptr<Plan>> plans_;
};

class LazyLibrary final : public MatmulLibrary {
 public:
  LazyLibrary(const Context& context, Vendor vendor, std::vector<const char*> files)
      : context_(context), vendor_(vendor), files_(std::move(files)) {}
  LazyLibrary(const LazyLibrary&) = delete;
  LazyLibrary& operator=(const LazyLibrary&) = delete;

  ~LazyLibrary() override {
    if (!session_) return;
    const Scope scope(context_, std::nothrow);
    session_.reset();
  }

  [[nodiscard]] bool try_queue(const PlainMatmul& matmul, const KernelCall& call,
                               const Caller& caller) override {
    const std::optional<Gemm> gemm = as_large_gemm(matmul, call);
    if (!gemm) return false;
    const Scope scope(context_);  // The library may allocate, and load its kernels.
    Session* session = started();
    return session != nullptr && session->try_queue(*gemm, caller, call.stream);
  }

 private:
  /// Null if the library is missing.
  Session* started() {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(has_tried_, true)) return session_.get();
    try {
      session_ = std::make_unique<Session>(files_, vendor_);
    } catch (const Error&) {
      return nullptr;
    }
    return session_.get();
  }

  const Context& context_;
  Vendor vendor_;
  std::vector<const char*> files_;
  std::mutex mutex_;
  bool has_tried_ = false;
  std::unique_ptr<Session> session_;
};

}  // namespace
}  // namespace blaslt

std::unique_ptr<MatmulLibrary> make_blaslt(const Context& context, Vendor vendor,
                                           std::vector<const char*> files) {
  return std::make_unique<blaslt::LazyLibrary>(context, vendor, std::move(files));
}

}  // namespace frit::impl::gpu
