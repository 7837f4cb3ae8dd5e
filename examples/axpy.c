/* y = a * x + y, in place, through the C API and the text form. */
#include <frit/frit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* const kSource =
    "frit 1\n"
    "size n\n"
    "scalar a: f32\n"
    "input x: f32[n]\n"
    "input y: f32[n]\n"
    "output sum = add(mul(a, x), y) reuses=y\n";

static void check(frit_status_t status) {
  if (status == frit_success) return;
  fprintf(stderr, "%s\n", frit_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  frit_engine_t engine = NULL;
  frit_stream_t stream = NULL;
  frit_graph_t graph = NULL;
  frit_executable_t axpy = NULL;
  check(frit_engine_create(&engine, frit_cpu, 0));
  check(frit_stream_create(&stream, engine, frit_stream_default_flags));
  check(frit_graph_parse(&graph, kSource, strlen(kSource)));
  check(frit_executable_create(&axpy, engine, graph, NULL));

  float a = 2;
  float x[] = {1, 2, 3};
  float y[] = {10, 20, 30};
  const int64_t length = 3;
  const int64_t stride = 1;
  const frit_buffer_t inputs[] = {
      {&a, frit_f32, 0, NULL, NULL},
      {x, frit_f32, 1, &length, &stride},
      {y, frit_f32, 1, &length, &stride},
  };
  check(frit_executable_run_buffers(axpy, stream, 3, inputs, 1, &inputs[2], 0, NULL));
  check(frit_stream_wait(stream));
  printf("%g %g %g\n", y[0], y[1], y[2]);

  frit_executable_destroy(axpy);
  frit_graph_destroy(graph);
  frit_stream_destroy(stream);
  frit_engine_destroy(engine);
  return EXIT_SUCCESS;
}
