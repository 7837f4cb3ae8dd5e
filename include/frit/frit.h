/* The C API of Frit, an embeddable tensor-fusion JIT. C99. docs/c-api.md is its manual.
 *
 * A call that can fail returns a status, and on failure writes none of its results. Strides count
 * elements. Arguments are only borrowed for the call. Destroying NULL does nothing, and objects may
 * be destroyed in any order. A graph is for one thread at a time; an engine, a stream, an event and
 * an executable may be used by many at once. */
#ifndef FRIT_FRIT_H
#define FRIT_FRIT_H

#include <stddef.h>
#include <stdint.h>

#define FRIT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */

/* ---- Statuses and text ---------------------------------------------------------------------- */

/** The numbers are oneDNN's. */
typedef enum {
  frit_success = 0,
  frit_out_of_memory = 1,
  frit_invalid_arguments = 2,
  frit_unimplemented = 3,
  frit_last_impl_reached = 4,
  frit_runtime_error = 5,
  frit_not_required = 6,
  frit_invalid_graph = 7,
  frit_invalid_graph_op = 8,
  frit_invalid_shape = 9,
  frit_invalid_data_type = 10
} frit_status_t;

/** Why this thread's last failed call failed. Never NULL; it lasts until the next failure. */
FRIT_API const char* frit_last_error(void);

/** Tells apart the failures of a run that share their status with others. */
typedef enum {
  frit_cause_other = 0,
  frit_cause_index_out_of_range = 1, /**< The outputs hold unspecified values. */
  frit_cause_overlap = 2,   /**< Memory that a run writes is given twice. Nothing was written. */
  frit_cause_cancelled = 3, /**< The outputs hold unspecified values. */
  frit_cause_max = 0x7fff
} frit_cause_t;

/** Of the failure that `frit_last_error` describes. */
FRIT_API frit_cause_t frit_last_error_cause(void);

/** While this thread reads, builds or compiles a graph, or runs one of its loops, Frit calls
 *  `check(context)` on it about 40 times a second. If that gives other than 0, the call fails with
 *  `frit_runtime_error`. NULL removes the check. */
FRIT_API frit_status_t frit_set_interrupt_check(int (*check)(void* context), void* context);

/** As in "0.1.0". */
FRIT_API const char* frit_version(void);
/** Text that differs between any two builds of the library, for the keys of your own caches. It is
 *  empty if the linker gave the library no build id. */
FRIT_API const char* frit_build_id(void);
/** Frees text that a call gave through a `char**`. */
FRIT_API frit_status_t frit_text_destroy(char* text);

/* ---- Element types -------------------------------------------------------------------------- */

/** docs/types.md describes each. The numbers have no gaps, and up to 45 they are PyTorch's.
 *  Elements of a packed type share bytes, low bits first; shapes and strides count elements. */
typedef enum {
  frit_u8 = 0,
  frit_i8 = 1,
  frit_i16 = 2,
  frit_i32 = 3,
  frit_i64 = 4,
  frit_f16 = 5,
  frit_f32 = 6,
  frit_f64 = 7,
  frit_c32 = 8, /**< Complex: the real part, then the imaginary one. */
  frit_c64 = 9,
  frit_c128 = 10,
  frit_bool = 11,
  frit_qi8 = 12, /**< Quantized: an integer that `dequantize` gives a meaning. */
  frit_qu8 = 13,
  frit_qi32 = 14,
  frit_bf16 = 15,
  frit_qu4 = 16,     /**< Packed. */
  frit_qu2 = 17,     /**< Packed. */
  frit_bits1x8 = 18, /**< Raw bits. The first four types are a byte each. */
  frit_bits2x4 = 19,
  frit_bits4x2 = 20,
  frit_bits8 = 21,
  frit_bits16 = 22,
  frit_f8e5m2 = 23,
  frit_f8e4m3fn = 24,
  frit_f8e5m2fnuz = 25,
  frit_f8e4m3fnuz = 26,
  frit_u16 = 27,
  frit_u32 = 28,
  frit_u64 = 29,
  frit_u1in8 = 30, /**< An integer in the low bits of a byte of its own. */
  frit_u2in8 = 31,
  frit_u3in8 = 32,
  frit_u4in8 = 33,
  frit_u5in8 = 34,
  frit_u6in8 = 35,
  frit_u7in8 = 36,
  frit_i1in8 = 37,
  frit_i2in8 = 38,
  frit_i3in8 = 39,
  frit_i4in8 = 40,
  frit_i5in8 = 41,
  frit_i6in8 = 42,
  frit_i7in8 = 43,
  frit_f8e8m0fnu = 44,
  frit_f4e2m1fn = 45, /**< Packed, as are the rest. */
  frit_u4 = 46,
  frit_i4 = 47,
  frit_u2 = 48,
  frit_i2 = 49,
  frit_dtype_max = 0x7fff /**< Not a type: it leaves room for more. */
} frit_dtype_t;

