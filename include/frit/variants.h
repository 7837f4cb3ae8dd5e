/* Variants: one executable serves calls that need other graphs or other plans. Include frit/frit.h;
 * docs/variants.md is the manual. */
#ifndef FRIT_VARIANTS_H
#define FRIT_VARIANTS_H

/** Makes the symbol `name` the constant `value`. It is then no symbol of what is compiled. */
FRIT_API frit_status_t frit_options_fix_size(frit_options_t options, const char* name,
                                             int64_t value);
/** Plans for `value` as the typical one of the symbol `name`. Other values still run. */
FRIT_API frit_status_t frit_options_hint_size(frit_options_t options, const char* name,
                                              int64_t value);
/** With 0, a run far from the hints compiles no variant for its sizes, and may be slow. The default
 *  is 1. */
FRIT_API frit_status_t frit_options_set_size_classes(frit_options_t options, int enabled);

/** The executable that a run with these arguments would use, for the caller to destroy. It is
 *  compiled now if need be, has its own signature and kernel count, and has no variants. */
FRIT_API frit_status_t frit_executable_get_variant(frit_executable_t* variant,
                                                   frit_executable_t executable,
                                                   frit_stream_t stream, int input_count,
                                                   const frit_tensor_t* inputs, int size_count,
                                                   const frit_size_t* sizes);

/** An executable that takes all the model's inputs and serves all its calls. `examples` are the
 *  inputs of one call, all or none. They are only used if the model has no graph without them, and
 *  the signature is then that of their call. */
FRIT_API frit_status_t frit_executable_compile_onnx(frit_executable_t* executable,
                                                    frit_engine_t engine, frit_onnx_model_t model,
                                                    int example_count,
                                                    const frit_tensor_t* examples,
                                                    frit_options_t options);

/** The inputs of an ONNX model that have an initializer, counted from 0. Past the last, `name`
 *  becomes NULL. It lasts as long as the executable. */
FRIT_API frit_status_t frit_executable_get_optional_input(frit_executable_t executable,
                                                          int position, const char** name);
/** An executable that takes the optional inputs `names` too, after the others. Asking again for the
 *  same ones compiles nothing. `examples` serve as in `frit_executable_compile_onnx`. */
FRIT_API frit_status_t frit_executable_with_inputs(frit_executable_t* opened,
                                                   frit_executable_t executable, int name_count,
                                                   const char* const* names, int example_count,
                                                   const frit_tensor_t* examples);

#endif /* FRIT_VARIANTS_H */
