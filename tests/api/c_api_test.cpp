// What only a caller of the C API can do, or do wrong.
#include <thread>

#include "failure.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Calls `function` with a null or a zero for every argument.
template <class... Parameters>
frit_status_t with_nulls(frit_status_t (*function)(Parameters...)) {
  return function(Parameters{}...);
}

template <class... Functions>
std::vector<frit_status_t> each_with_nulls(Functions... functions) {
  return {with_nulls(functions)...};
}

TEST(CApi, NullArgumentsAreRefused) {
  EXPECT_THAT(
      each_with_nulls(
          frit_dtype_get_name, frit_dtype_get_bits, frit_dtype_get_kind, frit_dtype_from_name,
          frit_dtype_get_torch_name, frit_dtype_to_cuda, frit_dtype_from_cuda, frit_dtype_to_dlpack,
          frit_dtype_from_dlpack, frit_dtype_is_available, frit_engine_create,
          frit_engine_create_by_name, frit_engine_get_kind, frit_stream_create,
          frit_stream_get_engine, frit_stream_wait, frit_tensor_create, frit_tensor_wrap,
          frit_tensor_get_buffer, frit_graph_create, frit_graph_parse, frit_graph_print,
          frit_graph_add_symbol, frit_graph_add_input, frit_graph_add_output, frit_graph_add_update,
          frit_graph_add_scalar, frit_graph_add_constant, frit_graph_apply, frit_graph_set_label,
          frit_value_get_dtype, frit_value_get_shape, frit_options_create, frit_options_set_target,
          frit_options_set_fusion, frit_graph_emit, frit_graph_explain, frit_executable_create,
          frit_executable_get_signature, frit_executable_get_kernel_count, frit_executable_run,
          frit_executable_run_buffers, frit_executable_infer_outputs, frit_executable_make_inputs,
          frit_executable_check, frit_engine_create_with_allocator,
          frit_stream_create_with_thread_pool, frit_stream_get_kernel_times,
          frit_stream_reset_profiling, frit_event_wait, frit_event_has_ended,
          frit_executable_submit, frit_executable_get_workspace_size, frit_engine_why_no_gpu,
          frit_stream_wrap, frit_stream_get_native, frit_stream_follow, frit_tensor_get_device,
          frit_tensor_copy),
      ::testing::Each(frit_invalid_arguments));
}

TEST(CApi, DestroyingNullDoesNothing) {
  EXPECT_THAT(each_with_nulls(frit_text_destroy, frit_engine_destroy, frit_stream_destroy,
                              frit_tensor_destroy, frit_graph_destroy, frit_options_destroy,
                              frit_executable_destroy, frit_event_destroy),
              ::testing::Each(frit_success));
}

TEST(CApi, EachThreadHasItsOwnLastError) {
  frit_engine_t never = nullptr;
  EXPECT_EQ(frit_engine_create_by_name(&never, "mine"), frit_invalid_arguments);
  std::jthread([&] {
    EXPECT_STREQ(frit_last_error(), "");
    frit_engine_create_by_name(&never, "theirs");
  }).join();
  EXPECT_THAT(frit_last_error(), HasSubstr("'mine'"));
  EXPECT_EQ(never, nullptr);
}

TEST(CApi, UnknownAndContradictoryStreamFlagsAreRefused) {
  frit_stream_t never = nullptr;
  for (const unsigned flags : {0U, 3U, 7U, 33U, 64U}) {
    EXPECT_EQ(frit_stream_create(&never, engine("cpu").get(), flags), frit_invalid_arguments);
  }
}

TEST(CApi, MissingCallbacksAreRefused) {
  frit_engine_t no_engine = nullptr;
  const frit_allocator_t memory{};
  EXPECT_EQ(frit_engine_create_with_allocator(&no_engine, frit_cpu, 0, &memory),
            frit_invalid_arguments);
  frit_stream_t no_stream = nullptr;
  const frit_thread_pool_t pool{.thread_count = 2};
  EXPECT_EQ(frit_stream_create_with_thread_pool(&no_stream, engine("cpu").get(), 1, &pool),
            frit_invalid_arguments);
}

class CRun : public ::testing::Test {
 protected:
  engine cpu{"cpu"};
  stream queue{cpu};
  executable program{cpu, graph::parse(R"(frit 1
    size n
    input x: f32[n, 2]
    output negated = neg(x) strides=[1, n]
    output totals = sum(x, axes=[1]))")};
  std::array<float, 6> x{1, 2, 3, 4, 5, 6};
  tensor input = tensor::wrap(cpu, x.data(), {3, 2});
};

TEST_F(CRun, InfersOutputsWithoutData) {
  const frit_buffer_t described{nullptr, frit_f32, 2, input.shape().data(), input.strides().data()};
  std::array<int64_t, 3> shapes{};
  std::array<int64_t, 3> strides{};
  ASSERT_EQ(frit_executable_infer_outputs(program.get(), 1, &described, 0, nullptr, shapes.data(),
                                          strides.data()),
            frit_success);
  EXPECT_THAT(shapes, ElementsAre(3, 2, 3));
  EXPECT_THAT(strides, ElementsAre(1, 3, 1));
}

TEST_F(CRun, AllocatesOnlyTheNullOutputsAndOnlyOnSuccess) {
  std::array<float, 3> totals{};
  const tensor own = tensor::wrap(cpu, totals.data(), {3});
  frit_tensor_t given = input.get();
  const auto run = [&](int input_count, std::array<frit_tensor_t, 2>& outputs) {
    return frit_executable_run(program.get(), queue.get(), input_count, &given, 2, outputs.data(),
                               0, nullptr);
  };

  std::array<frit_tensor_t, 2> outputs{nullptr, input.get()};
  EXPECT_EQ(run(1, outputs), frit_invalid_shape);
  EXPECT_EQ(run(-1, outputs), frit_invalid_arguments);
  EXPECT_EQ(outputs[0], nullptr);

  outputs[1] = own.get();
  ASSERT_EQ(run(1, outputs), frit_success);
  EXPECT_EQ(tensor(outputs[0]).data<float>()[1], -3);
  EXPECT_THAT(totals, ElementsAre(3, 7, 11));
}

TEST_F(CRun, SubmitsWithOrWithoutAnEventButNeverAfterANullOne) {
  stream background(cpu, stream::flags::out_of_order | stream::flags::profiling);
  frit_tensor_t given = input.get();
  std::array<frit_tensor_t, 2> outputs{};
  frit_event_t missing = nullptr;
  frit_run_t run{1, &given, 2, outputs.data(), 0, nullptr, 1, &missing};
  EXPECT_EQ(frit_executable_submit(program.get(), background.get(), &run, nullptr),
            frit_invalid_arguments);
  EXPECT_STREQ(frit_last_error(), "after[0] is null");

  run.after_count = 0;
  ASSERT_EQ(frit_executable_submit(program.get(), background.get(), &run, nullptr), frit_success);
  const std::vector<tensor> results(outputs.begin(), outputs.end());
  background.wait();
  EXPECT_EQ(results[1].data<float>()[2], 11);

  size_t count = 0;
  EXPECT_EQ(frit_stream_get_kernel_times(background.get(), 0, nullptr, &count), frit_success);
  EXPECT_EQ(count, program.kernel_count());
  EXPECT_EQ(frit_stream_get_kernel_times(background.get(), 1, nullptr, &count),
            frit_invalid_arguments);
}

}  // namespace
}  // namespace frit