typedef enum {
  frit_dtype_kind_bool = 0,
  frit_dtype_kind_signed = 1,
  frit_dtype_kind_unsigned = 2,
  frit_dtype_kind_float = 3,
  frit_dtype_kind_complex = 4,
  frit_dtype_kind_quantized = 5,
  frit_dtype_kind_bits = 6,
  frit_dtype_kind_max = 0x7fff
} frit_dtype_kind_t;

/** How many types this version of the library has. */
FRIT_API int frit_dtype_get_count(void);
/** `name` is Frit's or PyTorch's, such as "f32" or "float32", in any letter case. */
FRIT_API frit_status_t frit_dtype_from_name(const char* name, frit_dtype_t* dtype);
/** The name in the text form, such as "f32". It lasts for ever. */
FRIT_API frit_status_t frit_dtype_get_name(frit_dtype_t dtype, const char** name);
/** Such as "float32", or "" if PyTorch lacks the type. It lasts for ever. */
FRIT_API frit_status_t frit_dtype_get_torch_name(frit_dtype_t dtype, const char** name);
/** The bits that one element takes in memory. */
FRIT_API frit_status_t frit_dtype_get_bits(frit_dtype_t dtype, int* bits);
FRIT_API frit_status_t frit_dtype_get_kind(frit_dtype_t dtype, frit_dtype_kind_t* kind);

/* ---- Type codes ----------------------------------------------------------------------------- */

/* A type or a code that has no counterpart gives `frit_invalid_data_type`. */

/** The code is a `cudaDataType`. */
FRIT_API frit_status_t frit_dtype_to_cuda(frit_dtype_t dtype, int* code);
FRIT_API frit_status_t frit_dtype_from_cuda(int code, frit_dtype_t* dtype);
/** The code is a `hipDataType`. */
FRIT_API frit_status_t frit_dtype_to_hip(frit_dtype_t dtype, int* code);
FRIT_API frit_status_t frit_dtype_from_hip(int code, frit_dtype_t* dtype);
/** The code is a `TensorProto.DataType`. */
FRIT_API frit_status_t frit_dtype_to_onnx(frit_dtype_t dtype, int* code);
FRIT_API frit_status_t frit_dtype_from_onnx(int code, frit_dtype_t* dtype);

/** It has the layout of `DLDataType`. */
typedef struct {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes; /**< For a packed type, the elements in a byte: DLPack counts bytes. */
} frit_dlpack_type_t;

FRIT_API frit_status_t frit_dtype_to_dlpack(frit_dtype_t dtype, frit_dlpack_type_t* code);
FRIT_API frit_status_t frit_dtype_from_dlpack(frit_dlpack_type_t code, frit_dtype_t* dtype);

typedef enum {
  frit_platform_cuda = 0, /**< Its version is the toolkit's. */
  frit_platform_hip = 1,  /**< Its version is ROCm's. */
  frit_platform_dlpack = 2,
  frit_platform_onnx = 3, /**< Its major version is the opset. */
  frit_platform_max = 0x7fff
} frit_platform_t;

/** Whether `platform` has a code for the type in this version. INT_MAX asks for the newest. */
FRIT_API frit_status_t frit_dtype_is_available(frit_dtype_t dtype, frit_platform_t platform,
                                               int major, int minor, int* answer);

/* ---- Engines and streams -------------------------------------------------------------------- */

/** A device that runs kernels and holds tensors. */
typedef struct frit_engine* frit_engine_t;

typedef enum { frit_any_engine = 0, frit_cpu = 1, frit_gpu = 2 } frit_engine_kind_t;

