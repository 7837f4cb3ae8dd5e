#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <numbers>
#include <random>
#include <set>
#include <sstream>
#include <unordered_set>

#include "failure.hpp"

namespace frit {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::Not;
using Names = std::vector<std::string>;

auto is_refused(const std::string& words) {
  return fails_with(frit_invalid_arguments, words);
}

/// Without the variants for xnack and sramecc.
Names processors(const architecture_database& database) {
  Names names;
  for (const architecture& target : database.targets()) {
    if (target.name() == target.processor()) names.emplace_back(target.name());
  }
  return names;
}

Names processors_with(const std::string& capability) {
  return processors(architecture_database::in_use().with(capability));
}

TEST(GpuCapability, IsOneByteWithFixedNumbers) {
  static_assert(sizeof(gpu_capability) == 1);
  static_assert(gpu_capability() == gpu_capability::Count && gpu_capability::Count == 97);
  static_assert(gpu_capability(0) == gpu_capability::SupportedISA);
  static_assert(gpu_capability::HasMFMA == 17 && gpu_capability::MaxLdsSize == 79);
  static_assert(convert_to_c(gpu_capability(96)) == frit_gpu_DefaultRemapXCCValue);
  EXPECT_THAT([] { return gpu_capability(256); }, is_refused("256"));
  EXPECT_THAT([] { return gpu_capability(-1); }, is_refused("-1"));
}

TEST(GpuCapability, ConvertsOrdersAndHashes) {
  std::set<gpu_capability> ordered;
  std::unordered_set<gpu_capability> hashed;
  for (int number = gpu_capability::Count - 1; number >= 0; --number) {
    const gpu_capability capability{std::string(to_string(gpu_capability(number)))};
    EXPECT_EQ(static_cast<int>(capability), number);
    ordered.insert(capability);
    hashed.insert({capability, gpu_capability(number)});
  }
  EXPECT_EQ(hashed.size(), 97);
  EXPECT_EQ(*ordered.begin(), gpu_capability::SupportedISA);
  EXPECT_EQ(*ordered.rbegin(), gpu_capability::DefaultRemapXCCValue);
}

TEST(GpuCapability, PrintsItsNameOrNothing) {
  std::ostringstream out;
  out << gpu_capability::v_fma_f16 << '|' << gpu_capability(17) << '|' << gpu_capability() << '|'
      << gpu_capability(200);
  EXPECT_EQ(out.str(), "v_fma_f16|HasMFMA||");
}

TEST(GpuCapability, AnUnknownNameGivesTheNearest) {
  EXPECT_THAT([] { return gpu_capability("hasmfma"); }, is_refused("the nearest are HasMFMA, "));
  EXPECT_THAT([] { return gpu_capability("VectorBytes"); }, is_refused("'VectorBytes'"));
}

TEST(Architecture, AnAmdTargetListsTheNumberedCapabilitiesInOrder) {
  const architecture target("gfx942");
  ASSERT_EQ(target.capabilities().size(), gpu_capability::Count);
  for (int number = 0; const frit_capability_t& capability : target.capabilities()) {
    EXPECT_EQ(capability.name, to_string(gpu_capability(number)));
    EXPECT_EQ(capability.value != 0, target.has(gpu_capability(number++)));
  }
}

TEST(Architecture, GivesFlagsAndIntegers) {
  const architecture target("gfx950");
  EXPECT_EQ(target.value_of(gpu_capability::MaxLdsSize), 163840);
  EXPECT_EQ(target.value_of(gpu_capability::HasMFMA), 1);
  EXPECT_FALSE(target.has(gpu_capability::HasWMMA));
  EXPECT_FALSE(target.has("HasAVX2"));
  EXPECT_THAT([&] { return target.value_of("HasWMMA"); }, is_refused("gfx950 has no HasWMMA"));
  EXPECT_THAT([&] { return target.has("MaxLds"); }, is_refused("MaxLdsSize"));
}

// These expectations are from the vendors' manuals.
TEST(Architecture, TheAmdRowsAgreeWithTheManuals) {
  const Names cdna{"gfx908", "gfx90a", "gfx942", "gfx950"};
  EXPECT_EQ(processors(architecture_database::in_use().in_family("cdna")), cdna);
  EXPECT_EQ(processors_with("HasMFMA"), cdna);
  EXPECT_THAT(processors_with("HasWMMA"), ElementsAre("gfx1100", "gfx1101", "gfx1102", "gfx1150",
                                                      "gfx1151", "gfx1200", "gfx1201"));
  EXPECT_THAT(processors_with("HasMFMA_f64"), ElementsAre("gfx90a", "gfx942", "gfx950"));
  EXPECT_THAT(processors_with("HasNaNoo"), ElementsAre("gfx942"));
  EXPECT_THAT(processors_with("HasSplitWaitCounters"), ElementsAre("gfx1200", "gfx1201"));
  EXPECT_THAT(processors_with("PackedWorkitemIDs"),
              AllOf(Contains("gfx90a"), Contains("gfx1100"), Not(Contains("gfx908")),
                    Not(Contains("gfx1030"))));
  EXPECT_EQ(architecture("gfx90a").value_of("DefaultWavefrontSize"), 64);
  EXPECT_EQ(architecture("gfx1012").value_of("DefaultWavefrontSize"), 32);
  EXPECT_EQ(architecture("gfx1201").value_of("MaxLgkmcnt"), 31);
}

TEST(Architecture, TheNvidiaRowsAgreeWithTheManuals) {
  const std::map<std::string, int64_t> shared_kibibytes{
      {"sm_75", 64},   {"sm_80", 163},  {"sm_86", 99},  {"sm_87", 163},
      {"sm_88", 99},   {"sm_89", 99},   {"sm_90", 227}, {"sm_100", 227},
      {"sm_103", 227}, {"sm_110", 227}, {"sm_120", 99}, {"sm_121", 99}};
  for (const auto& [name, kibibytes] : shared_kibibytes) {
    EXPECT_EQ(architecture(name).value_of(gpu_capability::MaxLdsSize), kibibytes * 1024) << name;
    EXPECT_EQ(architecture(name).value_of(gpu_capability::DefaultWavefrontSize), 32) << name;
  }
  EXPECT_THAT(processors_with("HasWGMMA"), ElementsAre("sm_90a"));
  EXPECT_THAT(processors_with("HasMMA_fp4"),
              ElementsAre("sm_120a", "sm_120f", "sm_121a", "sm_121f"));
  EXPECT_EQ(processors_with("HasMMA_fp8").front(), "sm_89");
  EXPECT_EQ(architecture("sm_89").value_of("MinPtxVersion"), 78);
  EXPECT_EQ(architecture("sm_89").llvm_features(), "+ptx84");
}

TEST(Architecture, EveryNameReadsBack) {
  for (const architecture& target : architecture_database::in_use().targets()) {
    EXPECT_EQ(architecture(std::string(target.name())), target);
    EXPECT_EQ(target.has(gpu_capability::HasXnack), target.xnack());
  }
  EXPECT_NE(architecture("gfx90a"), architecture("gfx90a:sramecc+"));
  EXPECT_NE(architecture("gfx90a"), architecture());
}

TEST(Architecture, OnlyAPlusSwitchesAFeatureOn) {
  const architecture both(" GFX90A:xnack+:SRAMECC+\n");
  EXPECT_EQ(both.name(), "gfx90a:sramecc+:xnack+");
  EXPECT_EQ(both.processor(), "gfx90a");
  EXPECT_EQ(both.llvm_features(), "+xnack,+sramecc");
  EXPECT_EQ(architecture("gfx942:sramecc+:xnack-").name(), "gfx942:sramecc+");
  EXPECT_EQ(architecture("gfx1100:xnack-:tgsplit+").name(), "gfx1100");
}

TEST(Architecture, ABadNameGivesItsCause) {
  const std::map<std::string, std::string> cases{
      {"gfx943", "unknown target 'gfx943'; the nearest are gfx942, "},
      {"sm90", "the nearest are sm_90, "},
      {"", "unknown target ''"},
      {"gfx1012:sramecc+", "that processor comes as gfx1012, gfx1012:xnack+"},
      {"gfx90a:xnak+", "did you mean 'xnack'?"},
      {"gfx90a:xnack", "must end in + or -"},
      {"gfx90a:", "must end in + or -"},
      {"gfx90a:xnack+:xnack-", "both on and off"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { return architecture(entry.first); }, is_refused(entry.second));
  }
  EXPECT_THAT([] { return architecture().name(); }, is_refused("empty"));
  EXPECT_THAT([] { return architecture_database::in_use().in_family("RDNA 5"); },
              is_refused("the nearest are RDNA"));
}

TEST(Architecture, KnowsItsBlockScalesAndInlineConstants) {
  const architecture target("gfx950");
  EXPECT_TRUE(target.supports_block_scale(dtype::f8e8m0fnu, 32));
  EXPECT_FALSE(target.supports_block_scale(dtype::f8e8m0fnu, 16));
  EXPECT_FALSE(target.supports_block_scale(dtype::f32, 32));
  EXPECT_FALSE(architecture("gfx942").supports_block_scale(dtype::f8e8m0fnu, 32));

  for (const int number : {-16, 0, 64}) EXPECT_TRUE(target.is_inline_constant(number));
  for (const int number : {-17, 65}) EXPECT_FALSE(target.is_inline_constant(number));
  for (const double number : {0.0, -0.5, 4.0, 0.5 / std::numbers::pi})
    EXPECT_TRUE(target.is_inline_constant(number));
  for (const double number : {-0.0, 3.0, -0.5 / std::numbers::pi})
    EXPECT_FALSE(target.is_inline_constant(number));
  EXPECT_FALSE(architecture("sm_90").is_inline_constant(1));
}

TEST(Architecture, TheCApiRefusesNullsAndABadIndex) {
  const auto with_nulls = []<class... Parameters>(frit_status_t (*function)(Parameters...)) {
    return function(Parameters{}...);
  };
  const auto each_with_nulls = [&](auto... functions) {
    return std::vector{with_nulls(functions)...};
  };
  EXPECT_THAT(
      each_with_nulls(
          frit_gpu_capability_get_name, frit_gpu_capability_from_name, frit_type_support_get_name,
          frit_device_capability_for_each, frit_architecture_create, frit_architecture_get_info,
          frit_architecture_has, frit_architecture_get_value, frit_architecture_get_type_support,
          frit_architecture_get_supported_dtypes, frit_architecture_supports_block_scale,
          frit_architecture_is_inline_integer, frit_architecture_is_inline_float,
          frit_architecture_is_equal, frit_engine_get_name, frit_engine_get_architecture,
          frit_engine_get_capability, frit_set_max_cpu_isa, frit_architecture_database_in_use,
          frit_architecture_database_create, frit_architecture_database_load,
          frit_architecture_database_save, frit_architecture_database_select,
          frit_architecture_database_get_count, frit_architecture_database_get,
          frit_architecture_database_find),
      Each(frit_invalid_arguments));
  EXPECT_THAT(each_with_nulls(frit_architecture_destroy, frit_architecture_database_destroy),
              Each(frit_success));

  const auto one = architecture_database::of({architecture("avx2")});
  frit_architecture_t never = nullptr;
  EXPECT_EQ(frit_architecture_database_get(one.get(), 1, &never), frit_invalid_arguments);
  EXPECT_EQ(frit_architecture_database_get(one.get(), -1, &never), frit_invalid_arguments);
  EXPECT_EQ(never, nullptr);
}

class Host : public ::testing::Test {
 protected:
  void TearDown() override { set_max_cpu_isa("host"); }

