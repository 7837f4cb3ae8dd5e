#include "text/primitives.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "text/expression.hpp"

namespace frit::impl::text {
namespace {

constexpr size_t kAnyNumber = std::numeric_limits<size_t>::max();

/// Reads the arguments of one call, with a method for each primitive.
class PrimitiveReader {
 public:
  PrimitiveReader(Tokens& tokens, Graph& graph, const Values& values,
                  const std::optional<TensorType>& declared)
      : tokens_(tokens),
        graph_(graph),
        values_(values),
        declared_(declared),
        name_(tokens.take()) {}

  NodeId read() {
    const std::string_view name = std::string_view(name_.text).substr(kPrimitivePrefix.size());
    if (name == "fill") return read_fill();
    if (name == "constant") return read_constant();
    if (name == "iota") return read_iota();
    if (name == "view") return read_view();
    if (name == "concat") return read_concat();
    if (name == "gather") return read_gather();
    if (name == "scatter") return read_scatter();
    if (name == "reduce") return read_reduce();
    if (name == "scan") return read_scan();
    if (name == "sort") return read_sort();
    if (name == "contract") return read_contract();
    if (name == prim::Measure::kName) return read_measure();
    if (name == prim::Draw::kName) return read_draw();
    if (name == prim::Branch::kName) return read_branch();
    if (name == prim::Otherwise::kName) return read_closer(prim::Otherwise{});
    if (name == prim::EndBranch::kName) return read_closer(prim::EndBranch{});
    if (name == prim::Loop::kName) return read_loop();
    if (name == prim::Carried::kName) return read_carried();
    if (name == prim::EndLoop::kName) return read_end_loop();
    if (name == prim::Call::kName) return read_call();
    if (name == prim::Result::kName) return read_result();
    if (const std::optional<Op> op = find_op(name)) return read_map(*op);
    fail_at(name_.place, "unknown primitive {}", name_);
  }

 private:
  NodeId read_fill() {
    Scalar value;
    read_arguments(0, 0, {{"value", [&] { value = read_scalar(); }, true}});
    return graph_.fill(value, type().shape);
  }

  NodeId read_constant() {
    std::vector<Scalar> values;
    const auto read_values = [&] {
      tokens_.read_list("[", "]", [&] { values.push_back(read_scalar()); });
    };
    if (tokens_.peek(1).is("data")) return read_stored_constant();
    read_arguments(0, 0, {{"values", read_values, true}});
    const int64_t count = std::ssize(values);
    if (element_count(type().shape) != count) {
      fail_at(name_.place, "{} values do not make a constant of type {}", count, type());
    }
    std::vector<std::byte> data(byte_size(type().dtype, count));
    for (int64_t k = 0; k < count; ++k) values[k].store(data.data(), k);
    return graph_.constant(type(), std::move(data));
  }

  NodeId read_stored_constant() {
    prim::Constant constant;
    read_arguments(0, 0, {{"data", [&] { constant = values_.read_data(tokens_); }, true}});
    return graph_.add(constant, {}, type());
  }

  NodeId read_iota() {
    Expr value;
    read_arguments(0, 0, {{"value", [&] { value = index_expressions().read(); }, true}});
    return graph_.iota(value, type().shape);
  }

  NodeId read_map(Op op) {
    read_arguments(info(op).arity, info(op).arity, {});
    if (op == Op::Cast) return graph_.cast(operands_.front(), type().dtype);
    if (op == Op::Bitcast) return graph_.bitcast(operands_.front(), type().dtype);
    return graph_.map(op, operands_);
  }

  NodeId read_view() {
    prim::View view;
    read_arguments(1, 1,
                   {{"map", [&] { view.map = index_expressions().read_list(); }, true},
                    {"fill", [&] { view.fill = read_scalar(); }},
                    {"conditions", [&] { view.conditions = index_expressions().read_list(); }}});
    return graph_.view(operands_.front(), type().shape, std::move(view));
  }

  NodeId read_concat() {
    int axis = 0;
    read_arguments(1, kAnyNumber, {{"axis", [&] { axis = read_axis(); }, true}});
    return graph_.concat(operands_, axis);
  }

