#include "compiler/code_memo.hpp"

#include <pthread.h>

#include <mutex>

#include "codegen/codegen.hpp"
#include "support/checksum.hpp"
#include "support/encoding.hpp"

namespace frit::impl {

template <>
struct Codec<std::vector<bool>> {
  static void put(Encoder& out, const std::vector<bool>& flags) {
    out.put(std::vector<int>(flags.begin(), flags.end()));
  }
};

namespace {

// One mutex guards all memos, so that `fork` can hold it.
std::mutex memos_mutex;
[[maybe_unused]] const int kMemosForkHandler = pthread_atfork(
    [] { memos_mutex.lock(); }, [] { memos_mutex.unlock(); }, [] { memos_mutex.unlock(); });

}  // namespace

KernelCode CodeMemo::code_of(const lane::Function& function, const Target& target) {
  constexpr size_t kMostBytes = 8 << 20;
  Encoder encoder;
  // A packing is compiled for narrower vectors than the rest.
  encoder.put(function, target.name, target.vector_bytes);
  const std::string key = fingerprint(encoder.bytes());
  if (const std::scoped_lock lock(memos_mutex); codes_.contains(key)) return codes_.at(key);
  KernelCode code = generate_code(function, target);
  const std::scoped_lock lock(memos_mutex);
  if (bytes_ < kMostBytes && codes_.emplace(key, code).second) bytes_ += code.size();
  return code;
}

}  // namespace frit::impl
