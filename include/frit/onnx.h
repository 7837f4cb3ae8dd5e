/* ONNX models. Include frit/frit.h; docs/onnx.md is the manual. */
#ifndef FRIT_ONNX_H
#define FRIT_ONNX_H

/** Reads an ONNX model or the text form, whichever the file holds. A message starts with `path`. */
FRIT_API frit_status_t frit_graph_load(frit_graph_t* graph, const char* path);
/** The same for the contents of such a file, which may then go. */
FRIT_API frit_status_t frit_graph_load_memory(frit_graph_t* graph, const void* data, size_t size);
/** The files that `graph` was read from, counted from 0: that of the graph or the model, and then
 *  those of its external data. Past the last, `path` becomes NULL. It lasts as long as the graph.
 */
FRIT_API frit_status_t frit_graph_get_source_file(frit_graph_t graph, int position,
                                                  const char** path);

/** For the models whose graph depends on their inputs. It never changes, and many threads may use
 *  it at once. */
typedef struct frit_onnx_model* frit_onnx_model_t;

/** External data is mapped: its files must not change while the model, or anything that was made
 *  from it, exists. */
FRIT_API frit_status_t frit_onnx_model_load(frit_onnx_model_t* model, const char* path);
/** Reads the contents of a file, which may then go. It can have no external data. */
FRIT_API frit_status_t frit_onnx_model_parse(frit_onnx_model_t* model, const void* data,
                                             size_t size);

/** The contents of a file of external data, and its name in the model. */
typedef struct {
  const char* location;
  const void* data;
  size_t size;
  /** Unless it is NULL, it is called once, on any thread, when Frit needs `data` no more. */
  void (*release)(const void* data);
} frit_onnx_file_t;

/** As `frit_onnx_model_parse`, with external data. That is not copied: it must not change or go
 *  before it is released. Each file is released at the latest once the call has failed, or the
 * model and all that was made from it have gone. */
FRIT_API frit_status_t frit_onnx_model_parse_with_files(frit_onnx_model_t* model, const void* data,
                                                        size_t size, int file_count,
                                                        const frit_onnx_file_t* files);
FRIT_API frit_status_t frit_onnx_model_destroy(frit_onnx_model_t model);

/** As `frit_graph_get_metadata`. An entry lasts as long as the model. */
FRIT_API frit_status_t frit_onnx_model_get_metadata(frit_onnx_model_t model, int position,
                                                    frit_metadata_t* entry);

/** A model in which the inputs `names`, which have an initializer, follow the others, and must be
 *  given. Both models share their weights. */
FRIT_API frit_status_t frit_onnx_model_with_inputs(frit_onnx_model_t* opened,
                                                   frit_onnx_model_t model, int name_count,
                                                   const char* const* names);

/** An input that has an initializer is a constant, and does not count. */
FRIT_API frit_status_t frit_onnx_model_get_input_count(frit_onnx_model_t model, int* count);
/** The name lasts as long as the model. */
FRIT_API frit_status_t frit_onnx_model_get_input_name(frit_onnx_model_t model, int position,
                                                      const char** name);

/** `examples` are the inputs of one call, all or none. An input whose value decides a shape or an
 *  axis becomes a constant with the example's value, and is no input of the graph. If a dynamic
 * size has to be known, all of them become the examples'. The status is `frit_invalid_arguments`
 * only if the examples do not fit, or are needed and missing. */
FRIT_API frit_status_t frit_graph_import_onnx(frit_graph_t* graph, frit_onnx_model_t model,
                                              int example_count, const frit_tensor_t* examples);

/** Whether Frit imports at least some uses of `op`, such as "Conv" or "com.microsoft.Gelu". */
FRIT_API frit_status_t frit_onnx_is_op_supported(const char* op, int* answer);
/** Reads a `TensorProto`, as in the .pb files of ONNX's test data, into the host's memory. Unless
 *  `name` is NULL, it gets the tensor's name, for the caller to free. */
FRIT_API frit_status_t frit_onnx_parse_tensor(frit_tensor_t* tensor, const void* data, size_t size,
                                              char** name);

#endif /* FRIT_ONNX_H */
