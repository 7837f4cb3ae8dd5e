#include "helpers/ptx/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "scalar/scalar.hpp"

namespace frit::impl::testing::ptx {
namespace {

using Bits = uint64_t;
using Wide = __int128;  // It holds any product of signed operands, and the bits of any other.
using WideBits = unsigned __int128;

int width_of(DType type) {
  return type == DType::Bool ? 1 : 8 * static_cast<int>(byte_size(type));
}

bool is_signed_integer_type(DType type) {
  return type == DType::I8 || type == DType::I16 || type == DType::I32 || type == DType::I64;
}

Wide as_integer(DType type, Bits bits) {
  const Bits value = extended(type, bits);
  return is_signed_integer_type(type) ? Wide{static_cast<int64_t>(value)} : Wide{value};
}

std::vector<DType> types_of(const Statement& statement) {
  std::vector<DType> types;
  for (const std::string& word : statement.words) {
    if (const std::optional<DType> type = type_named(word)) types.push_back(*type);
  }
  if (types.empty()) statement.reject("it has no type");
  return types;
}

bool is_pair(const Statement& statement) {
  return statement.has("f16x2") || statement.has("bf16x2");
}

template <class Function>
Function look_up(const std::map<std::string, Function>& table, const std::string& name,
                 const Statement& statement) {
  const auto found = table.find(name);
  if (found == table.end()) statement.reject("it is unknown");
  return found->second;
}

// Each row uses only the operands that its instruction has.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ROW(name, result)                                    \
  {name,                                                     \
   [=]([[maybe_unused]] Number a, [[maybe_unused]] Number b, \
       [[maybe_unused]] Number c) -> Number { return result; }}
// NOLINTEND(bugprone-macro-parentheses)

double extremum(double a, double b, bool is_max, bool keeps_nan) {
  if (std::isnan(a) || std::isnan(b)) return keeps_nan ? a + b : std::fmax(a, b);
  const bool is_less = a < b || (a == b && std::signbit(a));
  return is_less == is_max ? b : a;
}

/// f64 has enough bits for the narrower types to be rounded twice, except in a fused multiply-add.
Formula float_formula(const std::string& name, const Statement& statement, DType type) {
  using Number = double;
  for (const char* mode : {"rz", "rm", "rp", "sat"}) {
    if (statement.has(mode)) statement.reject("its rounding is unknown");
  }
  const bool keeps_nan = statement.has("NaN");
  const auto compute = look_up<std::function<Number(Number, Number, Number)>>(
      {ROW("add", a + b), ROW("sub", a - b), ROW("mul", a * b), ROW("div", a / b), ROW("neg", -a),
       ROW("abs", std::fabs(a)), ROW("sqrt", std::sqrt(a)), ROW("rcp", 1 / a),
       ROW("ex2", std::exp2(a)), ROW("copysign", std::copysign(b, a)),
       ROW("min", extremum(a, b, false, keeps_nan)), ROW("max", extremum(a, b, true, keeps_nan)),
       ROW("fma", type == DType::F32 ? std::fmaf(a, b, c) : std::fma(a, b, c))},
      name, statement);
  const bool flushes = statement.has("ftz");
  const auto flushed = [=](double x) { return flushes && std::fabs(x) < 0x1p-126 ? x * 0 : x; };
  Formula single = [=](Bits a, Bits b, Bits c, Bits) {
    const auto number = [&](Bits bits) { return flushed(as_number(type, bits)); };
    return bits_of(type, flushed(compute(number(a), number(b), number(c))));
  };
  if (!is_pair(statement)) return single;
  return [=](Bits a, Bits b, Bits c, Bits) {
    return single(a, b, c, 0) | (single(a >> 16, b >> 16, c >> 16, 0) << 16);
  };
}

Wide bit_field(Wide a, int first, int length, DType type) {
  if (length == 0) return 0;
  const Wide field = (a >> std::min(first, 64)) & ((Wide{1} << std::min(length, 64)) - 1);
  const bool is_negative =
      is_signed_integer_type(type) && ((field >> (std::min(length, 64) - 1)) & 1) != 0;
  return is_negative ? field - (Wide{1} << std::min(length, 64)) : field;
}

Bits permuted(Bits bytes, Bits selectors) {
  Bits result = 0;
  for (int place = 0; place < 4; ++place, selectors >>= 4) {
    Bits byte = (bytes >> (8 * (selectors & 7))) & 255;
    if ((selectors & 8) != 0) byte = byte < 128 ? 0 : 255;
    result |= byte << (8 * place);
  }
  return result;
}

Formula product_formula(const std::string& name, const Statement& statement, DType type) {
  const int shift = statement.has("hi") ? width_of(type) : 0;
  return [=, adds = name == "mad"](Bits a, Bits b, Bits c, Bits) {
    const WideBits product = static_cast<WideBits>(as_integer(type, a)) * as_integer(type, b);
    return static_cast<Bits>(product >> shift) + (adds ? c : 0);
  };
}

/// The bits of a result above its type are never read, since each use extends its operands.
Formula integer_formula(const std::string& name, const Statement& statement, DType type) {
  using Number = Wide;
  if (name == "mul" || name == "mad") return product_formula(name, statement, type);
  if (name == "bfi") {
    return [](Bits field, Bits into, Bits first, Bits length) {
      const auto mask = static_cast<Bits>(((Wide{1} << (length & 255)) - 1) << (first & 255));
      return (into & ~mask) | ((field << (first & 63)) & mask);
    };
  }
  const int width = width_of(type);
  const auto distance = [=](Number n) {
    return std::min<uint32_t>(static_cast<uint32_t>(n), width);
  };
  const auto funnel = [=, wraps = statement.has("wrap")](Number n) {
    return wraps ? n & 31 : distance(n);
  };
  const bool is_left = statement.has("l");
  const auto compute = look_up<std::function<Number(Number, Number, Number)>>(
      {ROW("add", a + b),
       ROW("sub", a - b),
       ROW("div", b == 0 ? -1 : a / b),
       ROW("rem", b == 0 ? -1 : a % b),
       ROW("neg", -a),
       ROW("abs", a < 0 ? -a : a),
       ROW("min", std::min(a, b)),
       ROW("max", std::max(a, b)),
       ROW("and", a & b),
       ROW("or", a | b),
       ROW("xor", a ^ b),
       ROW("not", ~a),
       ROW("exch", b),
       ROW("cas", a == b ? c : a),
       ROW("shl", static_cast<WideBits>(a) << distance(b)),
       ROW("shr", a >> distance(b)),
       ROW("shf", is_left ? (((b << 32) | a) << funnel(c)) >> 32 : ((b << 32) | a) >> funnel(c)),
       ROW("popc", std::popcount(static_cast<Bits>(a))),
       ROW("clz", width - std::bit_width(static_cast<Bits>(a))),
       ROW("bfe", bit_field(a, b & 255, c & 255, type)),
       ROW("prmt", permuted((b << 32) | a, c))},
      name, statement);
  const DType second = name == "shl" || name == "shr" ? DType::U32 : type;
  return [=](Bits a, Bits b, Bits c, Bits) {
    return static_cast<Bits>(
        compute(as_integer(type, a), as_integer(second, b), as_integer(type, c)));
  };
}
#undef ROW

Formula comparison_formula(const Statement& statement, DType type) {
  enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };
  std::string relation = statement.words[1];
  const bool takes_nan = relation.size() == 3 && relation.back() == 'u';
  if (takes_nan) relation.pop_back();
  const int accepted = (takes_nan ? Unordered : 0) | look_up<int>({{"lt", Less},
                                                                   {"le", Less | Equal},
                                                                   {"eq", Equal},
                                                                   {"ne", Less | Greater},
                                                                   {"ge", Equal | Greater},
                                                                   {"gt", Greater},
                                                                   {"nan", Unordered},
                                                                   {"num", Less | Equal | Greater}},
                                                                  relation, statement);
  if (statement.operands.size() != 3 || is_pair(statement)) statement.reject("it is unknown");
  const auto outcome = [](auto x, auto y) {
    if (x == y) return Equal;
    if (x < y) return Less;
    return x > y ? Greater : Unordered;
  };
  return [=](Bits a, Bits b, Bits, Bits) -> Bits {
    const Outcome found = is_float(type) ? outcome(as_number(type, a), as_number(type, b))
                                         : outcome(as_integer(type, a), as_integer(type, b));
    return (found & accepted) != 0 ? 1 : 0;
  };
}

Formula conversion_formula(const Statement& statement) {
  const DType to = types_of(statement).front();
  const DType from = types_of(statement).back();
  if (!is_float(to) && !is_float(from) && !statement.has("sat")) {
    return [=](Bits a, Bits, Bits, Bits) { return extended(to, extended(from, a)); };
  }
  using Rounding = std::function<double(double)>;
  const auto to_integer =
      look_up<Rounding>({{"rni", [](double x) { return std::nearbyint(x); }},
                         {"rzi", [](double x) { return std::trunc(x); }},
                         {"rmi", [](double x) { return std::floor(x); }},
                         {"rpi", [](double x) { return std::ceil(x); }},
                         {"rn", nullptr}},
                        type_named(statement.words[1]) ? "rn" : statement.words[1], statement);
  const auto convert = [=](Bits bits) {
    Scalar value = Scalar::from_bits(from, bits);
    if (to_integer) value = Scalar::from_double(from, to_integer(value.to_double()));
    return extended(to, value.cast(to).bits());
  };
  return [=, is_two = is_pair(statement)](Bits a, Bits b, Bits, Bits) {
    return is_two ? (convert(a) << 16) | convert(b) : convert(a);
  };
}

}  // namespace