  NodeId read_gather() {
    std::vector<int> axes;
    read_arguments(1, kAnyNumber, {{"axes", [&] { axes = read_axes(); }, true}});
    return graph_.gather(operands_.front(), std::span(operands_).subspan(1), std::move(axes));
  }

  NodeId read_scatter() {
    prim::Scatter scatter;
    read_arguments(2, kAnyNumber,
                   {{"axes", [&] { scatter.axes = read_axes(); }, true},
                    {"combine", [&] { scatter.combine = read_combine(); }}});
    return graph_.scatter(operands_[0], operands_[1], std::span(operands_).subspan(2),
                          std::move(scatter));
  }

  NodeId read_reduce() {
    prim::Reduce reduce;
    read_arguments(1, 1,
                   {{"op", [&] { reduce.reduction = read_reduction(); }, true},
                    {"axes", [&] { reduce.axes = read_axes(); }, true}});
    return graph_.reduce(reduce.reduction, operands_.front(), std::move(reduce.axes));
  }

  NodeId read_scan() {
    prim::Scan scan;
    read_arguments(1, 1,
                   {{"op", [&] { scan.reduction = read_reduction(); }, true},
                    {"axis", [&] { scan.axis = read_axis(); }, true}});
    return graph_.add(scan, operands_);
  }

  NodeId read_sort() {
    prim::Sort sort;
    read_arguments(1, 1, {{"axis", [&] { sort.axis = read_axis(); }, true}});
    return graph_.add(sort, operands_);
  }

  NodeId read_contract() {
    prim::Contract contract;
    read_arguments(2, 2,
                   {{"batch", [&] { contract.batch_axes = read_axis(); }, true},
                    {"depth", [&] { contract.depth_axes = read_axis(); }, true},
                    {"tf32", [&] { contract.permits_tf32 = read_axis() != 0; }}});
    return graph_.add(contract, operands_);
  }

  NodeId read_measure() {
    prim::Measure measure;
    const auto read_sizes = [&] {
      tokens_.read_list("[", "]", [&] { measure.slots.push_back(read_slot()); });
    };
    read_arguments(1, 1, {{"sizes", read_sizes, true}});
    return graph_.add(measure, operands_);
  }

  NodeId read_draw() {
    prim::Draw draw;
    read_arguments(0, 0, {{"size", [&] { draw.slot = read_slot(); }, true}});
    return graph_.add(draw, {});
  }

  NodeId read_branch() {
    prim::Branch branch;
    read_arguments(0, 0, {{"condition", [&] { branch.condition = read_size(); }, true}});
    return graph_.add(branch, {});
  }

  NodeId read_closer(Primitive closer) {
    read_arguments(1, kAnyNumber, {});
    return graph_.add(std::move(closer), operands_);
  }

  NodeId read_loop() {
    prim::Loop loop;
    read_arguments(0, 0,
                   {{"counter", [&] { loop.counter = read_slot(); }, true},
                    {"count", [&] { loop.count = read_size(); }}});
    return graph_.add(loop, {});
  }

  NodeId read_carried() {
    read_arguments(2, 2, {});
    return graph_.add(prim::Carried{}, operands_, type());
  }

  NodeId read_end_loop() {
    prim::EndLoop end;
    read_arguments(1, kAnyNumber,
                   {{"carried", [&] { end.carried = read_position(); }, true},
                    {"conditional", [&] { end.is_conditional = read_integer(tokens_) != 0; }}});
    return graph_.add(end, operands_);
  }

  NodeId read_call() {
    prim::Call call;
    const auto read_types = [&] {
      tokens_.read_list(
          "[", "]", [&] { call.results.push_back(ExpressionReader(tokens_, graph_).read_type()); });
    };
    const auto read_attribute = [&] {
      const std::string name = read_name(tokens_).text;
      tokens_.expect("=");
      call.attributes[name] = read_user_attribute();
    };
    read_arguments(0, kAnyNumber,
                   {{"op", [&] { call.op = read_name(tokens_).text; }, true},
                    {"results", read_types, true},
                    {"attributes", [&] { tokens_.read_list("[", "]", read_attribute); }}});
    return graph_.add(call, operands_);
  }