  const graph source = graph::parse("frit 1\ninput x: f32[256]\noutput y = mul(x, x)\n");
};

TEST_F(Host, IsWhatTheSystemReports) {
  const architecture host = engine("cpu").get_architecture();
  EXPECT_EQ(host, architecture("host"));
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) {
    EXPECT_EQ(host.value_of("L2CacheBytes"), bytes);
  }
  std::ifstream file("/proc/cpuinfo");
  const std::set<std::string> words{std::istream_iterator<std::string>(file), {}};
  if (host.has("HasNEON") && words.contains("sse2")) {
    GTEST_SKIP() << "an emulator shows the /proc/cpuinfo of the machine that it runs on";
  }
  EXPECT_EQ(host.has("HasDotProd"), words.contains("asimddp"));
  EXPECT_EQ(host.has("HasAVX2"), words.contains("avx2"));
  EXPECT_EQ(host.has("HasAVX512"), words.contains("avx512vl"));
  EXPECT_EQ(host.has("HasAVX512VNNI"), words.contains("avx512_vnni"));
}

TEST_F(Host, ACapChangesTheAnswersAndTheCode) {
  if (!architecture("host").has("HasAVX2")) GTEST_SKIP() << "this needs an x86-64 with AVX2";
  const architecture uncapped("host");
  set_max_cpu_isa("SSE4");
  EXPECT_EQ(engine("cpu").get_architecture().name(), "sse4");
  EXPECT_EQ(architecture("host").value_of("L3CacheBytes"), uncapped.value_of("L3CacheBytes"));
  EXPECT_THAT(emit(source, listing::assembly), AllOf(HasSubstr("\tmulps"), Not(HasSubstr("ymm"))));

  const executable capped(engine("cpu"), source);
  EXPECT_EQ(capped.check(source, capped.make_inputs(1).inputs).front().mismatches, 0);

  set_max_cpu_isa("avx2");
  EXPECT_THAT(emit(source, listing::assembly), AllOf(HasSubstr("ymm"), Not(HasSubstr("zmm"))));
  set_max_cpu_isa("host");
  EXPECT_EQ(architecture("host"), uncapped);
}

