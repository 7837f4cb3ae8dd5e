// Engines and streams.
#include <strings.h>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "device/cpu/cpu_device.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

size_t frit_engine_get_count(frit_engine_kind_t kind) {
  return kind == frit_cpu ? 1 : 0;
}

frit_status_t frit_engine_create(frit_engine_t* engine, frit_engine_kind_t kind, size_t index) {
  return guard([&] {
    frit_engine_t& result = argument(engine, "engine");
    const size_t count = frit_engine_get_count(kind);
    require(index < count, Status::InvalidArguments,
            "there is no engine {} of kind {}: this machine has {}", index, static_cast<int>(kind),
            count);
    result = new frit_engine{.kind = kind, .device = cpu_device()};
  });
}

frit_status_t frit_engine_create_by_name(frit_engine_t* engine, const char* name) {
  return guard([&] {
    frit_engine_t& result = argument(engine, "engine");
    require(strcasecmp(&argument(name, "name"), "cpu") == 0, Status::InvalidArguments,
            "there is no engine '{}'; this machine has: cpu", name);
    result = new frit_engine{.kind = frit_cpu, .device = cpu_device()};
  });
}

frit_status_t frit_engine_get_kind(frit_engine_t engine, frit_engine_kind_t* kind) {
  return guard([&] { argument(kind, "kind") = argument(engine, "engine").kind; });
}

frit_status_t frit_engine_destroy(frit_engine_t engine) {
  if (engine != nullptr && --engine->owners == 0) delete engine;
  return frit_success;
}

frit_status_t frit_stream_create(frit_stream_t* stream, frit_engine_t engine, unsigned flags) {
  return guard([&] {
    frit_stream_t& result = argument(stream, "stream");
    require(flags == frit_stream_in_order, Status::InvalidArguments,
            "a stream's flags must be in_order (1), but are {}", flags);
    result = new frit_stream{.engine = &argument(engine, "engine")};
    ++engine->owners;
  });
}

frit_status_t frit_stream_get_engine(frit_stream_t stream, frit_engine_t* engine) {
  return guard([&] { argument(engine, "engine") = argument(stream, "stream").engine; });
}

frit_status_t frit_stream_wait(frit_stream_t stream) {
  // The CPU has no work left once a run has returned.
  return guard([&] { std::ignore = argument(stream, "stream"); });
}

frit_status_t frit_stream_destroy(frit_stream_t stream) {
  if (stream != nullptr) frit_engine_destroy(stream->engine);
  delete stream;
  return frit_success;
}
