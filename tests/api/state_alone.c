/* Runs state_alone.frit, saved as its argument with `all` tied to `seen`, on frit::runtime. */
#include <frit/frit.h>
#include <stdio.h>
#include <stdlib.h>

static void check(frit_status_t status) {
  if (status == frit_success) return;
  fprintf(stderr, "%s\n", frit_last_error());
  exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  frit_engine_t engine = NULL;
  frit_stream_t stream = NULL;
  frit_executable_t executable = NULL;
  frit_state_t state = NULL;
  check(frit_engine_create(&engine, frit_cpu, 0));
  check(frit_stream_create(&stream, engine, frit_stream_default_flags));
  check(frit_executable_load(&executable, engine, argc > 1 ? argv[1] : NULL));
  check(frit_state_create(&state, executable, 0, NULL));

  int32_t x[2] = {0, 7};
  int32_t totals[2];
  frit_tensor_t input = NULL;
  frit_tensor_t output = NULL;
  check(frit_tensor_wrap(&input, engine, frit_i32, 2, (int64_t[]){2, 1}, NULL, x));
  check(frit_tensor_wrap(&output, engine, frit_i32, 1, (int64_t[]){2}, NULL, totals));
  for (x[0] = 1; x[0] <= 100; ++x[0]) check(frit_state_run(state, stream, 1, &input, 1, &output));
  printf("%d and %d\n", totals[0], totals[1]);

  frit_tensor_destroy(input);
  frit_tensor_destroy(output);
  frit_state_destroy(state);
  frit_executable_destroy(executable);
  frit_stream_destroy(stream);
  frit_engine_destroy(engine);
  return EXIT_SUCCESS;
}
