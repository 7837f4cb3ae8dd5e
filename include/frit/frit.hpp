// The C++ API of Frit, an embeddable tensor-fusion JIT: a header-only C++20 layer over frit/frit.h.
// docs/c-api.md is its manual.
#pragma once

// IWYU pragma: begin_exports
#include "frit/architecture.hpp"
#include "frit/control.hpp"
#include "frit/device_capability.hpp"
#include "frit/dim.hpp"
#include "frit/dtype.hpp"
#include "frit/engine.hpp"
#include "frit/executable.hpp"
#include "frit/gpu_capability.hpp"
#include "frit/graph.hpp"
#include "frit/handle.hpp"
#include "frit/inspect.hpp"
#include "frit/modes.hpp"
#include "frit/numbers.hpp"
#include "frit/onnx.hpp"
#include "frit/operators.hpp"
#include "frit/saved.hpp"
#include "frit/state.hpp"
#include "frit/stream.hpp"
#include "frit/tensor.hpp"
#include "frit/type_codes.hpp"
#include "frit/user_ops.hpp"
// IWYU pragma: end_exports
