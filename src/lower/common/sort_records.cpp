#include "lower/common/sort_records.hpp"

#include "kernel/lane_operators.hpp"
#include "kernel/tile_instruction.hpp"

namespace frit::impl {

int record_words(DType key) {
  return key == DType::I32 ? 1 : 2;
}

lane::Values make_record(lane::Value key, lane::Value position) {
  const lane::Value wide = cast(position, DType::I64);
  if (record_words(key.element()) == 2) return {key, wide};
  return {(cast(key, DType::I64) << 32) | wide};
}

lane::Values missing_record(lane::Builder& builder, DType key) {
  return make_record(builder.constant(Scalar::highest(key)),
                     builder.index(inst::Sort::kNoPosition));
}

lane::Value key_in(const lane::Values& record) {
  return record.size() == 2 ? record.front() : cast(record.front() >> 32, DType::I32);
}

lane::Value position_in(const lane::Values& record) {
  return record.size() == 2 ? record.back() : record.front() & 0xFFFF'FFFF;
}

lane::Value precedes(const lane::Values& first, const lane::Values& second) {
  const lane::Value is_less = first.front() < second.front();
  if (first.size() == 1) return is_less;
  return is_less | (equal(first.front(), second.front()) & (first.back() < second.back()));
}

}  // namespace frit::impl
