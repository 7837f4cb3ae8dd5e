/* The architecture database. Include frit/frit.h; docs/devices.md is the manual.
 * Architectures and databases never change, so many threads may use one at once. */
#ifndef FRIT_ARCHITECTURE_H
#define FRIT_ARCHITECTURE_H

#include "frit/device_capability.h"
#include "frit/gpu_capability.h"

/** A CPU or a GPU, and what it can do. It need not be in this machine. */
typedef struct frit_architecture* frit_architecture_t;

typedef struct {
  const char* name;    /**< As in "HasMFMA". It lasts for ever, as does the meaning. */
  const char* meaning; /**< For people. */
  int is_flag;
  int64_t value; /**< 0 if it is absent, 1 for a flag that is set, or a positive integer. */
} frit_capability_t;

typedef struct {
  const char* name;            /**< As in "gfx90a:sramecc+:xnack+". */
  const char* processor;       /**< As in "gfx90a". */
  const char* family;          /**< As in "CDNA 2". */
  const char* instruction_set; /**< "x86-64", "aarch64", "amdgcn" or "nvptx". */
  const char* llvm_features;   /**< As in "+xnack,+sramecc". */
  int sramecc;
  int xnack;
  int capability_count;
  /** All that this instruction set can have, whether present or absent. */
  const frit_capability_t* capabilities;
} frit_architecture_info_t;

/** `name` is "host" or a target of the database in use, in any letter case. */
FRIT_API frit_status_t frit_architecture_create(frit_architecture_t* architecture,
                                                const char* name);
/** What `info` points to lasts as long as the architecture. */
FRIT_API frit_status_t frit_architecture_get_info(frit_architecture_t architecture,
                                                  frit_architecture_info_t* info);
/** `capability` is an exact name. One that belongs to another instruction set is absent. */
FRIT_API frit_status_t frit_architecture_has(frit_architecture_t architecture,
                                             const char* capability, int* answer);
/** A flag gives 1. A capability that is absent is `frit_invalid_arguments`. */
FRIT_API frit_status_t frit_architecture_get_value(frit_architecture_t architecture,
                                                   const char* capability, int64_t* value);
FRIT_API frit_status_t frit_architecture_get_type_support(frit_architecture_t architecture,
                                                          frit_dtype_t dtype,
                                                          frit_type_support_t* support);
FRIT_API frit_status_t frit_architecture_get_supported_dtypes(frit_architecture_t architecture,
                                                              frit_device_capability_t* capability);
/** Whether its matrix instructions take a scale of type `scale` for every `block` elements. */
FRIT_API frit_status_t frit_architecture_supports_block_scale(frit_architecture_t architecture,
                                                              frit_dtype_t scale, int64_t block,
                                                              int* answer);
/** Whether an AMD instruction can hold this operand with no literal after it. */
FRIT_API frit_status_t frit_architecture_is_inline_integer(frit_architecture_t architecture,
                                                           int64_t value, int* answer);
FRIT_API frit_status_t frit_architecture_is_inline_float(frit_architecture_t architecture,
                                                         double value, int* answer);
/** Whether both have the same name and state the same facts. */
FRIT_API frit_status_t frit_architecture_is_equal(frit_architecture_t architecture,
                                                  frit_architecture_t other, int* answer);
FRIT_API frit_status_t frit_architecture_destroy(frit_architecture_t architecture);

/** As in "cpu". It lasts for ever. */
FRIT_API frit_status_t frit_engine_get_name(frit_engine_t engine, const char** name);
/** What the compiler generates code for by default. The caller destroys it. */
FRIT_API frit_status_t frit_engine_get_architecture(frit_engine_t engine,
                                                    frit_architecture_t* architecture);
FRIT_API frit_status_t frit_engine_get_capability(frit_engine_t engine,
                                                  frit_device_capability_t* capability);

/** From now on the host has no instruction that the CPU `target`, such as "avx2", lacks; "host"
 *  lifts the cap. It overrides FRIT_MAX_CPU_ISA. Executables that exist keep their code. */
FRIT_API frit_status_t frit_set_max_cpu_isa(const char* target);

/** Architectures with distinct names, in an order. */
typedef struct frit_architecture_database* frit_architecture_database_t;

/** The one that the compiler goes by: the file that FRIT_ARCHITECTURE_FILE names, or Frit's own. */
FRIT_API frit_status_t frit_architecture_database_in_use(frit_architecture_database_t* database);
FRIT_API frit_status_t frit_architecture_database_create(frit_architecture_database_t* database,
                                                         int count,
                                                         const frit_architecture_t* architectures);
/** `path` ends in .yaml, .yml, .json or .msgpack, which selects the encoding. */
FRIT_API frit_status_t frit_architecture_database_load(frit_architecture_database_t* database,
                                                       const char* path);
FRIT_API frit_status_t frit_architecture_database_save(frit_architecture_database_t database,
                                                       const char* path);
/** Those of `source` that have `capability` and are in `family`, such as "CDNA" or "CDNA 3".
 *  Either may be NULL. */
FRIT_API frit_status_t frit_architecture_database_select(frit_architecture_database_t* database,
                                                         frit_architecture_database_t source,
                                                         const char* capability,
                                                         const char* family);
FRIT_API frit_status_t frit_architecture_database_get_count(frit_architecture_database_t database,
                                                            int* count);
/** This and the next give an architecture for the caller to destroy. */
FRIT_API frit_status_t frit_architecture_database_get(frit_architecture_database_t database,
                                                      int index, frit_architecture_t* architecture);
FRIT_API frit_status_t frit_architecture_database_find(frit_architecture_database_t database,
                                                       const char* name,
                                                       frit_architecture_t* architecture);
FRIT_API frit_status_t frit_architecture_database_destroy(frit_architecture_database_t database);

#endif /* FRIT_ARCHITECTURE_H */