/** The GPUs are CUDA's devices, then HIP's. A simulator is never counted. */
FRIT_API size_t frit_engine_get_count(frit_engine_kind_t kind);
/** Why the count of GPUs is 0, for people to read. It is "" if there is a GPU. */
FRIT_API frit_status_t frit_engine_why_no_gpu(char** text);
FRIT_API frit_status_t frit_engine_create(frit_engine_t* engine, frit_engine_kind_t kind,
                                          size_t index);
/** `name` is "cpu", "cuda:N", "hip:N" or "sim:TARGET". Letter case and spaces do not count. */
FRIT_API frit_status_t frit_engine_create_by_name(frit_engine_t* engine, const char* name);
/** A simulator is of the kind `frit_cpu`: its memory, threads and streams are the host's. */
FRIT_API frit_status_t frit_engine_get_kind(frit_engine_t engine, frit_engine_kind_t* kind);
FRIT_API frit_status_t frit_engine_destroy(frit_engine_t engine);

/** The caller's memory. Many threads may call the functions at once. */
typedef struct {
  void* context;
  /** `bytes` is never 0. NULL means that there is no room. */
  void* (*allocate)(void* context, size_t bytes, size_t alignment);
  /** `bytes` and `alignment` are those that `allocate` got. */
  void (*deallocate)(void* context, void* data, size_t bytes, size_t alignment);
} frit_allocator_t;

/** The engine's tensors, and the outputs and workspaces of runs on its streams, come from
 *  `allocator`. It is copied; its context must outlast the engine, its streams and its tensors. */
FRIT_API frit_status_t frit_engine_create_with_allocator(frit_engine_t* engine,
                                                         frit_engine_kind_t kind, size_t index,
                                                         const frit_allocator_t* allocator);

/** A queue of runs on one engine. docs/streams.md is its manual. */
typedef struct frit_stream* frit_stream_t;

/** At most one order, which is in order by default, and any of the others. */
typedef enum {
  frit_stream_in_order = 1,     /**< On the CPU, a run has ended when its call returns. */
  frit_stream_out_of_order = 2, /**< Runs overlap in the background; only events order them. */
  frit_stream_profiling = 4,    /**< The stream keeps the time of each kernel. */
  /** On a GPU, a run that comes again with the same arguments is launched as one graph. */
  frit_stream_replaying = 8,
  /** On a GPU, the caller vouches that each tensor is on the right device. That is not checked. */
  frit_stream_trusting = 16,
  frit_stream_default_flags = frit_stream_in_order
} frit_stream_flags_t;

FRIT_API frit_status_t frit_stream_create(frit_stream_t* stream, frit_engine_t engine,
                                          unsigned flags);
/** Queues its runs on `native`, the caller's CUstream or hipStream_t, which must outlast them. NULL
 * is the default stream. It is in order, and destroying it does not wait. See docs/gpus.md. */
FRIT_API frit_status_t frit_stream_wrap(frit_stream_t* stream, frit_engine_t engine, unsigned flags,
                                        void* native);
/** The CUstream or hipStream_t of an in-order stream on a GPU. It is borrowed. */
FRIT_API frit_status_t frit_stream_get_native(frit_stream_t stream, void** native);
/** The engine is borrowed, and lasts as long as the stream: do not destroy it. */
FRIT_API frit_status_t frit_stream_get_engine(frit_stream_t stream, frit_engine_t* engine);
/** Blocks until all the runs given to the stream have ended. If any failed in the background since
 *  the last wait, it gives the failure of the one that was submitted first. */
FRIT_API frit_status_t frit_stream_wait(frit_stream_t stream);
/** From any thread: the runs given to the stream so far fail before their next kernel, with
 *  `frit_runtime_error` and `frit_cause_cancelled`. It does not wait for that. Kernels that a GPU
 *  has already been given still run. */
FRIT_API frit_status_t frit_stream_cancel(frit_stream_t stream);
/** Blocks until all the runs have ended, and drops their failures. */
FRIT_API frit_status_t frit_stream_destroy(frit_stream_t stream);

typedef void (*frit_task_t)(void* work, int index);

/** The caller's threads. Many threads may call `parallel_for` at once. */
typedef struct {
  void* context;
  int thread_count; /**< No kernel is split into more tasks than this. */
  /** Calls `task(work, index)` once for each index below `count`, on any threads and in any order,
   *  and returns when all those calls have. If it leaves one out, the run fails. */
  void (*parallel_for)(void* context, int count, frit_task_t task, void* work);
} frit_thread_pool_t;

