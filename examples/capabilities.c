/* Asks what this machine's processor, and a GPU that it need not have, can do. */
#include <frit/frit.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void check(frit_status_t status) {
  if (status == frit_success) return;
  fprintf(stderr, "%s\n", frit_last_error());
  exit(EXIT_FAILURE);
}

static void print_type(void* out, frit_dtype_t dtype) {
  const char* name = NULL;
  check(frit_dtype_get_name(dtype, &name));
  fprintf(out, " %s", name);
}

int main(void) {
  frit_engine_t cpu = NULL;
  frit_device_capability_t capability = {0};
  check(frit_engine_create(&cpu, frit_cpu, 0));
  check(frit_engine_get_capability(cpu, &capability));
  printf("cpu %s bf16\ncpu:", capability.types.has_bf16 ? "has" : "lacks");
  check(frit_device_capability_for_each(capability, print_type, stdout));
  frit_engine_destroy(cpu);

  frit_architecture_t gpu = NULL;
  int64_t bytes = 0;
  frit_type_support_t support = frit_type_unsupported;
  const char* how = NULL;
  check(frit_architecture_create(&gpu, "gfx942"));
  check(frit_architecture_get_value(gpu, "MaxLdsSize", &bytes));
  check(frit_architecture_get_type_support(gpu, frit_bf16, &support));
  check(frit_type_support_get_name(support, &how));
  printf("\ngfx942: %" PRId64 " bytes of LDS, bf16 %s\n", bytes, how);
  frit_architecture_destroy(gpu);
  return 0;
}
