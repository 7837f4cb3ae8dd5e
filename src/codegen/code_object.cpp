#include "codegen/code_object.hpp"

#include <fcntl.h>
#include <lld/Common/Driver.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <future>
#include <system_error>

#include "support/error.hpp"
#include "support/os/open_file.hpp"

LLD_HAS_DRIVER(elf)

// lld refers to Polly, which is packaged apart, and to every back end. It needs none of them to
// link machine code, and these keep them out of the library.
llvm::PassPluginLibraryInfo getPollyPluginInfo() {  // NOLINT: LLVM declares it.
  return {};
}
#include "unused_llvm_targets.inc"

namespace frit::impl {
namespace {

void require_of_system(bool succeeded, std::string_view call) {
  if (succeeded) return;
  const std::error_code cause(errno, std::generic_category());
  fail(Status::RuntimeError, "cannot link a kernel: {} failed: {}", call, cause.message());
}

void run_lld(int input, int output) {
  const std::string from = path_of_descriptor(input);
  const std::string to = path_of_descriptor(output);
  std::string complaints;
  llvm::raw_string_ostream log(complaints);
  const lld::Result result = lld::lldMain(
      {"ld.lld", "-shared", "--no-undefined", "--threads=1", "-o", to.c_str(), from.c_str()}, log,
      log, {{lld::Gnu, &lld::elf::link}});
  require(result.retCode == 0, Status::RuntimeError, "cannot link a kernel: {}", complaints);
}

void drain(int pipe, std::string& bytes) {
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = ::read(pipe, chunk.data(), chunk.size())) > 0;) {
    bytes.append(chunk.data(), count);
  }
}

}  // namespace

std::string link_code_object(std::string_view object) {
  const int input = open_memory_file("frit-object");
  require_of_system(input >= 0, "memfd_create");
  const llvm::scope_exit close_input([&] { close(input); });
  require_of_system(write(input, object.data(), object.size()) == std::ssize(object), "write");

  // To write a regular file, lld would install signal handlers in the host.
  std::array<int, 2> pipe{};
  require_of_system(pipe2(pipe.data(), O_CLOEXEC | O_NONBLOCK) == 0, "pipe2");
  const llvm::scope_exit close_pipe([&] {
    for (const int end : pipe) close(end);
  });

  // The end of the pipe's data is no signal to wait for: a fork of the host would keep it open.
  std::future<void> linker = std::async(std::launch::async, run_lld, input, pipe[1]);
  std::string linked;
  for (bool is_done = false; !is_done;) {
    is_done = linker.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready;
    drain(pipe[0], linked);
  }
  linker.get();
  return linked;
}

}  // namespace frit::impl