TEST_F(Host, ACapTakesArmsDotProductsAway) {
  if (!architecture("host").has("HasDotProd")) GTEST_SKIP() << "this needs Arm's dot products";
  const graph product = graph::parse(
      "frit 1\ninput a: i8[40, 64]\ninput b: i8[64, 48]\noutput y = matmul(a, b, dtype=i32)\n");
  set_max_cpu_isa("neon_dotprod");
  EXPECT_THAT(emit(product, listing::assembly), AllOf(HasSubstr("sdot"), Not(HasSubstr("mmla"))));

  set_max_cpu_isa("neon");
  EXPECT_EQ(engine("cpu").get_architecture().name(), "neon");
  EXPECT_THAT(emit(product, listing::assembly), Not(HasSubstr("sdot")));
  const executable capped(engine("cpu"), product);
  EXPECT_EQ(capped.check(product, capped.make_inputs(1).inputs).front().mismatches, 0);
}

TEST_F(Host, ABadCapChangesNothing) {
  const architecture before("host");
  EXPECT_THAT([] { set_max_cpu_isa("avx3"); }, is_refused("the nearest are avx2"));
  EXPECT_THAT([] { set_max_cpu_isa("sm_90"); }, is_refused("sm_90 cannot cap this machine"));
  EXPECT_EQ(architecture("host"), before);
}