std::optional<DType> type_named(std::string_view word) {
  using enum DType;
  static const std::map<std::string_view, DType> kTypes{
      {"pred", Bool},     {"b8", U8},       {"b16", U16},  {"b32", U32}, {"b64", U64},
      {"u8", U8},         {"u16", U16},     {"u32", U32},  {"u64", U64}, {"s8", I8},
      {"s16", I16},       {"s32", I32},     {"s64", I64},  {"f16", F16}, {"f16x2", F16},
      {"bf16", BF16},     {"bf16x2", BF16}, {"tf32", F32}, {"f32", F32}, {"f64", F64},
      {"e4m3", F8E4M3Fn}, {"e5m2", F8E5M2}};
  const auto found = kTypes.find(word);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

uint64_t extended(DType type, uint64_t bits) {
  const int unused = 64 - width_of(type);
  if (is_signed_integer_type(type)) return static_cast<int64_t>(bits << unused) >> unused;
  return (bits << unused) >> unused;
}

double as_number(DType type, uint64_t bits) {
  if (type == DType::F32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return Scalar::from_bits(type, bits).to_double();
}

uint64_t bits_of(DType type, double number) {
  if (type == DType::F32) return std::bit_cast<uint32_t>(static_cast<float>(number));
  return Scalar::from_double(type, number).bits();
}

Formula formula_of(const std::string& name, const Statement& statement) {
  if (name == "mov" || name == "cvta") return [](Bits a, Bits, Bits, Bits) { return a; };
  if (name == "selp") return [](Bits a, Bits b, Bits c, Bits) { return (c & 1) != 0 ? a : b; };
  if (name == "cvt") return conversion_formula(statement);
  const DType type = types_of(statement).back();
  if (name == "setp") return comparison_formula(statement, type);
  return is_float(type) ? float_formula(name, statement, type)
                        : integer_formula(name, statement, type);
}

}  // namespace frit::impl::testing::ptx
