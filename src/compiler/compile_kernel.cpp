#include "compiler/compile_kernel.hpp"

#include <utility>

#include "codegen/codegen.hpp"
#include "compiler/code_memo.hpp"
#include "compiler/pipeline.hpp"
#include "kernel/tile_codec.hpp"
#include "support/disk_cache.hpp"
#include "support/os/build_id.hpp"
#include "target/architecture.hpp"

namespace frit::impl {

/// A row counts by its values too, since a user's file may give a name other ones.
template <>
struct Codec<const Architecture*> {
  static void put(Encoder& out, const Architecture* row) {
    out.put(row->name(), row->instruction_set());
    for (const Capability capability : kAllCapabilities) out.put(row->facts().values[capability]);
  }
};

namespace {

CompiledKernel compile_afresh(const LoweringJob& job, const CompileOptions& options) {
  Lowered lowered = lower_kernel(job).lowered;
  const lane::ThreadBlock block = lowered.function.gpu.value_or(lane::ThreadBlock());
  return {.code = options.memo ? options.memo->code_of(lowered.function, options.target)
                               : generate_code(lowered.function, options.target),
          .tasks = lowered.tasks,
          .scratch_bytes = lowered.scratch_bytes,
          .elements = lowered.elements,
          .nanoseconds_per_element = lowered.nanoseconds_per_element,
          .threads = block.threads,
          .shared_bytes = block.shared_bytes,
          .packings = std::move(lowered.packings),
          .alignments = std::move(lowered.alignments),
          .arguments = std::move(lowered.arguments),
          .stripes = std::move(lowered.stripes)};
}

}  // namespace

CompiledKernel compile_kernel(const LoweringJob& job, const CompileOptions& options) {
  static const ByteSpan kBuild = build_id();
  // A simulated kernel's code depends on the host too, which the key leaves out.
  const bool is_simulated = options.target.gpu && options.target.gpu->is_simulated;
  if (options.cache == nullptr || kBuild.empty() || is_simulated) {
    return compile_afresh(job, options);
  }
  Encoder key;
  key.put_bytes(kBuild);
  key.put(options.target, options.modes, job.departure, job.kernel, job.buffers);
  if (const auto found = options.cache->find(key.bytes())) {
    return Decoder(*found).take<CompiledKernel>();
  }
  CompiledKernel compiled = compile_afresh(job, options);
  Encoder value;
  value.put(compiled);
  options.cache->store(key.bytes(), value.bytes());
  return compiled;
}

}  // namespace frit::impl