TEST_F(Host, EveryTargetCompiles) {
  for (const architecture& target : architecture_database::in_use().targets()) {
    EXPECT_THAT(emit(source, listing::assembly, {.target = std::string(target.name())}),
                HasSubstr("mul"));
  }
}

class File : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder + "/" + name; }

  [[nodiscard]] std::string saved(const architecture_database& database,
                                  const std::string& name) const {
    database.save(path(name));
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  [[nodiscard]] architecture_database load(const std::string& name,
                                           const std::string& contents) const {
    std::ofstream(path(name), std::ios::binary) << contents;
    return architecture_database::load(path(name));
  }

  std::string folder = ::testing::TempDir() + "frit-XXXXXX";
  const architecture_database sample =
      architecture_database::of({architecture("avx2"), architecture("sm_75")});
};

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST_F(File, EachEncodingKeepsEveryRow) {
  const auto all = architecture_database::in_use();
  for (const char* name : {"a.yaml", "a.yml", "a.JSON", "a.msgpack"}) {
    all.save(path(name));
    EXPECT_THAT(architecture_database::load(path(name)).targets(), ElementsAreArray(all.targets()));
  }
}

TEST_F(File, ABomAndCarriageReturnsChangeNothing) {
  for (const char* name : {"a.yaml", "a.json"}) {
    const std::string edited = "\xEF\xBB\xBF" + replaced(saved(sample, name), "\n", "\r\n");
    EXPECT_EQ(load(name, edited).targets(), sample.targets());
  }
}

