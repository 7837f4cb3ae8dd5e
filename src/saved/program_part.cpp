#include "saved/program_part.hpp"

#include <cstdlib>
#include <memory>
#include <vector>

#include "saved/check_program.hpp"
#include "support/error.hpp"
#include "symbolic/expr_codec.hpp"
#include "target/architecture.hpp"

namespace frit::impl::saved {
namespace {

constexpr std::string_view kNameKey = "name";
constexpr std::string_view kFamilyKey = "family";
constexpr std::string_view kInstructionSetKey = "instruction_set";

/// The whole row, since the loader's database may lack it or give its name other values.
Settings describe_row(const Architecture& row) {
  Settings settings;
  settings.emplace(kNameKey, row.name());
  settings.emplace(kFamilyKey, row.facts().family);
  settings.emplace(kInstructionSetKey, to_string(row.instruction_set()));
  for (const Capability capability : kAllCapabilities) {
    if (!row.has(capability)) continue;
    settings.emplace(to_string(capability), std::to_string(row.get(capability)));
  }
  return settings;
}

const Target& read_target(const Container& file) {
  const Settings settings = file.settings("target");
  ArchitectureFacts facts{
      .name = setting(settings, kNameKey),
      .family = setting(settings, kFamilyKey),
      .instruction_set = instruction_set_named(setting(settings, kInstructionSetKey))};
  for (const auto& [key, value] : settings) {
    if (key == kNameKey || key == kFamilyKey || key == kInstructionSetKey) continue;
    facts.values[capability_named(key)] = std::strtoll(value.c_str(), nullptr, 10);
  }
  return target_with(facts);
}

/// What `wanted` has and `present` lacks, as in "HasAVX512, HasAVX512VNNI". It may be empty.
std::string missing_capabilities(const Architecture& wanted, const Architecture& present) {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> missing;
  constexpr Capability kLevel = Capability::ComputeCapability;
  if (wanted.facts().values[kLevel] > present.facts().values[kLevel]) {
    missing.push_back(fmt::format("{} {}", kLevel, wanted.get(kLevel)));
  }
  for (const Capability capability : kAllCapabilities) {
    const bool is_ability = is_flag(capability) && capability != Capability::AdaptsToHost;
    if (is_ability && wanted.has(capability) && !present.has(capability)) {
      missing.emplace_back(to_string(capability));
    }
  }
  if (missing.size() <= kMostNamed) return join(missing);
  return fmt::format("{} and {} more", join(std::span(missing).first(kMostNamed)),
                     missing.size() - kMostNamed);
}

std::string describe_misfit(const Target& target, const Device& device) {
  const Architecture& wanted = *target.row;
  const Architecture& present = *device.target().row;
  std::string text = fmt::format("its code is for {} ({}), but engine {} is {} ({})", wanted.name(),
                                 wanted.instruction_set(), device.name(), present.name(),
                                 present.instruction_set());
  const std::string missing = missing_capabilities(wanted, present);
  return missing.empty() ? text : fmt::format("{} and lacks {}", text, missing);
}

void put_program(Encoder& out, const Program& program, Container& file) {
  const auto& [target, signature, constants, temporaries, kernels, launches, pieces, steps,
               variable_count, frozen, preparation] = program;
  invariant(frozen.empty(), "a saved program has frozen inputs");
  std::vector<int> numbers;
  for (const SharedBytes& constant : constants) numbers.push_back(file.add_data(constant));
  out.put(signature, temporaries, kernels, launches, pieces, steps, variable_count, numbers,
          preparation != nullptr);
  if (preparation) put_program(out, *preparation, file);
}

Program take_program(Decoder& in, const Target& target, const Container& file,
                     bool is_preparation = false) {
  Program program{target};
  in.take_into(program.signature, program.temporaries, program.kernels, program.launches,
               program.pieces, program.steps, program.variable_count);
  for (const size_t number : in.take<std::vector<size_t>>()) {
    require(number < file.data().size(), Status::InvalidArguments, "the file has no data {}",
            number);
    program.constants.push_back(file.data()[number]);
  }
  if (in.take<bool>()) {
    require(!is_preparation, Status::InvalidArguments, "the file's preparation is malformed");
    program.preparation =
        std::make_shared<const Program>(take_program(in, target, file, /*is_preparation=*/true));
  }
  check_program(program);
  return program;
}

}  // namespace

void add_program(Container& file, const Program& program) {
  file.add_settings("target", describe_row(*program.target.row));
  Encoder out;
  out.put(kProgramVersion);
  put_program(out, program, file);
  file.add("program", out.bytes());
}

std::string target_name(const Container& file) {
  return setting(file.settings("target"), kNameKey);
}

std::string why_unfit(const Container& file, const Device& device) {
  if (const int version = Decoder(file.section("program")).take<int>();
      version != kProgramVersion) {
    return fmt::format("its program has version {}, and this release runs version {}", version,
                       kProgramVersion);
  }
  try {
    const Target& target = read_target(file);
    return device.can_run(target) ? "" : describe_misfit(target, device);
  } catch (const Error& error) {
    return fmt::format("its code is for {}, which this release cannot describe: {}",
                       target_name(file), error.what());
  }
}

Program read_program(const Container& file) {
  Decoder in(file.section("program"));
  invariant(in.take<int>() == kProgramVersion, "a program of another version is read");
  Program program = take_program(in, read_target(file), file);
  require(in.at_end(), Status::InvalidArguments, "the file's program is malformed");
  return program;
}

}  // namespace frit::impl::saved
