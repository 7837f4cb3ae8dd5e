#include "helpers/assemblers.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "support/format.hpp"
#include "target/architecture.hpp"

namespace frit::impl::testing {
namespace {

constexpr std::string_view kPtxas = "PATH=\"$PATH:/usr/local/cuda/bin\" ptxas";
constexpr std::string_view kNvdisasm = "PATH=\"$PATH:/usr/local/cuda/bin\" nvdisasm";

/// Runs `command` in a new folder, where the file "input" holds `input`. Gives what it prints.
std::string run_tool(const std::string& command, std::string_view input = "") {
  std::string folder = ::testing::TempDir() + "frit-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot create " + folder);
  std::ofstream(folder + "/input", std::ios::binary) << input;
  const std::string line = fmt::format("cd '{}' && ({}) >log 2>&1", folder, command);
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  std::ostringstream log;
  log << std::ifstream(folder + "/log").rdbuf();
  std::filesystem::remove_all(folder);
  if (status != 0) throw std::runtime_error(fmt::format("{} failed:\n{}", command, log.str()));
  return log.str();
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

bool is_nvidia(const Target& target) {
  return target.row->instruction_set() == InstructionSet::Nvptx;
}

/// For each kernel, ptxas prints "Compiling entry function 'NAME'", then "N bytes spill stores,"
/// and then "Used N registers,".
std::vector<KernelResources> assemble_ptx(std::string_view text, const Target& target) {
  const std::vector<std::string> words = words_of(run_tool(
      fmt::format("{} -v --warning-as-error -arch={} input", kPtxas, target.llvm_cpu), text));
  std::vector<KernelResources> kernels;
  for (size_t at = 2; at + 1 < words.size(); ++at) {
    const std::string& next = words[at + 1];
    if (words[at - 1] == "entry" && words[at] == "function") {
      kernels.push_back({.name = next.substr(1, next.size() - 2)});
    } else if (words[at] == "spill" && next == "stores,") {
      kernels.back().spilled_bytes = std::stoi(words[at - 2]);
    } else if (words[at] == "Used") {
      kernels.back().registers = std::stoi(next);
    }
  }
  return kernels;
}

/// The keys of each kernel's metadata are sorted, so its symbol comes before the counts.
std::vector<KernelResources> assemble_amdgcn(std::string_view text, const Target& target) {
  const std::vector<std::string> words = words_of(run_tool(
      fmt::format("'{0}/llvm-mc' -triple={1} -mcpu={2} -mattr='{3}' -filetype=obj "
                  "--fatal-warnings input -o object && '{0}/llvm-readelf' --notes object",
                  FRIT_LLVM_TOOLS_DIR, target.llvm_triple, target.llvm_cpu, target.llvm_features),
      text));
  std::vector<KernelResources> kernels;
  for (size_t at = 0; at + 1 < words.size(); ++at) {
    const std::string& next = words[at + 1];
    if (words[at] == ".symbol:") {
      kernels.push_back({.name = next.substr(0, next.rfind(".kd"))});
    } else if (words[at] == ".vgpr_count:") {
      kernels.back().registers = std::stoi(next);
    } else if (words[at] == ".vgpr_spill_count:") {
      kernels.back().spilled_bytes = 4 * std::stoi(next);
    }
  }
  return kernels;
}

}  // namespace

std::vector<KernelResources> assemble(std::string_view text, const Target& target) {
  return is_nvidia(target) ? assemble_ptx(text, target) : assemble_amdgcn(text, target);
}

std::vector<std::string> sass_of(std::string_view text, const Target& target) {
  std::istringstream listing(run_tool(
      fmt::format("{} -arch={} input -o cubin && {} -c cubin", kPtxas, target.llvm_cpu, kNvdisasm),
      text));
  std::vector<std::string> lines;
  for (std::string line; std::getline(listing, line);) {
    if (line.starts_with(".L_")) lines.push_back(line);
    const size_t address_end = line.find("*/");
    if (address_end == std::string::npos || !line.ends_with(';')) continue;
    lines.push_back(line.substr(line.find_first_not_of(' ', address_end + 2)));
  }
  return lines;
}

bool assembler_knows(const Target& target) {
  if (!is_nvidia(target)) return true;
  static const std::string kHelp = run_tool(fmt::format("{} --help", kPtxas));
  return kHelp.find(fmt::format("'{}'", target.llvm_cpu)) != std::string::npos;
}

std::string read_elf(std::string_view code_object, std::string_view options) {
  return run_tool(fmt::format("'{}/llvm-readelf' {} input", FRIT_LLVM_TOOLS_DIR, options),
                  code_object);
}

}  // namespace frit::impl::testing