/** The stream's kernels run on `pool`. It is copied; its context must outlast the stream. */
FRIT_API frit_status_t frit_stream_create_with_thread_pool(frit_stream_t* stream,
                                                           frit_engine_t engine, unsigned flags,
                                                           const frit_thread_pool_t* pool);

/** Where a stream on the CPU takes its threads from. */
typedef enum {
  frit_threads_own = 0, /**< Frit's one pool, as by default. */
  /** The OpenMP runtime that the process has loaded, if any. The stream must be in order. */
  frit_threads_openmp = 1
} frit_thread_source_t;

/** At most `limit` threads work on each of the stream's runs. 0 stands for the source's default. */
FRIT_API frit_status_t frit_stream_create_with_threads(frit_stream_t* stream, frit_engine_t engine,
                                                       unsigned flags, frit_thread_source_t source,
                                                       int limit);

/** One kernel of one run. The times are in nanoseconds. */
typedef struct {
  const char* name; /**< It lasts until the stream's profiling is reset. */
  int64_t start;    /**< A reading of the host's monotonic clock. */
  int64_t duration;
} frit_kernel_time_t;

/** The kernels of the runs that have ended well on a profiling stream, in order of submission.
 *  `count` gets how many there are, and `times` the first `capacity` of them. */
FRIT_API frit_status_t frit_stream_get_kernel_times(frit_stream_t stream, size_t capacity,
                                                    frit_kernel_time_t* times, size_t* count);
/** Forgets those times. */
FRIT_API frit_status_t frit_stream_reset_profiling(frit_stream_t stream);

/** A kernel that is about to run. Its texts last until the observer returns. */
typedef struct {
  const char* name;
  int op_count;
  const char* const* ops; /**< The labels of the ops that it computes, as `explain` lists them. */
} frit_kernel_launch_t;

/** For a profiler of your own. Before each kernel that this thread launches, Frit calls
 *  `observe(context, launch)` on it, and afterwards `observe(context, NULL)`. On a GPU the two
 * calls enclose only the queuing of the kernel. NULL removes the observer. */
FRIT_API frit_status_t frit_set_kernel_observer(void (*observe)(void* context,
                                                                const frit_kernel_launch_t* launch),
                                                void* context);

/** The end of one run, from `frit_executable_submit`. */
typedef struct frit_event* frit_event_t;

/** Blocks until the run has ended, and gives its failure if it failed. */
FRIT_API frit_status_t frit_event_wait(frit_event_t event);
/** Like `frit_event_has_ended`, after waiting for up to `nanoseconds`, or on a GPU to the end. */
FRIT_API frit_status_t frit_event_wait_for(frit_event_t event, int64_t nanoseconds, int* answer);
/** Whether the run has ended, well or not. It never blocks. */
FRIT_API frit_status_t frit_event_has_ended(frit_event_t event, int* answer);
/** What `stream` is given from now on starts after the run. The call blocks for it, unless both are
 *  on one GPU. A failure of the run is not passed on. */
FRIT_API frit_status_t frit_stream_follow(frit_stream_t stream, frit_event_t event);
/** The run carries on. */
FRIT_API frit_status_t frit_event_destroy(frit_event_t event);

/* ---- Architectures and their capabilities --------------------------------------------------- */

#include "frit/architecture.h"

/* ---- Tensors -------------------------------------------------------------------------------- */

/** Elements in an engine's memory, with their type, shape and strides. */
typedef struct frit_tensor* frit_tensor_t;

/** A description of a tensor that owns nothing. */
typedef struct {
  void* data; /**< The element at index (0, 0, ...). It may be NULL if there are no elements. */
  frit_dtype_t dtype;
  int rank;
  const int64_t* shape;
  const int64_t* strides;
} frit_buffer_t;

/** Allocates uninitialised memory from the engine's pool. NULL `strides` mean row-major. */
FRIT_API frit_status_t frit_tensor_create(frit_tensor_t* tensor, frit_engine_t engine,
                                          frit_dtype_t dtype, int rank, const int64_t* shape,
                                          const int64_t* strides);
/** Refers to the caller's memory, which must outlast the tensor. NULL `strides` mean row-major. */
FRIT_API frit_status_t frit_tensor_wrap(frit_tensor_t* tensor, frit_engine_t engine,
                                        frit_dtype_t dtype, int rank, const int64_t* shape,
                                        const int64_t* strides, void* data);
