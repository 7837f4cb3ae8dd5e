/* What the C fragments of the docs take for granted. */
#include <frit/frit.h>
#include <frit/inspect.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static frit_engine_t engine;
static frit_stream_t stream;
static frit_graph_t graph;
static frit_options_t options;
static frit_executable_t add, program;
static frit_tensor_t w, inputs[2], features;
static frit_event_t earlier;

static void check(frit_status_t status) {
  if (status == frit_success) return;
  fprintf(stderr, "%s\n", frit_last_error());
  exit(EXIT_FAILURE);
}

/* The caller frees the result. */
static void* read_file(const char* path, size_t* size) {
  enum { kLargestFile = 1 << 16 };
  void* contents = malloc(kLargestFile);
  FILE* file = fopen(path, "rb");
  *size = fread(contents, 1, kLargestFile, file);
  fclose(file);
  return contents;
}

static void give(void) {
  static float numbers[3];
  const char* text = "frit 1\ninput x: f32[3]\ninput w: f32[3]\noutput y = add(x, w)";
  const int64_t length = 3, stride = 1, row[] = {1, 3};
  frit_tensor_t sum = NULL;
  const frit_run_t run = {.input_count = 2, .inputs = inputs, .output_count = 1, .outputs = &sum};

  check(frit_engine_create(&engine, frit_cpu, 0));
  check(frit_stream_create(&stream, engine, frit_stream_out_of_order));
  check(frit_graph_parse(&graph, text, strlen(text)));
  check(frit_options_create(&options));
  check(frit_executable_create(&add, engine, graph, NULL));
  check(frit_tensor_wrap(&w, engine, frit_f32, 1, &length, &stride, numbers));
  check(frit_tensor_wrap(&features, engine, frit_f32, 2, row, NULL, numbers));
  inputs[0] = inputs[1] = w;
  check(frit_executable_submit(add, stream, &run, &earlier));
}
