/* Runs a saved executable that calls an op of this program, from memory and by name. */
#include <frit/frit.h>
#include <stdio.h>

static frit_status_t infer_like_operand(void* context, frit_op_use_t* use) {
  (void)context;
  return use->add_result(use, &use->operands[0]);
}

static frit_status_t run_total(void* context, const frit_op_call_t* call) {
  const int32_t* terms = call->operands[0].data;
  int32_t* totals = call->results[0].data;
  (void)context;
  for (int64_t k = 0; k < call->operands[0].shape[0]; ++k) {
    totals[k] = terms[k] + (k == 0 ? 0 : totals[k - 1]);
    if (totals[k] > call->attributes[0].integers[0])
      return frit_op_fail(frit_invalid_shape, "too much");
  }
  return frit_success;
}

static void run_on(frit_executable_t program, frit_engine_t cpu, const int32_t* numbers,
                   int64_t count) {
  frit_stream_t stream = NULL;
  frit_named_tensor_t x = {"x", NULL};
  frit_named_tensor_t y = {"y", NULL};
  frit_buffer_t result;
  frit_stream_create(&stream, cpu, frit_stream_default_flags);
  frit_tensor_wrap_constant(&x.tensor, cpu, frit_i32, 1, &count, NULL, numbers);
  const frit_status_t status = frit_executable_run_by_name(program, stream, 1, &x, 1, &y, 0, NULL);
  if (status == frit_success) {
    frit_tensor_get_buffer(y.tensor, &result);
    for (int64_t k = 0; k < count; ++k) printf("%d ", ((int32_t*)result.data)[k]);
  } else {
    printf("status %d, %s\n", (int)status, frit_last_error());
  }
  frit_tensor_destroy(x.tensor);
  frit_tensor_destroy(y.tensor);
  frit_stream_destroy(stream);
}

int main(int argc, char** argv) {
  static char contents[1 << 20];
  static const int32_t kNumbers[] = {1, 2, 3, 50};
  const frit_op_t op = {"running_total", NULL, infer_like_operand, run_total};
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL) return 2;
  const size_t size = fread(contents, 1, sizeof contents, file);
  fclose(file);

  frit_engine_t cpu = NULL;
  frit_executable_t program = NULL;
  if (frit_engine_create(&cpu, frit_cpu, 0) != frit_success ||
      frit_op_register(&op) != frit_success ||
      frit_executable_load_memory(&program, cpu, contents, size) != frit_success) {
    puts(frit_last_error());
    return 1;
  }
  run_on(program, cpu, kNumbers, 3);
  run_on(program, cpu, kNumbers, 4);
  frit_executable_destroy(program);
  frit_engine_destroy(cpu);
  return 0;
}