TEST_F(File, ThoseOfVersion1Open) {
  const std::string stem = FRIT_TESTS_DIR "/api/version_1.";
  const auto first = architecture_database::load(stem + "yaml");
  ASSERT_EQ(first.targets().size(), 3U);
  EXPECT_EQ(first.find("avx2").value_of("L2CacheBytes"), 524288);
  EXPECT_EQ(first.find("sm_90").value_of("MaxLdsSize"), 232448);
  EXPECT_TRUE(first.find("gfx942").has("HasMFMA_fp8"));
  for (const char* extension : {"json", "msgpack"}) {
    EXPECT_EQ(architecture_database::load(stem + extension).targets(), first.targets());
  }
}

TEST_F(File, MayBeWrittenByHand) {
  const architecture mine = load("a.yaml", R"(# A comment.
version: 1
architectures:
  GFX9000:XNACK+:
    instruction_set: AMDGCN
    family: CDNA 9
    capabilities: {HasWave64: yes, DefaultWavefrontSize: 64, MaxLdsSize: 0x100, HasXnack: true,
                   HasMFMA: false, MaxVmcnt: null}
    types: {float64: Unsupported, f32: storage_only}
)")
                                .find("gfx9000:xnack+");
  EXPECT_EQ(mine.value_of("MaxLdsSize"), 256);
  EXPECT_FALSE(mine.has("HasMFMA"));
  EXPECT_FALSE(mine.supported_dtypes().has_f64);
  EXPECT_EQ(mine.support_for(dtype::c128), type_support::storage_only);
  EXPECT_EQ(mine.support_for(dtype::bf16), type_support::storage_only);
  EXPECT_EQ(load("b.msgpack", saved(architecture_database::of({mine}), "b.msgpack")).targets(),
            std::vector{mine});
}