/** The same for memory that must not be written. It can be an input, but no output, no input that
 * is updated, and no destination of a copy. */
FRIT_API frit_status_t frit_tensor_wrap_constant(frit_tensor_t* tensor, frit_engine_t engine,
                                                 frit_dtype_t dtype, int rank, const int64_t* shape,
                                                 const int64_t* strides, const void* data);
/** What `buffer` points to lasts as long as the tensor. */
FRIT_API frit_status_t frit_tensor_get_buffer(frit_tensor_t tensor, frit_buffer_t* buffer);
/** Whose memory it is in: "cpu", or the name of a GPU's engine. It lasts for ever. */
FRIT_API frit_status_t frit_tensor_get_device(frit_tensor_t tensor, const char** name);
/** Waits as `frit_stream_wait` does, and copies the elements before it returns. The tensors have
 * one type and shape, and each is in the memory of the host or of the stream's engine. */
FRIT_API frit_status_t frit_tensor_copy(frit_tensor_t source, frit_tensor_t destination,
                                        frit_stream_t stream);
FRIT_API frit_status_t frit_tensor_destroy(frit_tensor_t tensor);

/* ---- Graphs --------------------------------------------------------------------------------- */

/** A pure tensor program. */
typedef struct frit_graph* frit_graph_t;

/** A tensor in one graph. It needs no destroying. 0 is never a value. */
typedef uint64_t frit_value_t;

/** A size or a stride: `expression`, such as "2*n + 1", or `value` where that is NULL. */
typedef struct {
  int64_t value;
  const char* expression;
} frit_dim_t;

/** The expression for a stride of an input that may have any value. */
#define FRIT_ANY_STRIDE "?"

/** A size that is only known when the graph runs. */
typedef struct {
  const char* name;
  int64_t min;
  int64_t max;     /**< INT64_MAX for no limit. */
  int64_t divisor; /**< Every value is a multiple of this. */
  int64_t hint;    /**< A typical value. It may change speed, never correctness. */
} frit_symbol_t;

typedef enum {
  frit_attribute_dim = 0,  /**< An integer, a size, or a flag (0 or 1). */
  frit_attribute_dims = 1, /**< A list of those. */
  frit_attribute_real = 2,
  frit_attribute_word = 3, /**< Such as the name of a type. */
  frit_attribute_kind_max = 0x7fff
} frit_attribute_kind_t;

/** An argument of an op that is not a tensor. Only the fields of its kind are read. */
typedef struct {
  const char* name;
  frit_attribute_kind_t kind;
  int count; /**< Of `dims`; 1 for `frit_attribute_dim`. */
  const frit_dim_t* dims;
  double real;
  const char* word;
} frit_attribute_t;

FRIT_API frit_status_t frit_graph_create(frit_graph_t* graph);
/** Reads the text form. A message gives the line and column of a fault. */
FRIT_API frit_status_t frit_graph_parse(frit_graph_t* graph, const char* text, size_t length);
FRIT_API frit_status_t frit_graph_print(frit_graph_t graph, char** text);
FRIT_API frit_status_t frit_graph_destroy(frit_graph_t graph);

/** An entry of a model's metadata, such as its labels. Frit passes it from an ONNX model to its
 * graphs and executables, also through saved ones. The text form has none. */
typedef struct {
  const char* key;
  const char* value; /**< Where Frit gives it, a zero follows its bytes. */
  size_t value_size;
} frit_metadata_t;

/** The entries, counted from 0 in the order of their keys. Past the last, the key becomes NULL. An
 *  entry lasts until it is set again. */
FRIT_API frit_status_t frit_graph_get_metadata(frit_graph_t graph, int position,
                                               frit_metadata_t* entry);
FRIT_API frit_status_t frit_graph_set_metadata(frit_graph_t graph, const frit_metadata_t* entry);

/** Declares a size, whose name expressions can use from then on. */
FRIT_API frit_status_t frit_graph_add_symbol(frit_graph_t graph, const frit_symbol_t* symbol);
/** NULL `strides` mean row-major. */
FRIT_API frit_status_t frit_graph_add_input(frit_graph_t graph, const char* name,
                                            frit_dtype_t dtype, int rank, const frit_dim_t* shape,
                                            const frit_dim_t* strides, frit_value_t* value);
