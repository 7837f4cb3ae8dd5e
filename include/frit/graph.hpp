// Graphs and their values. Include frit/frit.hpp.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "frit/dim.hpp"
#include "frit/tensor.hpp"

namespace frit {

template <>
struct handle_traits<frit_graph_t> : detail::destroyed_by<frit_graph_destroy> {};

class graph;

namespace detail {

/// All that `function` gives for the positions from 0 on, until that is null.
template <class Function, class Object>
[[nodiscard]] std::vector<std::string> query_names(Function function, Object object) {
  std::vector<std::string> names;
  while (const auto* name = query<const char*>(function, object, static_cast<int>(names.size()))) {
    names.emplace_back(name);
  }
  return names;
}

/// All the entries that `function` gives for the positions from 0 on.
template <class Function, class Object>
[[nodiscard]] std::map<std::string, std::string> query_metadata(Function function, Object object) {
  std::map<std::string, std::string> entries;
  for (int position = 0;; ++position) {
    const auto [key, text, size] = query<frit_metadata_t>(function, object, position);
    if (key == nullptr) return entries;
    entries.emplace(key, std::string(text, size));
  }
}

}  // namespace detail

/// A tensor or a scalar in a graph, which it keeps alive. docs/inspection.md defines the terms.
class value {
 public:
  /// Empty.
  value() = default;
  value(handle<frit_graph_t> owner, frit_value_t id) : graph_(std::move(owner)), id_(id) {}

  [[nodiscard]] frit_value_t get() const { return id_; }
  [[nodiscard]] graph get_graph() const;

  [[nodiscard]] frit::dtype dtype() const {
    return static_cast<frit::dtype>(ask<frit_dtype_t>(frit_value_get_dtype));
  }
  /// The sizes, outermost first.
  [[nodiscard]] std::vector<dim> shape() const { return *ask_dims(frit_value_get_shape); }
  [[nodiscard]] int rank() const { return static_cast<int>(shape().size()); }
  [[nodiscard]] dim numel() const { return ask<frit_dim_t>(frit_value_get_numel); }
  /// Nothing for a value that may never lie in memory.
  [[nodiscard]] std::optional<std::vector<dim>> strides() const {
    return ask_dims(frit_value_get_strides);
  }
  /// As in "cuda:0". Empty if none of the inputs that it depends on names a device.
  [[nodiscard]] std::string device() const { return ask<const char*>(frit_value_get_device); }
  /// The device without its index.
  [[nodiscard]] std::string device_type() const {
    return ask<const char*>(frit_value_get_device_type);
  }
  /// Whether it has a device, and sizes and strides that are all constants.
  [[nodiscard]] bool is_complete() const { return ask<int>(frit_value_is_complete) != 0; }

  /// Whether it is an integer or a float that comes from no tensor, not even one of rank 0.
  [[nodiscard]] bool is_scalar() const { return ask<int>(frit_value_is_scalar) != 0; }
  /// The number, if this is an integer scalar that no run can change.
  [[nodiscard]] std::optional<int64_t> get_int() const { return ask_number(frit_value_get_int); }
  /// Likewise for a float.
  [[nodiscard]] std::optional<double> get_float() const { return ask_number(frit_value_get_float); }
  /// Likewise for either. A value that is no scalar is an `error`.
  [[nodiscard]] std::optional<double> get_as_float() const {
    return ask_number(frit_value_get_as_float);
  }

 private:
  /// A C function that says something about its last result in the one before.
  template <class T>
  using qualified_getter = frit_status_t (*)(frit_graph_t, frit_value_t, int*, T*);

  template <class T, class Function, class... Arguments>
  [[nodiscard]] T ask(Function function, Arguments... arguments) const {
    return detail::query<T>(function, graph_.get(), id_, arguments...);
  }
  [[nodiscard]] std::optional<std::vector<dim>> ask_dims(
      qualified_getter<const frit_dim_t*> function) const {
    int count = 0;
    const auto* dims = ask<const frit_dim_t*>(function, &count);
    if (count < 0) return std::nullopt;
    return std::vector<dim>(dims, dims + count);
  }
  template <class T>
  [[nodiscard]] std::optional<T> ask_number(qualified_getter<T> function) const {
    int known = 0;
    const T number = ask<T>(function, &known);
    return known != 0 ? std::optional(number) : std::nullopt;
  }

  handle<frit_graph_t> graph_;
  frit_value_t id_ = 0;
};

/// An input or an output of a graph.
struct named_value {
  std::string name;
  frit::value value;
};

/// The values that a symbol may take.
struct symbol_range {
  int64_t min = 0;
  int64_t max = std::numeric_limits<int64_t>::max();
  int64_t divisor = 1;  ///< Every value is a multiple of this.
  int64_t hint = 1024;  ///< A typical value. It may change speed, never correctness.
};

/// A pure tensor program. Strides count elements; without them, a tensor is row-major.
class graph : public handle<frit_graph_t> {
 public:
  using handle::handle;
  /// A new graph with nothing in it.
  graph() : handle(detail::create(frit_graph_create)) {}