TEST_F(File, AMistakeIsNamed) {
  struct Mistake {
    std::string from;
    std::string to;
    std::string words;
  };
  const std::vector<Mistake> mistakes{
      {"version: 1", "version: 2", "it has version 2"},
      {"version: 1", "version: 1\nnote: x", "unknown key 'note'"},
      {"version: 1", "version: 1\n---\nversion: 1", "a second document"},
      {"HasFMA:", "HasFMMA:", "the target 'avx2': unknown capability 'HasFMMA'; the nearest are"},
      {"HasFMA: true", "HasFMA: 0", "HasFMA must be true or false"},
      {"HasFMA: true", "HasAVX2: true", "'HasAVX2' is given twice"},
      {"HasFMA: true", "HasTMA: true", "HasTMA does not apply to x86-64"},
      {"HasFMA: true", "HasAVX512VNNI: true", "HasAVX512VNNI needs HasAVX512"},
      {"HasFMA: true", "HasFMA: [true]", "a list at /architectures/avx2/capabilities/HasFMA"},
      {"HasFMA: true", "HasFMA: &self {again: *self}", "an alias"},
      {"HasFMA: true", "HasFMA: {", "line "},
      {"VectorBytes: 32", "VectorBytes: 64", "vectors of at most 32 bytes"},
      {"VectorBytes: 32", "VectorBytes: 24", "must be a power of two from 16 to 64"},
      {"VectorBytes: 32", "VectorBytes: 32.5", "VectorBytes must be an integer"},
      {"VectorBytes: 32", "", "VectorBytes is missing"},
      {"MaxLdsSize: 65536", "MaxLdsSize: -1", "MaxLdsSize is -1"},
      {"MaxLdsSize: 65536", "MaxLdsSize: 0", "must not be 0"},
      {"WavefrontSize: 32", "WavefrontSize: 64", "needs HasWave64"},
      {"nvptx", "ptx", "unknown instruction set 'ptx' (there are x86-64, aarch64, amdgcn, nvptx)"},
      {"family", "famly", "the nearest are family"},
      {"sm_75:", "AVX2:", "the target avx2 is given twice"},
      {"sm_75:", "host:", "'host' stands for this machine"},
      {"sm_75:", "../x:", "a name consists of"},
      {"avx2:", "avx2:\n    types: {f33: unsupported}", "f32"},
      {"avx2:", "avx2:\n    types: {f16: native}", "not made native"}};
  const std::string text = saved(sample, "a.yaml");
  for (const Mistake& mistake : mistakes) {
    EXPECT_THAT([&] { return load("b.yaml", replaced(text, mistake.from, mistake.to)); },
                AllOf(is_refused(mistake.words), is_refused(path("b.yaml"))));
  }
}

TEST_F(File, ABadPathIsNamed) {
  std::filesystem::create_directory(path("folder.json"));
  const auto loading = [&](const char* name) {
    return [this, name] { return architecture_database::load(path(name)); };
  };
  EXPECT_THAT(loading("missing.yaml"), is_refused("missing.yaml': No such file"));
  EXPECT_THAT(loading("folder.json"), is_refused("it is not a file"));
  EXPECT_THAT(loading("a.txt"), is_refused("must end in .yaml, .yml, .json or .msgpack"));
  EXPECT_THAT([&] { sample.save(path("a.txt")); }, is_refused("must end in"));
  EXPECT_THAT([&] { sample.save(path("missing/a.json")); }, is_refused("No such file"));
}

TEST_F(File, OneThatIsCutShortIsRefused) {
  for (const char* name : {"a.yaml", "a.json", "a.msgpack"}) {
    const std::string whole = saved(sample, name);
    const size_t last_needed = whole.find_last_not_of('\n');
    for (size_t length = 0; length <= last_needed; length += 7) {
      EXPECT_THAT([&] { return load(name, whole.substr(0, length)); }, is_refused(name)) << length;
    }
  }
}

TEST_F(File, DeepNestingIsRefused) {
  const auto nested = [](const std::string& level) {
    return replaced(std::string(100'000, '.'), ".", level);
  };
  EXPECT_THAT([&] { return load("a.json", nested(R"({"a":)")); }, is_refused("too deep"));
  EXPECT_THAT([&] { return load("a.msgpack", nested("\x81\xa1z")); }, is_refused("too deep"));
  EXPECT_THAT([&] { return load("a.yaml", nested("{a: ")); }, is_refused("a.yaml"));
}

TEST_F(File, RandomDamageGivesAMessageOrAValidDatabase) {
  std::mt19937 random(1);
  for (const char* name : {"a.yaml", "a.json", "a.msgpack"}) {
    const std::string whole = saved(sample, name);
    for (int round = 0; round < 200; ++round) {
      std::string damaged = whole;
      damaged[random() % damaged.size()] = static_cast<char>(random());
      try {
        const architecture_database survivor = load(name, damaged);
        EXPECT_EQ(load(name, saved(survivor, name)).targets(), survivor.targets());
      } catch (const error& refusal) {
        EXPECT_EQ(refusal.status, frit_invalid_arguments) << refusal.what();
        EXPECT_THAT(refusal.what(), HasSubstr("cannot load the architecture file"));
      }
    }
  }
}

}  // namespace
}  // namespace frit
