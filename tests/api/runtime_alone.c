/* Runs runtime_alone.frit, saved as its argument, and compares it with plain loops. It needs only
 * frit::runtime, so it also builds for other processors. */
#include <frit/frit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { Rows = 1001, Depth = 37, Columns = 53 };

static float x[Rows][Depth];
static float y[Rows][Columns];

static void check(frit_status_t status) {
  if (status == frit_success) return;
  fprintf(stderr, "%s\n", frit_last_error());
  exit(EXIT_FAILURE);
}

static int wrong_in_row(int row) {
  double powers[Columns];
  double total = 0;
  for (int column = 0; column < Columns; ++column) {
    double sum = 0;
    for (int k = 0; k < Depth; ++k) sum += x[row][k] * sin((k * Columns) + column);
    powers[column] = exp(sum * (1 + erf(sum / sqrt(2))) / 2);
    total += powers[column];
  }
  int wrong = 0;
  for (int column = 0; column < Columns; ++column) {
    wrong += !(fabs((y[row][column] * total / powers[column]) - 1) < 1e-5);
  }
  return wrong;
}

int main(int argc, char** argv) {
  frit_engine_t engine = NULL;
  frit_stream_t stream = NULL;
  frit_executable_t executable = NULL;
  check(frit_engine_create(&engine, frit_cpu, 0));
  check(frit_stream_create(&stream, engine, frit_stream_default_flags));
  check(frit_executable_load(&executable, engine, argc > 1 ? argv[1] : NULL));

  for (int row = 0; row < Rows; ++row) {
    for (int k = 0; k < Depth; ++k) x[row][k] = (float)cos(row + (k * k));
  }
  const frit_buffer_t input = {x, frit_f32, 2, (int64_t[]){Rows, Depth}, (int64_t[]){Depth, 1}};
  const frit_buffer_t output = {y, frit_f32, 2, (int64_t[]){Rows, Columns},
                                (int64_t[]){Columns, 1}};
  check(frit_executable_run_buffers(executable, stream, 1, &input, 1, &output, 0, NULL));
  check(frit_stream_wait(stream));
  frit_executable_destroy(executable);
  frit_stream_destroy(stream);
  frit_engine_destroy(engine);

  int wrong = 0;
  for (int row = 0; row < Rows; ++row) wrong += wrong_in_row(row);
  printf("%d of %d elements are wrong\n", wrong, Rows * Columns);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
