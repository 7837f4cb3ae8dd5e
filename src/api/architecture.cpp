// Architectures, their capabilities and their databases.
#include <array>
#include <bit>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "target/database_file.hpp"
#include "target/in_use.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

struct frit_architecture {
  explicit frit_architecture(Architecture source) : row(std::move(source)) {
    for (const Capability capability : kAllCapabilities) {
      if (!describes(capability, row.instruction_set())) continue;
      capabilities.push_back({.name = c_text(to_string(capability)),
                              .meaning = c_text(meaning(capability)),
                              .is_flag = is_flag(capability) ? 1 : 0,
                              .value = row.facts().values[capability]});
    }
  }

  Architecture row;
  std::vector<frit_capability_t> capabilities;
};

struct frit_architecture_database {
  Database database;
};

namespace {

// The public lists agree with the tables.
#define FRIT_CHECK(name) static_assert(static_cast<int>(Capability::name) == frit_gpu_##name);
FRIT_GPU_CAPABILITIES(FRIT_CHECK)
#undef FRIT_CHECK

#define FRIT_NUMBER(name) frit_##name,
constexpr std::array kFlaggedTypes{FRIT_DTYPE_NAMES(FRIT_NUMBER)};
#undef FRIT_NUMBER
#define FRIT_CHECK(id, index, ...) static_assert(kFlaggedTypes.at(index) == (index));
FRIT_DTYPES(FRIT_CHECK)
#undef FRIT_CHECK
static_assert(std::popcount(FRIT_ALL_DTYPES) == std::ssize(kFlaggedTypes));
static_assert(sizeof(frit_device_capability_t) == sizeof(uint64_t));
static_assert(static_cast<int>(TypeSupport::Native) == frit_type_native);

constexpr std::span kGpuCapabilities =
    std::span(kAllCapabilities).first<frit_gpu_capability_count>();

const Architecture& row_of(frit_architecture_t architecture) {
  return argument(architecture, "architecture").row;
}

const Architecture& row_of(frit_engine_t engine) {
  return *argument(engine, "engine").device.target().row;
}

const Database& database_of(frit_architecture_database_t database) {
  return argument(database, "database").database;
}

Capability capability_argument(const char* name) {
  return capability_named(text_argument(name, "capability"));
}

frit_device_capability_t supported_dtypes(const Architecture& row) {
  uint64_t bits = 0;
  for (const DType type : all_dtypes()) {
    if (type_support(row, type) != TypeSupport::Unsupported) bits |= uint64_t{1} << to_c(type);
  }
  return {bits};
}

void give(frit_architecture_t* architecture, const Architecture& row) {
  frit_architecture_t& result = argument(architecture, "architecture");
  result = new frit_architecture(row);
}

void give(frit_architecture_database_t* database, Database rows) {
  frit_architecture_database_t& result = argument(database, "database");
  result = new frit_architecture_database{std::move(rows)};
}

void give(int* answer, bool value) {
  argument(answer, "answer") = value ? 1 : 0;
}

}  // namespace

frit_status_t frit_gpu_capability_get_name(frit_gpu_capability_t capability, const char** name) {
  return guard([&] {
    const bool has_name = static_cast<size_t>(capability) < kGpuCapabilities.size();
    argument(name, "name") = has_name ? c_text(to_string(kGpuCapabilities[capability])) : "";
  });
}

frit_status_t frit_gpu_capability_from_name(const char* name, frit_gpu_capability_t* capability) {
  return guard([&] {
    const Capability found = capability_named(text_argument(name, "name"), kGpuCapabilities);
    argument(capability, "capability") = static_cast<frit_gpu_capability_t>(found);
  });
}

frit_status_t frit_type_support_get_name(frit_type_support_t support, const char** name) {
  return guard([&] {
    require(static_cast<unsigned>(support) <= frit_type_native, Status::InvalidArguments,
            "no kind of support has the number {}", static_cast<int>(support));
    argument(name, "name") = c_text(to_string(static_cast<TypeSupport>(support)));
  });
}

frit_status_t frit_device_capability_for_each(frit_device_capability_t capability,
                                              void (*visit)(void* context, frit_dtype_t dtype),
                                              void* context) {
  return guard([&] {
    for (auto& call = argument(visit, "visit"); const frit_dtype_t dtype : kFlaggedTypes) {
      if (((capability.bits >> dtype) & 1) != 0) call(context, dtype);
    }
  });
}

frit_status_t frit_architecture_create(frit_architecture_t* architecture, const char* name) {
  return guard([&] { give(architecture, find_architecture(text_argument(name, "name"))); });
}

frit_status_t frit_architecture_get_info(frit_architecture_t architecture,
                                         frit_architecture_info_t* info) {
  return guard([&] {
    const Architecture& row = row_of(architecture);
    argument(info, "info") = {
        .name = row.name().c_str(),
        .processor = row.name_parts().processor.c_str(),
        .family = row.facts().family.c_str(),
        .instruction_set = c_text(to_string(row.instruction_set())),
        .llvm_features = row.llvm_features().c_str(),
        .sramecc = row.name_parts().sramecc ? 1 : 0,
        .xnack = row.name_parts().xnack ? 1 : 0,
        .capability_count = static_cast<int>(architecture->capabilities.size()),
        .capabilities = architecture->capabilities.data()};
  });
}

