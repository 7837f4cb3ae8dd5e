/* ONNX models. Include frit/frit.h; docs/onnx.md is the manual. */
#ifndef FRIT_ONNX_H
#define FRIT_ONNX_H

/** Reads an ONNX model or the text form, whichever the file holds. A message starts with `path`. */
FRIT_API frit_status_t frit_graph_load(frit_graph_t* graph, const char* path);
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
FRIT_API frit_status_t frit_onnx_model_destroy(frit_onnx_model_t model);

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

#endif /* FRIT_ONNX_H */
