#include "compiler/size_classes.hpp"

namespace frit::impl {

std::optional<SizeClass> find_size_class(const Program& /*program*/,
                                         std::span<const int64_t> /*sizes*/) {
  return std::nullopt;
}

}  // namespace frit::impl
