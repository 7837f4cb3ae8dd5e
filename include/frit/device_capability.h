/* The types that a device supports. Include frit/frit.h; docs/devices.md is the manual. */
#ifndef FRIT_DEVICE_CAPABILITY_H
#define FRIT_DEVICE_CAPABILITY_H

/** From least to most, so they can be compared. */
typedef enum {
  frit_type_unsupported = 0,  /**< No value may have the type. */
  frit_type_storage_only = 1, /**< Values are moved, selected, cast and bitcast. */
  frit_type_emulated = 2,     /**< Every op works, through the instructions of other types. */
  frit_type_native = 3,       /**< The processor computes in the type itself. */
  frit_type_support_max = 0x7fff
} frit_type_support_t;

/** As in "storage_only". It lasts for ever. */
FRIT_API frit_status_t frit_type_support_get_name(frit_type_support_t support, const char** name);

/** Calls `X` with the name of each type, in the order of their numbers. */
/* clang-format off */
#define FRIT_DTYPE_NAMES(X)                                                                        \
  X(u8) X(i8) X(i16) X(i32) X(i64) X(f16) X(f32) X(f64) X(c32) X(c64) X(c128) X(bool) X(qi8)       \
  X(qu8) X(qi32) X(bf16) X(qu4) X(qu2) X(bits1x8) X(bits2x4) X(bits4x2) X(bits8) X(bits16)         \
  X(f8e5m2) X(f8e4m3fn) X(f8e5m2fnuz) X(f8e4m3fnuz) X(u16) X(u32) X(u64) X(u1in8) X(u2in8)         \
  X(u3in8) X(u4in8) X(u5in8) X(u6in8) X(u7in8) X(i1in8) X(i2in8) X(i3in8) X(i4in8) X(i5in8)        \
  X(i6in8) X(i7in8) X(f8e8m0fnu) X(f4e2m1fn) X(u4) X(i4) X(u2) X(i2)
/* clang-format on */

/** A field for each type, from `has_u8` on. */
typedef struct {
#define FRIT_DETAIL_FIELD(name) uint64_t has_##name : 1;
  FRIT_DTYPE_NAMES(FRIT_DETAIL_FIELD)
#undef FRIT_DETAIL_FIELD
  uint64_t reserved : 14; /**< For the types of later versions. */
} frit_dtype_flags_t;

/** One word with a bit for each type, which is set unless the type is unsupported. */
typedef union {
  uint64_t bits; /**< Bit `i` is for the type with the number `i`. */
  frit_dtype_flags_t types;
} frit_device_capability_t;

/** The bits of every type, as in `frit_device_capability_t all = {FRIT_ALL_DTYPES};`. */
#define FRIT_ALL_DTYPES (UINT64_MAX >> 14)

/** Calls `visit(context, dtype)` for each bit that is set, in order. It allocates nothing. */
FRIT_API frit_status_t frit_device_capability_for_each(frit_device_capability_t capability,
                                                       void (*visit)(void* context,
                                                                     frit_dtype_t dtype),
                                                       void* context);

#endif /* FRIT_DEVICE_CAPABILITY_H */