  /// Reads the text form.
  [[nodiscard]] static graph parse(std::string_view text) {
    return graph(detail::create(frit_graph_parse, text.data(), text.size()));
  }
  /// Reads an ONNX model or the text form, whichever the file holds.
  [[nodiscard]] static graph load(const std::string& path) {
    return graph(detail::create(frit_graph_load, detail::c_text(path)));
  }
  /// The same for the contents of such a file.
  [[nodiscard]] static graph load_memory(std::string_view contents) {
    return graph(detail::create(frit_graph_load_memory, contents.data(), contents.size()));
  }
  /// What a model's author says about it. Executables keep it, also saved ones.
  [[nodiscard]] std::map<std::string, std::string> metadata() const {
    return detail::query_metadata(frit_graph_get_metadata, get());
  }
  void set_metadata(const std::string& key, std::string_view text) {
    const frit_metadata_t entry{detail::c_text(key), text.data(), text.size()};
    detail::check(frit_graph_set_metadata(get(), &entry));
  }
  /// The files that it was read from: that of `load`, and those of a model's external data.
  [[nodiscard]] std::vector<std::string> source_files() const {
    return detail::query_names(frit_graph_get_source_file, get());
  }
  [[nodiscard]] std::string print() const { return detail::query_text(frit_graph_print, get()); }

  /// Declares a size that is only known when the graph runs.
  dim symbol(const std::string& name, const symbol_range& range = {}) {
    const frit_symbol_t declared{detail::c_text(name), range.min, range.max, range.divisor,
                                 range.hint};
    detail::check(frit_graph_add_symbol(get(), &declared));
    return name;
  }

  /// With a `device`, such as "cpu" or "cuda:0", only that engine can run the graph.
  value input(const std::string& name, dtype type, list<dim> shape, list<dim> strides = {},
              const std::string& device = "") {
    const std::vector<frit_dim_t> sizes = detail::c_dims(shape);
    const std::vector<frit_dim_t> steps = detail::c_dims(strides);
    return add(frit_graph_add_input_on_device, detail::c_text(name), convert_to_c(type),
               shape.count(), sizes.data(),
               detail::optional_strides<frit_dim_t>(steps, shape.size()), detail::c_text(device));
  }

  /// An input that is a number, which each run gives anew, as in `tensor::scalar(engine, 0.5F)`.
  value scalar_input(const std::string& name, dtype type) {
    return add(frit_graph_add_scalar_input, detail::c_text(name), convert_to_c(type));
  }

  void output(const std::string& name, const value& result, list<dim> strides = {}) {
    const std::vector<frit_dim_t> steps = detail::c_dims(strides);
    const auto* layout = detail::optional_strides<frit_dim_t>(steps, result.shape().size());
    detail::check(frit_graph_add_output(get(), detail::c_text(name), result.get(), layout));
  }

  /// An output that is written into `target`, an input. Every op still sees its old elements.
  void update(const std::string& name, const value& result, const value& target) {
    detail::check(frit_graph_add_update(get(), detail::c_text(name), result.get(), target.get()));
  }

  /// A constant of rank 0: `number`, cast to `type`.
  template <element T>
  [[nodiscard]] value scalar(T number, dtype type = dtype_of<T>()) {
    return add(frit_graph_add_scalar, convert_to_c(type), convert_to_c(dtype_of<T>()), &number);
  }

  /// A constant, copied from row-major `data`.
  [[nodiscard]] value constant(const void* data, dtype type, list<int64_t> shape) {
    return add(frit_graph_add_constant, convert_to_c(type), shape.count(), shape.data(), data);
  }
  template <element T>
  [[nodiscard]] value constant(const T* data, list<int64_t> shape) {
    return constant(data, dtype_of<T>(), shape);
  }

  /// Applies an op of docs/operators.md and gives all its results.
  [[nodiscard]] std::vector<value> apply(const std::string& op, list<value> operands,
                                         list<attribute> attributes = {}) {
    std::vector<frit_value_t> ids;
    for (const value& operand : operands) ids.push_back(operand.get());
    std::vector<std::vector<frit_dim_t>> storage(attributes.size());
    std::vector<frit_attribute_t> given;
    for (const attribute& entry : attributes) given.push_back(entry.to_c(storage[given.size()]));

    int count = 0;
    const auto* results = detail::query<const frit_value_t*>(
        frit_graph_apply, get(), detail::c_text(op), operands.count(), ids.data(),
        attributes.count(), given.data(), &count);
    std::vector<value> values;
    for (const frit_value_t id : std::span(results, count)) values.emplace_back(*this, id);
    return values;
  }

  /// Names the ops applied from now on, for messages and explanations. "" ends that.
  void set_label(const std::string& label) {
    detail::check(frit_graph_set_label(get(), detail::c_text(label)));
  }

  [[nodiscard]] std::vector<named_value> inputs() const {
    return ports(frit_graph_get_input_count, frit_graph_get_input);
  }
  [[nodiscard]] std::vector<named_value> outputs() const {
    return ports(frit_graph_get_output_count, frit_graph_get_output);
  }
  /// The device that the inputs name, or "" if none does. Several are an `error`.
  [[nodiscard]] std::string device() const {
    return detail::query<const char*>(frit_graph_get_device, get());
  }
  /// The device without its index.
  [[nodiscard]] std::string device_type() const {
    return detail::query<const char*>(frit_graph_get_device_type, get());
  }

 private:
  friend value;
  explicit graph(const handle& shared) : handle(shared) {}

  template <class Function, class... Arguments>
  value add(Function function, Arguments... arguments) {
    return {*this, detail::query<frit_value_t>(function, get(), arguments...)};
  }

  template <class GetCount, class GetPort>
  [[nodiscard]] std::vector<named_value> ports(GetCount get_count, GetPort get_port) const {
    std::vector<named_value> found;
    const int count = detail::query<int>(get_count, get());
    for (int position = 0; position < count; ++position) {
      const char* name = nullptr;
      const auto id = detail::query<frit_value_t>(get_port, get(), position, &name);
      found.push_back({name, {*this, id}});
    }
    return found;
  }
};

inline graph value::get_graph() const {
  return graph(graph_);
}

}  // namespace frit
