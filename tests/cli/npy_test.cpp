#include "command.hpp"

namespace frit::cli {
namespace {

using ::testing::HasSubstr;
using namespace std::string_literals;

/// A file of version 1, byte for byte as NumPy writes one with a short header.
std::string npy(const std::string& type, const std::string& order, const std::string& shape,
                const std::string& data) {
  std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + order + ", 'shape': " + shape + ", }";
  header.resize(117, ' ');
  return "\x93NUMPY\1\0\x76\0"s + header + '\n' + data;
}

const std::string kOneToSix = "\1\0\2\0\3\0\4\0\5\0\6\0"s;

class Npy : public Command {
 protected:
  /// The exit code of copying the input `file` to y.npy.
  int copy(const std::string& file, const std::string& type = "i16[n, 3]",
           const std::string& options = "") {
    write("g.frit", "frit 1\nsize n\ninput x: " + type + "\noutput y = x " + options);
    write("x.npy", file);
    return frit("run g.frit --input x=x.npy -o .");
  }
};

TEST_F(Npy, ReadsEitherOrderAndByteOrder) {
  const std::string plain = npy("<i2", "False", "(2, 3)", kOneToSix);
  for (const std::string& file : {plain, npy(">i2", "False", "(2, 3)", "\0\1\0\2\0\3\0\4\0\5\0\6"s),
                                  npy("<i2", "True", "(2, 3)", "\1\0\4\0\2\0\5\0\3\0\6\0"s),
                                  "\x93NUMPY\2\0\x76\0\0\0"s + plain.substr(10)}) {
    ASSERT_EQ(copy(file), 0) << err;
    EXPECT_EQ(read("y.npy"), plain);
  }
}

TEST_F(Npy, KeepsValuesWhateverStridesTheGraphDeclares) {
  const std::string plain = npy("<i2", "False", "(2, 3)", kOneToSix);
  ASSERT_EQ(copy(plain, "i16[n, 3] strides=[-8, 2]", "strides=[1, n]"), 0) << err;
  EXPECT_EQ(read("y.npy"), plain);
  EXPECT_EQ(copy(plain, "i16[n, 3] strides=[0, 1]"), 1);
  EXPECT_THAT(err, HasSubstr("some elements share memory"));
}

TEST_F(Npy, CopiesScalarsEmptyArraysAndRawTypes) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"i16[]", npy("<i2", "False", "()", "\7\0"s)},
      {"f32[n, 3]", npy("<f4", "False", "(0, 3)", "")},
      {"bf16[n]", npy("<V2", "False", "(2,)", "\x80\x3f\x00\xc0"s)}};
  for (const auto& [type, file] : cases) {
    ASSERT_EQ(copy(file, type), 0) << err;
    EXPECT_EQ(read("y.npy"), file);
  }
  EXPECT_THAT(out, HasSubstr("bf16[2] = [1, -2]"));
}

TEST_F(Npy, HoldsComplexNumbersAndTheBytesOfPackedTypes) {
  ASSERT_EQ(copy(npy(">c8", "False", "(1,)", "\x3f\x80\0\0\xc0\0\0\0"s), "c64[n]"), 0) << err;
  EXPECT_THAT(out, HasSubstr("c64[1] = [1-2i]"));
  EXPECT_EQ(read("y.npy"), npy("<c8", "False", "(1,)", "\0\0\x80\x3f\0\0\0\xc0"s));

  ASSERT_EQ(copy(npy("|u1", "False", "(2, 1)", "\xf1\x87"), "i4[n, 2] strides=[1, 2]"), 0) << err;
  EXPECT_THAT(out, HasSubstr("i4[2, 2] = [1, -1, 7, -8]"));
  EXPECT_EQ(read("y.npy"), npy("<V1", "False", "(2, 1)", "\xf1\x87"));

  ASSERT_EQ(copy(npy("|V1", "False", "(2,)", "\xff\5"), "qi8[n]"), 0) << err;
  EXPECT_THAT(out, HasSubstr("qi8[2] = [-1, 5]"));
}

TEST_F(Npy, NamesWhatIsWrongWithAFile) {
  const std::string plain = npy("<i2", "False", "(2, 3)", kOneToSix);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "x.npy: this is not a .npy file"},
      {plain.substr(0, 40), "cut off"},
      {plain.substr(0, plain.size() - 1), "holds 5 of 6 elements"},
      {"\x93NUMPY\4"s + plain.substr(7), "version 4"},
      {npy("<f16", "False", "(2, 3)", kOneToSix), "NumPy's type 'f16'"},
      {npy("<i2", "False", "(2, -3)", kOneToSix), "bad shape"},
      {npy("<i2", "False", "(9999999999, 9999999999)", kOneToSix), "too large"},
      {npy("<i2", "True", "(0, 9999999999, 9999999999)", kOneToSix), "too large"},
      {npy("<i2", "False", "6", kOneToSix), "lacks"},
      {npy("<u2", "False", "(2, 3)", kOneToSix), "must be i16[n, 3], but is u16[2, 3]"},
      {npy("<i2", "False", "(3, 2)", kOneToSix), "but is i16[3, 2]"}};
  for (const auto& [file, words] : cases) {
    EXPECT_EQ(copy(file), 1) << words;
    EXPECT_THAT(err, HasSubstr(words));
  }
}

