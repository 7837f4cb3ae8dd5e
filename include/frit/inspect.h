/* What a graph knows about its values. Include frit/frit.h; docs/inspection.md is the manual.
 * Names, expressions and arrays that these functions give last as long as the graph. */
#ifndef FRIT_INSPECT_H
#define FRIT_INSPECT_H

FRIT_API frit_status_t frit_graph_get_input_count(frit_graph_t graph, int* count);
FRIT_API frit_status_t frit_graph_get_input(frit_graph_t graph, int position, const char** name,
                                            frit_value_t* value);
FRIT_API frit_status_t frit_graph_get_output_count(frit_graph_t graph, int* count);
FRIT_API frit_status_t frit_graph_get_output(frit_graph_t graph, int position, const char** name,
                                             frit_value_t* value);
/** Whether a size has this name, be it declared or computed. */
FRIT_API frit_status_t frit_graph_has_symbol(frit_graph_t graph, const char* name, int* answer);
/** The device that the inputs name, or "" if none does. Several are `frit_invalid_graph`. */
FRIT_API frit_status_t frit_graph_get_device(frit_graph_t graph, const char** device);
/** The same without its index: "cpu", "cuda", "hip" or "". */
FRIT_API frit_status_t frit_graph_get_device_type(frit_graph_t graph, const char** type);

FRIT_API frit_status_t frit_value_get_dtype(frit_graph_t graph, frit_value_t value,
                                            frit_dtype_t* dtype);
/** A size that is a constant has no expression. */
FRIT_API frit_status_t frit_value_get_shape(frit_graph_t graph, frit_value_t value, int* rank,
                                            const frit_dim_t** shape);
/** The product of the sizes. */
FRIT_API frit_status_t frit_value_get_numel(frit_graph_t graph, frit_value_t value,
                                            frit_dim_t* numel);
/** `count` gets the rank, or -1 for a value that may never lie in memory, and so has no strides. */
FRIT_API frit_status_t frit_value_get_strides(frit_graph_t graph, frit_value_t value, int* count,
                                              const frit_dim_t** strides);
/** As in "cuda:0", or "" if none of the inputs that the value depends on names a device. */
FRIT_API frit_status_t frit_value_get_device(frit_graph_t graph, frit_value_t value,
                                             const char** device);
FRIT_API frit_status_t frit_value_get_device_type(frit_graph_t graph, frit_value_t value,
                                                  const char** type);
/** Whether the value has a device, and sizes and strides that are all constants. */
FRIT_API frit_status_t frit_value_is_complete(frit_graph_t graph, frit_value_t value, int* answer);

/** Whether the value is an integer or a float that comes from no tensor, not even one of rank 0. */
FRIT_API frit_status_t frit_value_is_scalar(frit_graph_t graph, frit_value_t value, int* answer);
/** `known` says whether the value is an integer scalar that no run can change. If so, `number`
 *  gets it. */
FRIT_API frit_status_t frit_value_get_int(frit_graph_t graph, frit_value_t value, int* known,
                                          int64_t* number);
/** Likewise for a float. */
FRIT_API frit_status_t frit_value_get_float(frit_graph_t graph, frit_value_t value, int* known,
                                            double* number);
/** Likewise for either. A value that is no scalar is `frit_invalid_arguments`. */
FRIT_API frit_status_t frit_value_get_as_float(frit_graph_t graph, frit_value_t value, int* known,
                                               double* number);

typedef enum {
  frit_same_device = 1,
  frit_same_dtype = 2,
  frit_same_sizes = 4,
  frit_same_strides = 8,
  frit_same_tensor_type = 15 /**< All four. */
} frit_sameness_t;

/** Whether two values, of one graph or of two, are known to agree in all of `aspects`, which are
 *  bits of `frit_sameness_t`. */
FRIT_API frit_status_t frit_value_compare(frit_graph_t graph, frit_value_t value,
                                          frit_graph_t other_graph, frit_value_t other,
                                          unsigned aspects, int* answer);

typedef enum {
  frit_print_value = 0,   /**< As a complete tensor or as a scalar, if it is either. */
  frit_print_tensor = 1,  /**< Device, type, rank, sizes and strides. */
  frit_print_scalar = 2,  /**< As in "Const Scalar: float 2.5". */
  frit_print_sizes = 3,   /**< As in "Sizes=(2, 3)". */
  frit_print_strides = 4, /**< As in "Strides=(3, 1)". */
  frit_print_form_max = 0x7fff
} frit_print_form_t;

/** The caller frees `text`. */
FRIT_API frit_status_t frit_value_print(frit_graph_t graph, frit_value_t value,
                                        frit_print_form_t form, char** text);

#endif /* FRIT_INSPECT_H */