  /// As in `"text"`, `i64[1, 2]` or `f64[0.5]`.
  UserAttribute read_user_attribute() {
    if (tokens_.accept("i64")) {
      std::vector<int64_t> integers;
      tokens_.read_list("[", "]", [&] { integers.push_back(read_integer(tokens_)); });
      return integers;
    }
    if (!tokens_.accept("f64")) return tokens_.expect(TokenKind::Quoted, "i64, f64 or text").text;
    std::vector<double> reals;
    tokens_.read_list("[", "]",
                      [&] { reals.push_back(text::read_scalar(tokens_, DType::F64).to_double()); });
    return reals;
  }

  NodeId read_result() {
    prim::Result result;
    read_arguments(1, 1, {{"position", [&] { result.position = read_position(); }, true}});
    return graph_.add(result, operands_, type());
  }

  void read_arguments(size_t fewest_operands, size_t most_operands, std::vector<Option> options) {
    OptionReader reader(tokens_, name_.text, std::move(options));
    tokens_.read_list("(", ")", [&] {
      if (tokens_.at_option()) {
        reader.read_one();
      } else {
        operands_.push_back(values_.read(tokens_));
      }
    });
    if (operands_.size() < fewest_operands || operands_.size() > most_operands) {
      fail_at(name_.place, "{} takes {}{} operand{}, not {}", name_.text,
              most_operands == kAnyNumber ? "at least " : "", fewest_operands,
              fewest_operands == 1 ? "" : "s", operands_.size());
    }
    reader.check_required(name_.place);
  }

  [[nodiscard]] const TensorType& type() const {
    if (!declared_) {
      fail_at(name_.place, "{0} needs the type of its result, as in 'y: f32[n] = {0}(...)'",
              name_.text);
    }
    return *declared_;
  }

  ExpressionReader index_expressions() { return {tokens_, graph_, identity_index(type().shape)}; }

  Scalar read_scalar() { return text::read_scalar(tokens_, type().dtype); }

  Expr read_size() { return ExpressionReader(tokens_, graph_).read(); }

  int read_slot() {
    const Token name = tokens_.expect(TokenKind::Word, "the name of a size");
    const std::optional<int> slot = graph_.find_slot(name.text);
    if (!slot) fail_at(name.place, "{} is not a declared size", name);
    return *slot;
  }

  /// One that is out of range stays so, for the verifier to refuse.
  int read_position() {
    return static_cast<int>(std::clamp<int64_t>(read_integer(tokens_), -1, kMaxNodes));
  }

  int read_axis() {
    const Place place = tokens_.peek().place;
    const int64_t axis = read_integer(tokens_);
    if (axis < 0 || axis >= kMaxRank) {
      fail_at(place, "the axes of a primitive run from 0 to {}, not {}", kMaxRank - 1, axis);
    }
    return static_cast<int>(axis);
  }

  std::vector<int> read_axes() {
    std::vector<int> axes;
    tokens_.read_list("[", "]", [&] {
      axes.push_back(tokens_.accept(kIndexedAxis) ? prim::kIndexed : read_axis());
    });
    return axes;
  }

  Op read_combine() {
    const Token name = tokens_.expect(TokenKind::Word, "the name of a scalar op");
    const std::optional<Op> op = find_op(name.text);
    if (!op) fail_at(name.place, "unknown scalar op {}", name);
    return *op;
  }

  Reduction read_reduction() {
    const Token name = tokens_.expect(TokenKind::Word, "the name of a reduction");
    const std::optional<Reduction> reduction = find_reduction(name.text);
    if (!reduction) {
      fail_at(name.place, "unknown reduction {}; there are {}", name, join(all_reductions()));
    }
    return *reduction;
  }

  Tokens& tokens_;
  Graph& graph_;
  const Values& values_;
  const std::optional<TensorType>& declared_;
  Token name_;
  std::vector<NodeId> operands_;
};

}  // namespace

NodeId read_primitive(Tokens& tokens, Graph& graph, const Values& values,
                      const std::optional<TensorType>& declared) {
  return at_place(tokens.peek().place,
                  [&] { return PrimitiveReader(tokens, graph, values, declared).read(); });
}

}  // namespace frit::impl::text
