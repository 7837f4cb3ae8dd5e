/* Saved executables, which run without the compiler. Include frit/frit.h. docs/saved.md is the
 * manual. */
#ifndef FRIT_SAVED_H
#define FRIT_SAVED_H

/** Every saved executable starts with these 8 bytes. */
#define FRIT_SAVED_MAGIC "\211FRIT\r\n\032"

/** Compiles `graph` for the target of `options`, or else for the host, and writes the code to a
 *  file together with the graph and the options. A frozen input is saved as a constant, and so is
 *  no input of what is loaded. */
FRIT_API frit_status_t frit_graph_save_executable(frit_graph_t graph, frit_options_t options,
                                                  const char* path);
/** If the saved code does not fit the engine or this release, the saved graph is compiled; in
 *  frit::runtime that is `frit_unimplemented`. The file holds machine code: load only what you
 * would run as a program. */
FRIT_API frit_status_t frit_executable_load(frit_executable_t* executable, frit_engine_t engine,
                                            const char* path);
/** The graph that a saved executable carries. Unless `options` is NULL, it is set to the saved
 *  ones. It names no target if the database lacks the saved one. */
FRIT_API frit_status_t frit_graph_load_saved(frit_graph_t* graph, const char* path,
                                             frit_options_t options);

/** These two do the same with the contents of such a file, which may then go. */
FRIT_API frit_status_t frit_executable_load_memory(frit_executable_t* executable,
                                                   frit_engine_t engine, const void* data,
                                                   size_t size);
FRIT_API frit_status_t frit_graph_load_saved_memory(frit_graph_t* graph, const void* data,
                                                    size_t size, frit_options_t options);

#endif /* FRIT_SAVED_H */
