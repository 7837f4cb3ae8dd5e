/* Runs matrix_units_alone.frit, saved as its argument, and compares it with plain loops. It needs
 * only frit::runtime, so it can check the dot instructions of other processors under an emulator.
 */
#include <frit/frit.h>
#include <stdio.h>
#include <stdlib.h>

enum { Rows = 37, Depth = 104, Columns = 53 };
enum { Unsigned, Mixed, Signed, Narrow, OddMixed, OddNarrow, Outputs };

static const int kDepths[Outputs] = {Depth, Depth, Depth, Depth, 100, 102};

static uint8_t a[Rows][Depth];
static uint8_t b[Depth][Columns];
static int32_t sums[Outputs][Rows][Columns];

static void check(frit_status_t status) {
  if (status == frit_success) return;
  fprintf(stderr, "%s\n", frit_last_error());
  exit(EXIT_FAILURE);
}

static int32_t expected(int output, int row, int column) {
  int32_t sum = 0;
  const int is_right_signed = output == Mixed || output == Signed || output == OddMixed;
  for (int k = 0; k < kDepths[output]; ++k) {
    const int left = output == Signed ? (int8_t)a[row][k] : a[row][k];
    sum += left * (is_right_signed ? (int8_t)b[k][column] : b[k][column]);
  }
  return sum;
}

int main(int argc, char** argv) {
  frit_engine_t engine = NULL;
  frit_stream_t stream = NULL;
  frit_executable_t executable = NULL;
  check(frit_engine_create(&engine, frit_cpu, 0));
  check(frit_stream_create(&stream, engine, frit_stream_default_flags));
  check(frit_executable_load(&executable, engine, argc > 1 ? argv[1] : NULL));

  for (int k = 0; k < Depth; ++k) {
    for (int row = 0; row < Rows; ++row) a[row][k] = (uint8_t)(255 - (row * k));
    for (int column = 0; column < Columns; ++column)
      b[k][column] = (uint8_t)(128 + (column * k * k));
  }
  const frit_buffer_t inputs[] = {
      {a, frit_u8, 2, (int64_t[]){Rows, Depth}, (int64_t[]){Depth, 1}},
      {b, frit_u8, 2, (int64_t[]){Depth, Columns}, (int64_t[]){Columns, 1}}};
  const int64_t sizes[] = {Rows, Columns};
  const int64_t strides[] = {Columns, 1};
  frit_buffer_t outputs[Outputs];
  for (int output = 0; output < Outputs; ++output) {
    outputs[output] = (frit_buffer_t){sums[output], frit_i32, 2, sizes, strides};
  }
  check(frit_executable_run_buffers(executable, stream, 2, inputs, Outputs, outputs, 0, NULL));
  check(frit_stream_wait(stream));
  frit_executable_destroy(executable);
  frit_stream_destroy(stream);
  frit_engine_destroy(engine);

  int wrong = 0;
  for (int output = 0; output < Outputs; ++output) {
    for (int at = 0; at < Rows * Columns; ++at) {
      wrong +=
          sums[output][at / Columns][at % Columns] != expected(output, at / Columns, at % Columns);
    }
  }
  printf("%d of %d sums are wrong\n", wrong, Outputs * Rows * Columns);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