frit_status_t frit_architecture_has(frit_architecture_t architecture, const char* capability,
                                    int* answer) {
  return guard([&] { give(answer, row_of(architecture).has(capability_argument(capability))); });
}

frit_status_t frit_architecture_get_value(frit_architecture_t architecture, const char* capability,
                                          int64_t* value) {
  return guard([&] {
    argument(value, "value") = row_of(architecture).get(capability_argument(capability));
  });
}

frit_status_t frit_architecture_get_type_support(frit_architecture_t architecture,
                                                 frit_dtype_t dtype, frit_type_support_t* support) {
  return guard([&] {
    const Architecture& row = row_of(architecture);
    argument(support, "support") =
        static_cast<frit_type_support_t>(type_support(row, from_c(dtype)));
  });
}

frit_status_t frit_architecture_get_supported_dtypes(frit_architecture_t architecture,
                                                     frit_device_capability_t* capability) {
  return guard(
      [&] { argument(capability, "capability") = supported_dtypes(row_of(architecture)); });
}

frit_status_t frit_architecture_supports_block_scale(frit_architecture_t architecture,
                                                     frit_dtype_t scale, int64_t block,
                                                     int* answer) {
  return guard(
      [&] { give(answer, row_of(architecture).supports_block_scale(from_c(scale), block)); });
}

frit_status_t frit_architecture_is_inline_integer(frit_architecture_t architecture, int64_t value,
                                                  int* answer) {
  return guard([&] { give(answer, row_of(architecture).is_inline_integer(value)); });
}

frit_status_t frit_architecture_is_inline_float(frit_architecture_t architecture, double value,
                                                int* answer) {
  return guard([&] { give(answer, row_of(architecture).is_inline_float(value)); });
}

frit_status_t frit_architecture_is_equal(frit_architecture_t architecture,
                                         frit_architecture_t other, int* answer) {
  return guard(
      [&] { give(answer, row_of(architecture).facts() == argument(other, "other").row.facts()); });
}

frit_status_t frit_architecture_destroy(frit_architecture_t architecture) {
  delete architecture;
  return frit_success;
}

frit_status_t frit_engine_get_name(frit_engine_t engine, const char** name) {
  return guard([&] { argument(name, "name") = c_text(argument(engine, "engine").device.name()); });
}

frit_status_t frit_engine_get_architecture(frit_engine_t engine,
                                           frit_architecture_t* architecture) {
  return guard([&] { give(architecture, row_of(engine)); });
}

frit_status_t frit_engine_get_capability(frit_engine_t engine,
                                         frit_device_capability_t* capability) {
  return guard([&] { argument(capability, "capability") = supported_dtypes(row_of(engine)); });
}

frit_status_t frit_set_max_cpu_isa(const char* target) {
  return guard([&] { cap_host(text_argument(target, "target")); });
}

frit_status_t frit_architecture_database_in_use(frit_architecture_database_t* database) {
  return guard([&] { give(database, database_in_use()); });
}

frit_status_t frit_architecture_database_create(frit_architecture_database_t* database, int count,
                                                const frit_architecture_t* architectures) {
  return guard([&] {
    std::vector<Architecture> rows;
    for (frit_architecture_t architecture : array_argument(architectures, count, "architectures")) {
      rows.push_back(row_of(architecture));
    }
    give(database, Database(std::move(rows)));
  });
}

frit_status_t frit_architecture_database_load(frit_architecture_database_t* database,
                                              const char* path) {
  return guard([&] { give(database, load_database(std::string(text_argument(path, "path")))); });
}

frit_status_t frit_architecture_database_save(frit_architecture_database_t database,
                                              const char* path) {
  return guard(
      [&] { save_database(database_of(database), std::string(text_argument(path, "path"))); });
}

frit_status_t frit_architecture_database_select(frit_architecture_database_t* database,
                                                frit_architecture_database_t source,
                                                const char* capability, const char* family) {
  return guard([&] {
    Database chosen = argument(source, "source").database;
    if (family != nullptr) chosen = chosen.in_family(family);
    if (capability != nullptr) chosen = chosen.with(capability_named(capability));
    give(database, std::move(chosen));
  });
}

frit_status_t frit_architecture_database_get_count(frit_architecture_database_t database,
                                                   int* count) {
  return guard(
      [&] { argument(count, "count") = static_cast<int>(database_of(database).rows().size()); });
}

frit_status_t frit_architecture_database_get(frit_architecture_database_t database, int index,
                                             frit_architecture_t* architecture) {
  return guard([&] {
    const std::span<const Architecture> rows = database_of(database).rows();
    require(index >= 0 && index < std::ssize(rows), Status::InvalidArguments,
            "there is no architecture {}: the database has {}", index, rows.size());
    give(architecture, rows[index]);
  });
}

frit_status_t frit_architecture_database_find(frit_architecture_database_t database,
                                              const char* name, frit_architecture_t* architecture) {
  return guard(
      [&] { give(architecture, database_of(database).find(text_argument(name, "name"))); });
}

frit_status_t frit_architecture_database_destroy(frit_architecture_database_t database) {
  delete database;
  return frit_success;
}