/** The same on `device`, such as "cpu" or "cuda:0". With "", any engine may run the graph. */
FRIT_API frit_status_t frit_graph_add_input_on_device(frit_graph_t graph, const char* name,
                                                      frit_dtype_t dtype, int rank,
                                                      const frit_dim_t* shape,
                                                      const frit_dim_t* strides, const char* device,
                                                      frit_value_t* value);
/** An input that is a number: f32, f64 or an integer of 8 to 64 bits. A run takes it as a tensor
 *  of rank 0 in the host's memory, and has read it when the call returns. */
FRIT_API frit_status_t frit_graph_add_scalar_input(frit_graph_t graph, const char* name,
                                                   frit_dtype_t dtype, frit_value_t* value);
/** `strides` has an entry for each axis of `value`, or is NULL for row-major. */
FRIT_API frit_status_t frit_graph_add_output(frit_graph_t graph, const char* name,
                                             frit_value_t value, const frit_dim_t* strides);
/** An output that is written into `input`. Every op still sees the input's old elements. */
FRIT_API frit_status_t frit_graph_add_update(frit_graph_t graph, const char* name,
                                             frit_value_t value, frit_value_t input);

/** A constant of rank 0: the one element of type `from` at `data`, cast to `dtype`. */
FRIT_API frit_status_t frit_graph_add_scalar(frit_graph_t graph, frit_dtype_t dtype,
                                             frit_dtype_t from, const void* data,
                                             frit_value_t* value);
/** A constant, copied from row-major `data` in the host's memory. */
FRIT_API frit_status_t frit_graph_add_constant(frit_graph_t graph, frit_dtype_t dtype, int rank,
                                               const int64_t* shape, const void* data,
                                               frit_value_t* value);
/** Applies an op of docs/operators.md. `*results` lasts until the next op is applied. */
FRIT_API frit_status_t frit_graph_apply(frit_graph_t graph, const char* op, int operand_count,
                                        const frit_value_t* operands, int attribute_count,
                                        const frit_attribute_t* attributes, int* result_count,
                                        const frit_value_t** results);
/** Names the ops applied from now on, for messages and explanations. "" ends that. */
FRIT_API frit_status_t frit_graph_set_label(frit_graph_t graph, const char* label);

#include "frit/inspect.h"
#include "frit/onnx.h"
#include "frit/user_ops.h"

/* ---- Compiling ------------------------------------------------------------------------------ */

/** How to compile. Wherever options are taken, NULL means the defaults. */
typedef struct frit_options* frit_options_t;

FRIT_API frit_status_t frit_options_create(frit_options_t* options);
/** The architecture to generate code for. The default is the engine's own. */
FRIT_API frit_status_t frit_options_set_target(frit_options_t options, const char* target);
/** It is "" for the default, and lasts for ever. */
FRIT_API frit_status_t frit_options_get_target(frit_options_t options, const char** target);
/** With 0, each op gets kernels of its own, as in an eager framework. The default is 1. */
FRIT_API frit_status_t frit_options_set_fusion(frit_options_t options, int enabled);
FRIT_API frit_status_t frit_options_get_fusion(frit_options_t options, int* enabled);
/** Promises that every run gives `tensor`, with its elements unchanged, for the input `name`, whose
 *  shape and strides are static. What follows from such inputs and constants alone is computed
 *  once, when the executable is made, and weights are packed then. */
FRIT_API frit_status_t frit_options_freeze_input(frit_options_t options, const char* name,
                                                 frit_tensor_t tensor);
/** Once outputs are selected, the executable has only those, in this order, and computes only what
 *  they need. In an ONNX model, `name` may be the result of any node. */
FRIT_API frit_status_t frit_options_select_output(frit_options_t options, const char* name);
/** A budget for tuning that suits most models. */
#define FRIT_TUNING_SECONDS 30
/** Each compile for the CPU then spends about `seconds` at most on timing other plans, and keeps
 * the fastest. A terminal on the standard error shows the progress. The default, 0, turns that off.
 * See docs/tuning.md. */
FRIT_API frit_status_t frit_options_set_tuning(frit_options_t options, double seconds);
FRIT_API frit_status_t frit_options_destroy(frit_options_t options);

#include "frit/modes.h"

