/* The math modes. Include frit/frit.h; docs/modes.md is the manual. The numbers are oneDNN's. */
#ifndef FRIT_MODES_H
#define FRIT_MODES_H

/** What f32 values may be narrowed to while they are computed with. No mode requires that. */
typedef enum {
  frit_fpmath_mode_strict = 0, /**< Nothing. */
  frit_fpmath_mode_bf16 = 1,   /**< bf16 or tf32. */
  frit_fpmath_mode_f16 = 2,    /**< f16 or tf32. */
  frit_fpmath_mode_any = 3,    /**< Any of the three. */
  frit_fpmath_mode_tf32 = 4,
  frit_fpmath_mode_max = 0x7fff /**< Not a mode: it leaves room for more. */
} frit_fpmath_mode_t;

/** The type that sums accumulate in. */
typedef enum {
  frit_accumulation_mode_strict = 0,  /**< As wide as in eager PyTorch, or wider. */
  frit_accumulation_mode_relaxed = 1, /**< Partial sums may be rounded on their way to memory. */
  frit_accumulation_mode_any = 2,     /**< The source type, the destination type or a wider one. */
  frit_accumulation_mode_s32 = 3,     /**< This type; a graph that sums floats is refused. */
  frit_accumulation_mode_f32 = 4,     /**< This type; a graph that sums integers is refused. */
  frit_accumulation_mode_f16 = 5,     /**< Likewise. */
  frit_accumulation_mode_max = 0x7fff /**< Not a mode. */
} frit_accumulation_mode_t;

/** A name, such as "bf16", lasts for ever. */
FRIT_API frit_status_t frit_fpmath_mode_get_name(frit_fpmath_mode_t mode, const char** name);
FRIT_API frit_status_t frit_accumulation_mode_get_name(frit_accumulation_mode_t mode,
                                                       const char** name);
/** `name` may be in any letter case. */
FRIT_API frit_status_t frit_fpmath_mode_from_name(const char* name, frit_fpmath_mode_t* mode);
FRIT_API frit_status_t frit_accumulation_mode_from_name(const char* name,
                                                        frit_accumulation_mode_t* mode);

/** The mode that options start with. Until one is set, it is that of FRIT_DEFAULT_FPMATH_MODE,
 *  which is read once, or else strict. Unknown text there is `frit_invalid_arguments`. */
FRIT_API frit_status_t frit_get_default_fpmath_mode(frit_fpmath_mode_t* mode);
/** For the whole process. Options and executables that exist keep their modes. */
FRIT_API frit_status_t frit_set_default_fpmath_mode(frit_fpmath_mode_t mode);

FRIT_API frit_status_t frit_options_set_fpmath_mode(frit_options_t options,
                                                    frit_fpmath_mode_t mode);
FRIT_API frit_status_t frit_options_get_fpmath_mode(frit_options_t options,
                                                    frit_fpmath_mode_t* mode);
/** The default is strict. */
FRIT_API frit_status_t frit_options_set_accumulation_mode(frit_options_t options,
                                                          frit_accumulation_mode_t mode);
FRIT_API frit_status_t frit_options_get_accumulation_mode(frit_options_t options,
                                                          frit_accumulation_mode_t* mode);
/** Unless it is 0, as by default, a GPU adds no floats atomically, so equal runs give equal bits.
 */
FRIT_API frit_status_t frit_options_set_deterministic(frit_options_t options, int is_on);
FRIT_API frit_status_t frit_options_get_deterministic(frit_options_t options, int* is_on);

#endif /* FRIT_MODES_H */
