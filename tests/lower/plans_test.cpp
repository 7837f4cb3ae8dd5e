// Plans as data.
#include <gmock/gmock.h>

#include "compiler/pipeline.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/graphs.hpp"
#include "kernel/tile_codec.hpp"

namespace frit::impl::testing {
namespace {

constexpr std::string_view kEveryForm = R"(
  input x: f32[70, 96]
  input w: f32[96, 130]
  output product = matmul(abs(x), abs(w))
  output turned = exp(permute(w, axes=[1, 0]))
  output attended = attention(x, x, abs(x))
  output running = cumsum(abs(x), axis=1)
  best, at = top_k(w, k=3)
  output best)";

TEST(Plans, ComeBackFromTheirBytesAndGiveTheSameCode) {
  for (const std::string_view target : {"avx2", "sm_90"}) {
    const CompileOptions options{.target = find_target(target)};
    for (const ScheduledKernel& kernel :
         make_schedule(prepare(graph_of(kEveryForm), options), options).kernels) {
      for (const int rank : {0, 1, 2}) {
        const LoweringJob job{
            kernel.bound.kernel, options.target, kernel.buffers, {}, {.rank = rank}};
        const KernelPlan plan = choose_plan(job);
        Encoder bytes;
        bytes.put(plan);
        const auto stored = Decoder(bytes.bytes()).take<KernelPlan>();
        EXPECT_EQ(to_string(lower(job, stored).function), to_string(lower(job, plan).function));
      }
    }
  }
}

TEST(Plans, DeparturesGiveOtherCodeAndTheSameResults) {
  const Graph graph = graph_of(kEveryForm);
  const int kernels = checked_kernel_count(graph);
  for (const Departure departure : {Departure{.rank = 1},
                                    {.rank = 100},
                                    {.most_vectors = 1, .rows = -2, .columns = -3},
                                    {.rows = 2,
                                     .columns = 3,
                                     .depth = -2,
                                     .flips_streaming = true,
                                     .omits_prefetches = true}}) {
    EXPECT_NE(emit_listing(graph, {.departure = departure}, Listing::Kernel),
              emit_listing(graph, {}, Listing::Kernel));
    EXPECT_EQ(checked_kernel_count(graph, {Trial{}}, {{.departure = departure}}), kernels);
  }
}

}  // namespace
}  // namespace frit::impl::testing