typedef enum {
  frit_listing_kernel = 0, /**< Both levels of the kernel IR. */
  frit_listing_llvm = 1,
  frit_listing_assembly = 2,
  frit_listing_graph = 3, /**< The text form, with the sizes and outputs that the options choose. */
  frit_listing_max = 0x7fff
} frit_listing_t;

/** A stage of the compilation as text. Only the graph can be read back; the rest is for people. */
FRIT_API frit_status_t frit_graph_emit(frit_graph_t graph, frit_options_t options,
                                       frit_listing_t listing, char** text);

/** The value of a symbol. One that the shapes and strides of the inputs determine needs none. */
typedef struct {
  const char* name;
  int64_t value;
} frit_size_t;

/** What fuses and what does not, and why, as JSON. Bytes and operations are counted at `sizes`, and
 *  at the hints of the other symbols. */
FRIT_API frit_status_t frit_graph_explain(frit_graph_t graph, frit_options_t options,
                                          int size_count, const frit_size_t* sizes, char** json);

/* ---- Executables ---------------------------------------------------------------------------- */

/** A compiled graph. It serves every size that the graph allows, and may compile variants to do so.
 */
typedef struct frit_executable* frit_executable_t;

/** An input or an output. Along an axis of size 0 or 1, any stride fits. */
typedef struct {
  const char* name;
  frit_dtype_t dtype;
  int rank;
  const frit_dim_t* shape;
  const frit_dim_t* strides;
  int updates;   /**< The position of the input that this output is written into, or -1. */
  int is_scalar; /**< Whether it is from `frit_graph_add_scalar_input`. */
} frit_parameter_t;

typedef struct {
  int symbol_count;
  const frit_symbol_t* symbols;
  int input_count;
  const frit_parameter_t* inputs;
  int output_count;
  const frit_parameter_t* outputs;
} frit_signature_t;

/** Compiles what `frit_graph_load` would read. No graph keeps the weights of an ONNX model, so each
 *  is freed once it is packed, which about halves the peak of memory. */
FRIT_API frit_status_t frit_executable_compile_file(frit_executable_t* executable,
                                                    frit_engine_t engine, const char* path,
                                                    frit_options_t options);
/** The same for the contents of such a file, which may then go. */
FRIT_API frit_status_t frit_executable_compile_memory(frit_executable_t* executable,
                                                      frit_engine_t engine, const void* data,
                                                      size_t size, frit_options_t options);
/** Compiles `graph`, which may then change or go. */
FRIT_API frit_status_t frit_executable_create(frit_executable_t* executable, frit_engine_t engine,
                                              frit_graph_t graph, frit_options_t options);
/** What `signature` points to lasts as long as the executable. */
FRIT_API frit_status_t frit_executable_get_signature(frit_executable_t executable,
                                                     frit_signature_t* signature);
/** As `frit_graph_get_metadata`. An entry lasts as long as the executable. */
FRIT_API frit_status_t frit_executable_get_metadata(frit_executable_t executable, int position,
                                                    frit_metadata_t* entry);
/** How many kernels a run launches. */
FRIT_API frit_status_t frit_executable_get_kernel_count(frit_executable_t executable, int* count);
/** The bytes of the constants and the packed weights that the executable keeps. */
FRIT_API frit_status_t frit_executable_get_held_bytes(frit_executable_t executable, int64_t* bytes);
FRIT_API frit_status_t frit_executable_destroy(frit_executable_t executable);

/** Runs on `stream`. Each NULL in `outputs` is replaced by a new tensor for the caller to destroy:
 *  pooled memory, or for an update the input's own. Tensors that do not fit the signature are
 *  refused before any kernel runs. After an index out of range, outputs hold unspecified values. */
FRIT_API frit_status_t frit_executable_run(frit_executable_t executable, frit_stream_t stream,
                                           int input_count, const frit_tensor_t* inputs,
                                           int output_count, frit_tensor_t* outputs, int size_count,
                                           const frit_size_t* sizes);
/** The same for a caller with a tensor type of its own. An update's buffer is its input's. */
FRIT_API frit_status_t frit_executable_run_buffers(frit_executable_t executable,
                                                   frit_stream_t stream, int input_count,
                                                   const frit_buffer_t* inputs, int output_count,
                                                   const frit_buffer_t* outputs, int size_count,
                                                   const frit_size_t* sizes);

typedef struct {
  const char* name;
  frit_tensor_t tensor;
} frit_named_tensor_t;

