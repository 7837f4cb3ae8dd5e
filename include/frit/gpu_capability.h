/* The numbered capabilities of GPUs. Include frit/frit.h. `frit arch gfx942` says what each means.
 */
#ifndef FRIT_GPU_CAPABILITY_H
#define FRIT_GPU_CAPABILITY_H

/** Calls `X` with each name, in the order of their numbers. */
/* clang-format off */
#define FRIT_GPU_CAPABILITIES(X)                                                                   \
  X(SupportedISA) X(HasExplicitScalarCO) X(HasExplicitScalarCOCI) X(HasExplicitVectorCO)           \
  X(HasExplicitVectorCOCI) X(HasExplicitVectorRevCO) X(HasExplicitVectorRevCOCI)                   \
  X(HasExplicitVectorRevNC) X(HasExplicitNC) X(HasDirectToLds) X(HasWiderDirectToLds)              \
  X(HasAddLshl) X(HasLshlOr) X(HasSMulHi) X(HasCodeObjectV3) X(HasCodeObjectV4) X(HasCodeObjectV5) \
  X(HasMFMA) X(HasMFMA_fp8) X(HasMFMA_f8f6f4) X(HasMFMA_scale_f8f6f4) X(HasMFMA_f64)               \
  X(HasMFMA_bf16_32x32x4) X(HasMFMA_bf16_32x32x4_1k) X(HasMFMA_bf16_32x32x8_1k)                    \
  X(HasMFMA_bf16_16x16x8) X(HasMFMA_bf16_16x16x16_1k) X(HasMFMA_16x16x32_f16)                      \
  X(HasMFMA_32x32x16_f16) X(HasMFMA_16x16x32_bf16) X(HasMFMA_32x32x16_bf16) X(HasWMMA)             \
  X(HasWMMA_F16_ACC) X(HasWMMA_f32_16x16x16_f16) X(HasWMMA_f16_16x16x16_f16)                       \
  X(HasWMMA_bf16_16x16x16_bf16) X(HasWMMA_f32_16x16x16_f8) X(HasAccumOffset) X(HasGlobalOffset)    \
  X(v_mac_f16) X(v_fma_f16) X(v_fmac_f16) X(v_pk_fma_f16) X(v_pk_fmac_f16) X(v_mad_mix_f32)        \
  X(v_fma_mix_f32) X(v_dot2_f32_f16) X(v_dot2c_f32_f16) X(v_dot4c_i32_i8) X(v_dot4_i32_i8)         \
  X(v_mac_f32) X(v_fma_f32) X(v_fmac_f32) X(v_mov_b64) X(v_add3_u32) X(s_barrier)                  \
  X(s_barrier_signal) X(HasAtomicAdd) X(MaxVmcnt) X(MaxLgkmcnt) X(MaxExpcnt) X(HasExpcnt)          \
  X(SupportedSource) X(Waitcnt0Disabled) X(SeparateVscnt) X(HasSplitWaitCounters)                  \
  X(CMPXWritesSGPR) X(HasWave32) X(HasWave64) X(DefaultWavefrontSize) X(HasAccCD)                  \
  X(ArchAccUnifiedRegs) X(PackedWorkitemIDs) X(HasBlockScaling32) X(DefaultScaleBlockSize)         \
  X(HasE8M0Scale) X(HasXnack) X(UnalignedVGPRs) X(UnalignedSGPRs) X(MaxLdsSize) X(HasNaNoo)        \
  X(HasDSReadTransposeB16) X(HasDSReadTransposeB8) X(HasDSReadTransposeB6) X(HasDSReadTransposeB4) \
  X(ds_read_b64_tr_b16) X(ds_read_b64_tr_b8) X(ds_read_b96_tr_b6) X(ds_read_b64_tr_b4)             \
  X(DSReadTransposeB6PaddingBytes) X(HasPRNG) X(HasPermLanes16) X(HasPermLanes32)                  \
  X(WorkgroupIdxViaTTMP) X(HasBufferOutOfBoundsCheckOption) X(HasXCC) X(DefaultRemapXCCValue)
/* clang-format on */

/** From `frit_gpu_SupportedISA`, which is 0. */
typedef enum {
#define FRIT_DETAIL_ENUMERATOR(name) frit_gpu_##name,
  FRIT_GPU_CAPABILITIES(FRIT_DETAIL_ENUMERATOR)
#undef FRIT_DETAIL_ENUMERATOR
      frit_gpu_capability_count,
  frit_gpu_capability_max = 0xff /**< Not a capability: every byte is a value of this type. */
} frit_gpu_capability_t;

/** As in "HasMFMA", or "" for a number that has no name. It lasts for ever. */
FRIT_API frit_status_t frit_gpu_capability_get_name(frit_gpu_capability_t capability,
                                                    const char** name);
/** The name is exact. */
FRIT_API frit_status_t frit_gpu_capability_from_name(const char* name,
                                                     frit_gpu_capability_t* capability);

#endif /* FRIT_GPU_CAPABILITY_H */
