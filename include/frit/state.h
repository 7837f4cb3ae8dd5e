/* State between runs: outputs that are tied to inputs. Include frit/frit.h; docs/state.md is the
 * manual. */
#ifndef FRIT_STATE_H
#define FRIT_STATE_H

/** What a run gives for `output`, the next run of the same state takes for `input`. The executable
 *  then runs only through states. */
FRIT_API frit_status_t frit_options_tie(frit_options_t options, const char* output,
                                        const char* input);
/** The ties, counted from 0. Past the last, both names become NULL. They last until the options
 *  change. */
FRIT_API frit_status_t frit_options_get_tie(frit_options_t options, int position,
                                            const char** output, const char** input);

/** The tensors for the tied inputs of one executable. A call that takes it first waits for its last
 *  run, and is refused while another call is using it. Any number may share an executable. */
typedef struct frit_state* frit_state_t;

/** Its tensors start as zeros. Their sizes are `sizes`, or else those that follow from the other
 *  inputs of the first run. One that is still open, as the length of a past is, starts as 0. */
FRIT_API frit_status_t frit_state_create(frit_state_t* state, frit_executable_t executable,
                                         int size_count, const frit_size_t* sizes);
/** A state with copies of the tensors, which goes on by itself. */
FRIT_API frit_status_t frit_state_copy(frit_state_t* copy, frit_state_t state,
                                       frit_stream_t stream);
/** A run that is under way carries on. */
FRIT_API frit_status_t frit_state_destroy(frit_state_t state);

/** The inputs and the outputs that are not tied, which are those of its runs. What `signature`
 *  points to lasts as long as the state. */
FRIT_API frit_status_t frit_state_get_signature(frit_state_t state, frit_signature_t* signature);
/** The names of its tensors, which are those of the tied inputs, counted from 0. Past the last,
 *  `name` becomes NULL. It lasts as long as the state. */
FRIT_API frit_status_t frit_state_get_name(frit_state_t state, int position, const char** name);

/** Runs as `frit_executable_run` does, and keeps the tied outputs. A run that is refused changes
 *  nothing. One that fails later leaves each tensor as it was, or loses it if it is updated in
 *  place. Using a lost tensor is an error until it is set or the state is reset. */
FRIT_API frit_status_t frit_state_run(frit_state_t state, frit_stream_t stream, int input_count,
                                      const frit_tensor_t* inputs, int output_count,
                                      frit_tensor_t* outputs);
/** The same, with the tensors of `frit_executable_run_by_name`, but no optional inputs. */
FRIT_API frit_status_t frit_state_run_by_name(frit_state_t state, frit_stream_t stream,
                                              int input_count, const frit_named_tensor_t* inputs,
                                              int output_count, frit_named_tensor_t* outputs);
/** As `frit_state_run`, with the arguments and the event of `frit_executable_submit`. */
FRIT_API frit_status_t frit_state_submit(frit_state_t state, frit_stream_t stream,
                                         const frit_run_t* run, frit_event_t* event);

/** A row-major copy of the tensor `name` in the engine's memory, for the caller to destroy. */
FRIT_API frit_status_t frit_state_read(frit_tensor_t* tensor, frit_state_t state,
                                       frit_stream_t stream, const char* name);
/** Replaces the tensor `name` by a copy of `tensor`, which `frit_tensor_copy` could read. */
FRIT_API frit_status_t frit_state_set(frit_state_t state, frit_stream_t stream, const char* name,
                                      frit_tensor_t tensor);
/** Frees the tensors, and starts again as `frit_state_create` did. */
FRIT_API frit_status_t frit_state_reset(frit_state_t state);

#endif /* FRIT_STATE_H */
