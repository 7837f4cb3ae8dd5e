/* Runs steps_alone.frit, saved as its argument, with only frit::runtime, and prints its output,
 * whose length the run computes. */
#include <frit/frit.h>
#include <stdio.h>

int main(int argc, char** argv) {
  frit_engine_t engine = NULL;
  frit_stream_t stream = NULL;
  frit_executable_t executable = NULL;
  int64_t count = 5;
  frit_tensor_t input = NULL;
  frit_tensor_t output = NULL;
  frit_buffer_t made;
  if (frit_engine_create(&engine, frit_cpu, 0) ||
      frit_stream_create(&stream, engine, frit_stream_default_flags) ||
      frit_executable_load(&executable, engine, argc > 1 ? argv[1] : NULL) ||
      frit_tensor_wrap(&input, engine, frit_i64, 0, NULL, NULL, &count) ||
      frit_executable_run(executable, stream, 1, &input, 1, &output, 0, NULL) ||
      frit_tensor_get_buffer(output, &made)) {
    fprintf(stderr, "%s\n", frit_last_error());
    return 1;
  }
  for (int k = 0; k < made.shape[0]; ++k) printf("%d ", (int)((const int64_t*)made.data)[k]);
  printf("\n");
  frit_tensor_destroy(output);
  frit_tensor_destroy(input);
  frit_executable_destroy(executable);
  frit_stream_destroy(stream);
  frit_engine_destroy(engine);
  return 0;
}