/** Runs as `frit_executable_run` does, with the tensors in any order. `inputs` may leave out frozen
 *  inputs, and may have optional ones. `outputs` may name only some; the run still computes all. */
FRIT_API frit_status_t frit_executable_run_by_name(frit_executable_t executable,
                                                   frit_stream_t stream, int input_count,
                                                   const frit_named_tensor_t* inputs,
                                                   int output_count, frit_named_tensor_t* outputs,
                                                   int size_count, const frit_size_t* sizes);

/** The arguments of `frit_executable_run`, and two more that may be left zero. */
typedef struct {
  int input_count;
  const frit_tensor_t* inputs;
  int output_count;
  frit_tensor_t* outputs;
  int size_count;
  const frit_size_t* sizes;
  int after_count;
  /** Events of any streams. The run starts once all have ended, or fails as one of them did. */
  const frit_event_t* after;
  /** A dense u8 tensor of rank 1 that holds the intermediates. It serves one run at a time. */
  frit_tensor_t workspace;
} frit_run_t;

/** Runs as `frit_executable_run` does. Unless `event` is NULL, it gets a new event for the caller
 *  to destroy. A run keeps its executable and the tensors that Frit allocated alive. */
FRIT_API frit_status_t frit_executable_submit(frit_executable_t executable, frit_stream_t stream,
                                              const frit_run_t* run, frit_event_t* event);
/** The bytes of workspace that a run on `stream` needs for these inputs, at any alignment. `data`
 *  is not looked at. */
FRIT_API frit_status_t frit_executable_get_workspace_size(frit_executable_t executable,
                                                          frit_stream_t stream, int input_count,
                                                          const frit_buffer_t* inputs,
                                                          int size_count, const frit_size_t* sizes,
                                                          int64_t* bytes);
/** Writes, for each kernel in launch order, how many tasks it has for these inputs. On a CPU,
 *  threads share them, and on a GPU they are blocks. `data` is not looked at. Like the kernel
 * count, it is about this executable and not about its variants. */
FRIT_API frit_status_t frit_executable_get_task_counts(frit_executable_t executable,
                                                       int input_count, const frit_buffer_t* inputs,
                                                       int size_count, const frit_size_t* sizes,
                                                       int64_t* counts);
/** Writes the shapes and the strides that the outputs have for these inputs, one output after
 *  another: each array holds as many entries as the outputs have axes. `data` is not looked at, so
 *  a call whose graph depends on it, or has outputs of other ranks, is refused: ask its variant. */
FRIT_API frit_status_t frit_executable_infer_outputs(frit_executable_t executable, int input_count,
                                                     const frit_buffer_t* inputs, int size_count,
                                                     const frit_size_t* sizes, int64_t* shapes,
                                                     int64_t* strides);

#include "frit/saved.h"
#include "frit/state.h"
#include "frit/variants.h"

/* ---- Testing -------------------------------------------------------------------------------- */

/** Makes new `inputs` with the strides that the executable takes: a copy of each tensor in `given`,
 *  and seeded random elements for each NULL there. Random integers are small enough to be indices.
 *  A symbol that nothing determines takes its hint. `symbol_values` gets a value for each symbol.
 */
FRIT_API frit_status_t frit_executable_make_inputs(frit_executable_t executable, uint64_t seed,
                                                   int input_count, const frit_tensor_t* given,
                                                   int size_count, const frit_size_t* sizes,
                                                   frit_tensor_t* inputs, int64_t* symbol_values);

/** How an output compares with the reference. */
typedef struct {
  int64_t mismatches; /**< The elements that differ by more than rounding explains. */
  int64_t position;   /**< Of the worst element, in row-major order; -1 if all are equal. */
  double actual;      /**< The rest are of that element too. */
  double expected;
  double tolerance;
} frit_comparison_t;

/** Runs the executable on copies of `inputs`, and `graph` on the slow reference evaluator, and
 *  writes a comparison for each output. A mismatch is not a failure of the call. */
FRIT_API frit_status_t frit_executable_check(frit_executable_t executable, frit_graph_t graph,
                                             int input_count, const frit_tensor_t* inputs,
                                             int size_count, const frit_size_t* sizes,
                                             frit_comparison_t* comparisons);

/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#ifdef __cplusplus
}
#endif

#endif /* FRIT_FRIT_H */
