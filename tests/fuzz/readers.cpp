#include "fuzz/readers.hpp"

#include <unistd.h>

#include <array>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "api/handles.hpp"
#include "cli/files.hpp"
#include "cli/input_files.hpp"
#include "cli/npy.hpp"
#include "compiler/compile.hpp"
#include "device/cpu/cpu_device.hpp"
#include "fuzz/exercise.hpp"
#include "helpers/graphs.hpp"
#include "onnx/import.hpp"
#include "onnx/read.hpp"
#include "saved/program_part.hpp"
#include "target/database_file.hpp"
#include "text/parse.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace frit::impl::testing {
namespace {

namespace fs = std::filesystem;

struct ScratchFolder {
  ScratchFolder() { fs::create_directory(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path = fs::temp_directory_path() / fmt::format("frit-fuzz-{}", getpid());
};

void read_text(std::string_view bytes, Steps steps) {
  allowing_refusal([&] { exercise(text::parse(bytes), steps); });
}

void read_onnx(std::string_view bytes, Steps steps) {
  allowing_refusal([&] {
    onnx::ModelFiles files(std::nullopt, /*is_mapped=*/false);
    const onnx::ModelProto model = onnx::read_model(bytes, files);
    onnx::require_supported(model);
    exercise(onnx::import_model(model, {}), steps);
  });
}

/// Reads a file as `--input` does. Each of its tensors must survive being saved and read back.
void read_tensors(std::string_view bytes, std::string_view extension, dtype wanted) {
  const std::array arguments{cli::InputArgument{.path = scratch_file(bytes, extension)}};
  std::vector<tensor> tensors;
  try {
    for (const auto& [name, file] : cli::read_input_files(arguments, {})) {
      tensors.push_back(file.to_tensor(wanted));
    }
  } catch (const std::runtime_error& refusal) {
    const std::string_view cause = refusal.what();
    insist(cause.find(arguments[0].path) != cause.npos, "a refusal does not name the file");
    insist(!cause.ends_with("This is a bug in Frit."), cause);
  }
  static const engine cpu("cpu");
  const std::string path = scratch_file("", ".saved.npy");
  for (const tensor& read : tensors) {
    cli::save_npy(path, read);
    const std::string saved = cli::read_file(path);
    cli::save_npy(path, cli::parse_npy(saved, cpu, read.dtype()));
    insist(cli::read_file(path) == saved, "an array changes when it is read back");
  }
}

/// The first byte chooses the wanted type.
void read_npy(std::string_view bytes, Steps /*steps*/) {
  if (bytes.empty()) return;
  const auto wanted = static_cast<dtype>(static_cast<uint8_t>(bytes[0]) % frit_dtype_get_count());
  read_tensors(bytes.substr(1), ".npy", wanted);
}

void read_npz(std::string_view bytes, Steps /*steps*/) {
  read_tensors(bytes, ".npz", dtype::bf16);
}

void read_pb(std::string_view bytes, Steps /*steps*/) {
  read_tensors(bytes, ".pb", dtype::bf16);
}

/// All that loading and running do before they call a kernel, whose code is trusted.
void plan_a_run(Program program) {
  if (const auto preparation = std::exchange(program.preparation, nullptr)) {
    allowing_refusal([&] { plan_a_run(*preparation); });
  }
  const std::vector<const TensorRef*> none(program.signature.inputs.size());
  const frit_executable loaded(
      std::make_shared<const Executable>(std::move(program), cpu_device()));
  std::ignore = loaded.executable.workspace_size(loaded.executable.binder().suggest(none, {}), {});
}

void read_saved(std::string_view bytes, Steps /*steps*/) {
  const std::string path = scratch_file(bytes, ".fritx");
  frit_graph_t graph = nullptr;
  frit_options options;
  const frit_status_t status = frit_graph_load_saved(&graph, path.c_str(), &options);
  insist(status != frit_runtime_error && status != frit_out_of_memory, frit_last_error());
  frit_graph_destroy(graph);

  allowing_refusal([&] {
    const saved::Container file = saved::Container::read(path);
    if (saved::why_unfit(file, cpu_device()).empty()) plan_a_run(saved::read_program(file));
  });
}

/// The first byte chooses the encoding.
void read_architectures(std::string_view bytes, Steps /*steps*/) {
  if (bytes.empty()) return;
  static constexpr std::array kExtensions{".yaml", ".json", ".msgpack"};
  static const Graph graph = graph_of(R"(
    size n
    input x: f16[n, 40]
    input w: f16[40, 24]
    output y = softmax(matmul(x, w)))");
  const std::string path =
      scratch_file(bytes.substr(1), kExtensions[static_cast<uint8_t>(bytes[0]) % 3]);
  allowing_refusal([&] {
    const Database database = load_database(path);
    save_database(database, path);
    const auto same = [](const auto& a, const auto& b) { return a.facts() == b.facts(); };
    insist(std::ranges::equal(load_database(path).rows(), database.rows(), same),
           "a database changes when it is read back");
#ifdef __SANITIZE_ADDRESS__
    const __lsan::ScopedDisabler leaks_expected;  // LLVM cleans nothing up after an error.
#endif
    for (const Architecture& row : database.rows()) {
      std::ignore = compile(graph, {.target = target_with(row.facts())});
    }
  });
}

}  // namespace

std::span<const Reader> readers() {
  static constexpr std::array kReaders{
      Reader{"text", read_text},
      Reader{"onnx", read_onnx},
      Reader{"npy", read_npy},
      Reader{"npz", read_npz},
      Reader{"pb", read_pb},
      Reader{"saved", read_saved},
      Reader{"architectures", read_architectures},
  };
  return kReaders;
}

fs::path scratch_file(std::string_view bytes, std::string_view extension) {
  static const ScratchFolder folder;
  fs::path path = folder.path / fmt::format("input{}", extension);
  cli::write_file(path, bytes);
  return path;
}

}  // namespace frit::impl::testing
