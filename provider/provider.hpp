// The execution provider of one session.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fused_node.hpp"
#include "ort.hpp"

namespace frit::provider {

class Provider : public OrtEp {
 public:
  /// An unknown option of the provider is an `error`.
  Provider(const OrtSessionOptions* session_options, const OrtLogger* logger);

 private:
  void set_option(const std::string& name, const std::string& value);
  void claim_nodes(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* claims);
  [[nodiscard]] std::unique_ptr<FusedNode> compile(const Ort::ConstGraph& graph,
                                                   const Ort::ConstNode& fused);
  [[nodiscard]] stream new_stream();

  Ort::Logger logger_;
  engine host_{engine::kind::cpu, 0};
  compile_options options_;
  int thread_limit_ = 0;
  std::optional<SessionThreads> session_threads_;
  bool has_whole_model_ = false;
};

}  // namespace frit::provider