TEST_F(Npy, AnEmptyOnnxTensorMustHaveAShapeThatCanBeSaved) {
  const std::string none = "\x08\0"s;
  const std::string large = "\x08\x80\x80\x80\x80\x10";  // 2^32
  const std::string i16 = "\x10\5";
  write("g.frit", "frit 1\nsize a\nsize b\nsize c\ninput x: i16[a, b, c]\noutput y = x");
  write("x.pb", large + none + "\x08\3" + i16);
  ASSERT_EQ(frit("run g.frit --input x.pb -o ."), 0) << err;
  EXPECT_EQ(read("y.npy"), npy("<i2", "False", "(4294967296, 0, 3)", ""));
  write("x.pb", large + none + large + i16);
  EXPECT_EQ(frit("run g.frit --input x.pb -o ."), 1);
  EXPECT_THAT(err, HasSubstr("x.pb: tensor '': a size overflows"));
}

/// A field of protobuf that holds a text or a message of under 128 bytes.
std::string field(int number, const std::string& contents) {
  return std::string{static_cast<char>((number << 3) | 2), static_cast<char>(contents.size())} +
         contents;
}

/// An ONNX model of opset 17: y = op(x, other), where x is i16[n] and `other` has the type `code`.
std::string onnx_file(const std::string& op, char code, char length) {
  const auto input = [](const std::string& name, char type, const std::string& dim) {
    return field(11, field(1, name) + field(2, field(1, "\x08"s + type + field(2, field(1, dim)))));
  };
  const std::string node = field(1, "x") + field(1, "other") + field(2, "y") + field(4, op);
  return "\x08\x08" + field(8, "\x10\x11") +
         field(7, field(1, node) + input("x", 5, field(2, "n")) +
                      input("other", code, "\x08"s + length) + field(12, field(1, "y")));
}

TEST_F(Npy, AnOnnxModelRunsAndIsSaved) {
  write("x.npy", npy("<i2", "False", "(6,)", kOneToSix));
  write("other.npy", npy("<i2", "False", "(1,)", "\3\0"s));
  write("m.onnx", onnx_file("Mul", 5, 1));
  ASSERT_EQ(frit("explain m.onnx") + frit("bench m.onnx") + frit("compile m.onnx -o m.fritx"), 0);
  for (const std::string file : {"m.onnx", "m.fritx"}) {
    ASSERT_EQ(frit("run --input x=x.npy --input other=other.npy " + file), 0) << err;
    EXPECT_THAT(out, HasSubstr("y: i16[6] = [3, 6, 9, 12, ...]\nran     1 kernel"));
  }
}

TEST_F(Npy, ADynamicSizeOfOneBroadcasts) {
  write("x.npy", npy("<i2", "False", "(1,)", "\3\0"s));
  write("other.npy", npy("<i2", "False", "(6,)", kOneToSix));
  write("m.onnx", onnx_file("Mul", 5, 6));
  ASSERT_EQ(frit("compile m.onnx --fix n=1 -o m.fritx"), 0) << err;
  for (const std::string file : {"m.onnx", "m.fritx"}) {
    ASSERT_EQ(frit("run --check --input x=x.npy --input other=other.npy " + file), 0) << err;
    EXPECT_THAT(out, HasSubstr("y: i16[6] = [3, 6, 9, 12, ...]"));
  }
  EXPECT_EQ(frit("run --check m.onnx --fix n=1"), 0) << err;
}

TEST_F(Npy, TheCommandsReportTheVariantThatRuns) {
  write("g.frit", "frit 1\nsize m\nsize n\ninput x: f32[m, n]\noutput y = sum(x, axes=[1])");
  ASSERT_EQ(frit("run g.frit --check --dim m=1 --dim n=300000"), 0) << err;
  EXPECT_THAT(out, HasSubstr("ran     2 kernels"));
  for (const char* command : {"bench g.frit --json --dim m=1 --dim n=300000",
                              "explain g.frit --json --fix m=1 --hint n=300000"}) {
    ASSERT_EQ(frit(command), 0) << err;
    EXPECT_EQ(nlohmann::json::parse(out)["kernels"].size(), 2);
  }
}

TEST_F(Npy, AFileGivesAShapeToAnOnnxModel) {
  write("x.npy", npy("<i2", "False", "(6,)", kOneToSix));
  write("shape.npy", npy("<i8", "False", "(2,)", "\3\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0"s));
  write("m.onnx", onnx_file("Reshape", 7, 2));
  ASSERT_EQ(frit("run m.onnx --input x=x.npy --input other=shape.npy"), 0) << err;
  EXPECT_THAT(out, HasSubstr("y: i16[3, 2] = [1, 2, 3, 4, ...]"));
  EXPECT_EQ(frit("run m.onnx"), 1);
  EXPECT_THAT(err, HasSubstr("does not hold n elements"));
}

}  // namespace
}  // namespace frit::cli
