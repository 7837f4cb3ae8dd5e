/* Your own ops, which graphs, ONNX models and saved executables call by name. Include frit/frit.h;
 * docs/user-ops.md is the manual. What the callbacks are given lasts until they return. */
#ifndef FRIT_USER_OPS_H
#define FRIT_USER_OPS_H

/** Numbers or text. A single number is a list of one. */
typedef struct {
  const char* name;
  int count;               /**< Of the numbers, or of the bytes of the text. */
  const int64_t* integers; /**< NULL unless they are integers. */
  const double* reals;     /**< The numbers of either kind. NULL for text. */
  const char* text;        /**< NULL for numbers. */
} frit_op_attribute_t;

typedef struct {
  frit_dtype_t dtype;
  int rank;
  const frit_dim_t* shape;
} frit_tensor_type_t;

/** One use of an op in a graph that is being built. */
typedef struct frit_op_use {
  int operand_count;
  const frit_tensor_type_t* operands;
  int attribute_count;
  const frit_op_attribute_t* attributes;
  /** Declares the next result. Its sizes may be expressions of those of the operands. */
  frit_status_t (*add_result)(struct frit_op_use* use, const frit_tensor_type_t* type);
} frit_op_use_t;

/** One call of an op in a run. The tensors are row-major, and in the host's memory. */
typedef struct {
  int operand_count;
  const frit_buffer_t* operands; /**< They must not be written. */
  int result_count;
  const frit_buffer_t* results; /**< The op must write all their elements. */
  int attribute_count;
  const frit_op_attribute_t* attributes;
} frit_op_call_t;

/** Many threads may call the functions at once. */
typedef struct {
  /** As in "blur", or for an ONNX node the domain and the type, as in "com.example.Blur". */
  const char* name;
  void* context; /**< It must last until the process ends. */
  /** The shape rule, which calls `use->add_result` for each result. */
  frit_status_t (*infer)(void* context, frit_op_use_t* use);
  /** It is left out of a run that needs none of its results. */
  frit_status_t (*run)(void* context, const frit_op_call_t* call);
} frit_op_t;

/** Registers `op` until the process ends. A name that is registered, or is one of Frit's own ops or
 *  of the ONNX ops that it supports, is `frit_invalid_arguments`. */
FRIT_API frit_status_t frit_op_register(const frit_op_t* op);
/** For `return frit_op_fail(status, "why");` in a callback. The call into Frit that led there then
 *  fails with this status and this message. */
FRIT_API frit_status_t frit_op_fail(frit_status_t status, const char* message);

#endif /* FRIT_USER_OPS_H */
