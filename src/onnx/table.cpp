#include "onnx/table.hpp"

#include <map>
#include <set>

namespace frit::impl::onnx {
namespace {

struct Family {
  std::string_view name;
  OpRows rows;
};

const std::vector<Family>& families() {
  static const std::vector<Family> all{
      {"Elementwise", elementwise_ops()},
      {"Casts and quantization", conversion_ops()},
      {"Creation", creation_ops()},
      {"Shapes", shape_ops()},
      {"Indexing", indexing_ops()},
      {"Selection by data", selection_ops()},
      {"Reductions", reduction_ops()},
      {"Normalization", normalization_ops()},
      {"Matrix products", contraction_ops()},
      {"Attention", attention_ops()},
      {"Recurrent layers", recurrent_ops()},
      {"Convolution and pooling", window_ops()},
      {"Resizing", resizing_ops()},
      {"Sampling", sampling_ops()},
      {"Signals", signal_ops()},
      {"Random numbers", random_ops()},
      {"Losses", loss_ops()},
      {"Control flow", control_ops()},
      {"Sequences and optionals", sequence_ops()},
      {"onnxruntime: fused ops", contrib_fused_ops()},
      {"onnxruntime: normalization", contrib_normalization_ops()},
      {"onnxruntime: attention", contrib_attention_ops()},
      {"onnxruntime: decoders", contrib_decoder_ops()},
      {"onnxruntime: quantized bytes", contrib_quantized_ops()},
      {"onnxruntime: packed weights", contrib_packed_weight_ops()},
      {"onnxruntime: recurrent layers", contrib_recurrent_ops()},
  };
  return all;
}

const std::map<std::string_view, OpRow>& rows_by_name() {
  static const auto rows = [] {
    std::map<std::string_view, OpRow> all;
    for (const Family& family : families()) {
      for (const OpRow& row : family.rows) {
        invariant(all.emplace(row.name, row).second, "two ONNX ops have one name");
      }
    }
    return all;
  }();
  return rows;
}

std::string_view without_domain(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? name : name.substr(dot + 1);
}

}  // namespace

Data OpRow::apply(Use& use) const {
  const auto as_data = [&](auto function) {
    const auto results = function(use);
    return Data(results.begin(), results.end());
  };
  return std::visit(as_data, build);
}

const OpRow* find_row(std::string_view name) {
  const auto found = rows_by_name().find(name);
  return found == rows_by_name().end() ? nullptr : &found->second;
}

std::string describe_ops() {
  std::string text = "| Family | Ops |\n|---|---|\n";
  for (const Family& family : families()) {
    std::set<std::string_view> names;
    for (const OpRow& row : family.rows) names.insert(without_domain(row.name));
    text += fmt::format("| {} | {} |\n", family.name, join(names));
  }
  text += "\n| Op | Limit |\n|---|---|\n";
  for (const auto& [name, row] : rows_by_name()) {
    if (!row.limit.empty()) text += fmt::format("| {} | {} |\n", name, row.limit);
  }
  return text;
}

}  // namespace frit::impl::onnx
