#include "provider.hpp"

#include <algorithm>
#include <charconv>
#include <memory>
#include <thread>

#include "export.hpp"
#include "partition.hpp"

namespace frit::provider {

Provider::Provider(const OrtSessionOptions* session_options, const OrtLogger* logger)
    : OrtEp{ORT_API_VERSION}, logger_(logger) {
  constexpr std::string_view kPrefix = "ep.fritexecutionprovider.";
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(session_options, &entries));
  for (const auto& [key, value] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    if (key.starts_with(kPrefix)) set_option(key.substr(kPrefix.size()), value);
  }

  GetName = [](const OrtEp*) noexcept { return kProviderName; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
    return guard(
        [&] { static_cast<Provider*>(self)->claim_nodes(Ort::ConstGraph(graph), claims); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** kernels, OrtNode**) noexcept {
    return guard([&] {
      std::vector<std::unique_ptr<FusedNode>> made;
      for (size_t k = 0; k < count; ++k) {
        made.push_back(static_cast<Provider*>(self)->compile(Ort::ConstGraph(graphs[k]),
                                                             Ort::ConstNode(fused[k])));
      }
      std::ranges::transform(made, kernels, &std::unique_ptr<FusedNode>::release);
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, size_t count) noexcept {
    for (OrtNodeComputeInfo* kernel : std::span(kernels, count))
      delete static_cast<FusedNode*>(kernel);
  };
}

void Provider::set_option(const std::string& name, const std::string& value) {
  if (name == "fpmath") {
    options_.fpmath = parse_fpmath_mode(value);
  } else if (name == "accumulation") {
    options_.accumulation = parse_accumulation_mode(value);
  } else if (name == "threads") {
    const char* end = value.data() + value.size();
    if (std::from_chars(value.data(), end, thread_limit_).ptr == end && thread_limit_ > 0) return;
    throw error(frit_invalid_arguments,
                "the option 'threads' is '" + value + "', not a positive integer");
  } else {
    throw error(frit_invalid_arguments, std::string(kProviderName) + " has no option '" + name +
                                            "'; its options are fpmath, accumulation and threads");
  }
}

void Provider::claim_nodes(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* claims) {
  bool leaves_nodes = false;
  const auto note = [&](const Ort::ConstNode& node, const std::string& reason) {
    leaves_nodes = true;
    const std::string line =
        "Frit leaves " + op_of(node) + " node '" + name_of(node) + "' to onnxruntime: " + reason;
    std::ignore =
        logger_.LogMessage(ORT_LOGGING_LEVEL_INFO, "frit", 0, kProviderName, line.c_str());
  };
  const OrtNodeFusionOptions fusion{.ort_version_supported = ORT_API_VERSION,
                                    .drop_constant_initializers = true};
  for (const Nodes& group : partition(graph, note)) {
    const std::vector<const OrtNode*> nodes(group.begin(), group.end());
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(claims, nodes.data(),
                                                                        nodes.size(), &fusion));
  }
  has_whole_model_ = !leaves_nodes && graph.GetParentNode() == nullptr;
}

std::unique_ptr<FusedNode> Provider::compile(const Ort::ConstGraph& graph,
                                             const Ort::ConstNode& fused) {
  const Nodes nodes = graph.GetNodes();
  const Subgraph part{nodes, fused.GetInputs(), fused.GetOutputs()};
  return std::make_unique<FusedNode>(ExportedModel(graph, part), options_, new_stream());
}

/// onnxruntime's threads spin after each of its ops. Beside them, Frit's own would lack the cores.
stream Provider::new_stream() {
  if (has_whole_model_) return {host_, stream::flags::in_order, thread_options{thread_limit_}};
  const auto processors = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  if (!session_threads_) session_threads_.emplace(thread_limit_ > 0 ? thread_limit_ : processors);
  return {host_, stream::flags::in_order, *session_threads_};
}

}  // namespace frit::provider
