#include "compiler/variants.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <set>

#include "compiler/compile.hpp"
#include "support/hash.hpp"
#include "support/interrupt.hpp"
#include "support/os/pages.hpp"
#include "support/overloaded.hpp"

namespace frit::impl {
namespace {

std::mutex variants_mutex;
[[maybe_unused]] const int kVariantsForkHandler =
    pthread_atfork([] { variants_mutex.lock(); }, [] { variants_mutex.unlock(); },
                   [] { variants_mutex.unlock(); });

/// Two calls that collide can cost time or be refused, but each executable checks its own runs.
uint64_t hash_of(const Call& call) {
  uint64_t hash = call.inputs.size();
  for (const TensorRef& input : call.inputs) {
    hash = hash_combine(hash, (input.shape.size() << 8) + static_cast<uint64_t>(input.dtype));
    for (const int64_t size : input.shape) hash = hash_combine(hash, size);
    for (const int64_t stride : input.strides) hash = hash_combine(hash, stride);
  }
  for (const auto& [name, value] : call.named) {
    hash = hash_combine(hash_combine(hash, std::hash<std::string_view>()(name)), value);
  }
  return hash;
}

/// Nothing if `executable` refuses the call.
std::optional<SizeValues> sizes_in(const Executable& executable, const Call& call) {
  try {
    return executable.binder().bind(call.inputs, {}, call.named);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Whether the inputs have the types, the ranks and the static sizes that `signature` declares.
bool is_as_declared(const Signature& signature, std::span<const TensorRef> inputs) {
  const auto fits = [](const Expr& wanted, int64_t size) {
    return size >= 0 && wanted.as_constant().value_or(size) == size;
  };
  return std::ranges::equal(signature.inputs, inputs, [&](const auto& spec, const auto& input) {
    return spec.dtype == input.dtype && std::ranges::equal(spec.shape, input.shape, fits);
  });
}

/// Whether a run with these `sizes` may reach a check among `steps` that they fail.
bool may_fail_check(const Steps& steps, const Signature& signature, const SizeValues& sizes) {
  const auto known = [&](const Expr& expr) {
    return signature.has_computed_sizes(expr) ? std::nullopt : std::optional(value_of(expr, sizes));
  };
  const auto is_broken = [&](const Requirement& each) {
    return known(each.nonnegative).value_or(0) < 0;
  };
  const auto within = [&](const Steps& inner) { return may_fail_check(inner, signature, sizes); };
  const Overloaded may_fail{
      [&](const step::Check& check) { return std::ranges::any_of(check.requirements, is_broken); },
      [&](const step::Branch& branch) {
        const std::optional<int64_t> condition = known(branch.condition);
        return (condition.value_or(1) > 0 && within(branch.if_positive)) ||
               (condition.value_or(0) <= 0 && within(branch.otherwise));
      },
      [&](const step::Loop& loop) {
        return known(loop.count.value_or(1)).value_or(1) > 0 && within(loop.body);
      },
      [](const auto& /*other*/) { return false; }};
  return std::ranges::any_of(steps,
                             [&](const Step& step) { return std::visit(may_fail, step.kind); });
}

/// Whether `executable`, which accepts the call, may still refuse its sizes inside a subgraph.
bool may_refuse_later(const Executable& executable, const Call& call) {
  const Program& program = executable.program();
  if (program.steps.size() == 1 && std::holds_alternative<step::Launches>(program.steps[0].kind))
    return false;
  return may_fail_check(program.steps, program.signature,
                        executable.binder().bind(call.inputs, {}, call.named));
}

/// The first of `kept` that `matches`.
template <class Entry, class Matches>
std::optional<Entry> find_kept(const std::deque<Entry>& kept, const Matches& matches) {
  const std::scoped_lock lock(variants_mutex);
  const auto found = std::ranges::find_if(kept, matches);
  return found == kept.end() ? std::nullopt : std::optional(*found);
}

template <class Entry>
void keep_newest(std::deque<Entry>& kept, Entry entry) {
  Entry oldest;  // It goes after the lock does, since an executable may wait for its runs.
  const std::scoped_lock lock(variants_mutex);
  kept.push_back(std::move(entry));
  if (kept.size() <= Variants::kMostKept) return;
  oldest = std::move(kept.front());
  kept.pop_front();
}

}  // namespace

/// A call, and the elements that have been read of it. Reading may wait for a device.
class Variants::Inputs {
 public:
  explicit Inputs(const Call& given) : call(given) {}

  const std::vector<std::byte>& elements(size_t position) {
    require(call.read != nullptr, Status::InvalidArguments,
            "the graph for this call depends on the values of its inputs, which are not looked at "
            "here: ask the executable for the call's variant first");
    if (!read_.contains(position)) read_[position] = (*call.read)(call.inputs[position]);
    return read_[position];
  }

  /// They note in `used` what is read through them.
  std::vector<Example> examples(Elements& used) {
    std::vector<Example> examples;
    for (const TensorRef& input : call.inputs) {
      const auto read = [this, &used, position = examples.size()] {
        return used[position] = elements(position);
      };
      examples.push_back({input.dtype, {input.shape.begin(), input.shape.end()}, read});
    }
    return examples;
  }

  bool fit(const Form& form) {
    const Executable& general = *form.general;
    if (!is_as_declared(general.program().signature, call.inputs)) return false;
    const auto is_same = [&](const auto& entry) { return elements(entry.first) == entry.second; };
    return std::ranges::all_of(form.elements, is_same) && sizes_in(general, call);
  }

  const Call& call;

 private:
  Elements read_;
};

/// The right to compile. Threads that need the same variant wait for it, and do not each make one.
class Variants::Turn {
 public:
  explicit Turn(const Variants& variants) : owner_(variants.compiling_) {
    constexpr std::chrono::milliseconds kPause(1);
    while (!try_take()) {
      std::this_thread::sleep_for(kPause);
      poll_interrupt();
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::scoped_lock lock(variants_mutex);
    owner_ = {};
  }

 private:
  /// A forked child lacks the thread that had the turn. A signal handler may call in on that
  /// thread.
  bool try_take() {
    const std::pair own(getpid(), std::this_thread::get_id());
    const std::scoped_lock lock(variants_mutex);
    if (owner_.first == own.first && owner_.second != own.second) return false;
    owner_ = own;
    return true;
  }

  std::pair<int, std::thread::id>& owner_;
};

Variants::Variants(Recipe recipe, std::shared_ptr<const Executable> base)
    : recipe_(std::move(recipe)), first_(std::make_shared<Form>(std::move(base))) {}

Variants::Variants(Recipe recipe, Graph base) : recipe_(std::move(recipe)) {
  first_ = std::make_shared<Form>(build(std::move(base)));
}

Variants::Variants(Recipe recipe, const Call& example) : recipe_(std::move(recipe)) {
  std::optional<Graph> base;
  try {
    base = recipe_.source->graph_for({}, recipe_.choices);
  } catch (const Error& error) {
    if (error.status() != Status::InvalidArguments || example.inputs.empty()) throw;
  }
  has_base_ = base.has_value();
  Inputs inputs(example);
  first_ = has_base_ ? std::make_shared<Form>(build(*std::move(base))) : make_form(inputs);
}

const std::shared_ptr<const Executable>& Variants::first() const {
  return first_->general;
}

bool Variants::has_choice() const {
  const bool is_dynamic = !first()->program().signature.sizes.empty();
  return !has_base_ || (is_dynamic && (recipe_.has_size_classes || source().follows_calls()));
}

Variants::Executables Variants::executables() const {
  if (first_ == nullptr) return {};
  Executables all{first()};
  std::deque<Opened> opened;
  {
    const std::scoped_lock lock(variants_mutex);
    for (const SharedForm& form : forms_) all.push_back(form->general);
    for (const Planned& planned : planned_) all.push_back(planned.executable);
    opened = opened_;
  }
  for (const Opened& each : opened) {
    std::ranges::move(each.variants->executables(), std::back_inserter(all));
  }
  return all;
}

std::shared_ptr<const Executable> Variants::build(Graph graph) const {
  // The graph goes before the weights are packed.
  Program program = recipe_.compile(std::move(graph));
  if (source().follows_calls()) release_free_heap();  // So does what reading a model has freed.
  std::vector<TensorRef> frozen;
  for (const Tensor& tensor : recipe_.frozen) frozen.push_back(tensor.ref());
  Executables kin = executables();
  kin.insert(kin.end(), recipe_.kin.begin(), recipe_.kin.end());
  return std::make_shared<const Executable>(std::move(program), *recipe_.device, frozen, kin);
}

std::shared_ptr<const Variants> Variants::with_inputs(const std::vector<std::string>& names,
                                                      const Call& example) const {
  const auto matches = [&](const Opened& opened) { return opened.names == names; };
  if (const auto found = find_kept(opened_, matches)) return found->variants;
  const Turn turn(*this);
  if (const auto found = find_kept(opened_, matches)) return found->variants;
  Recipe recipe = recipe_;
  recipe.source = recipe_.source->with_inputs(names);
  recipe.kin.push_back(first());
  const auto variants = std::make_shared<const Variants>(std::move(recipe), example);
  keep_newest(opened_, {names, variants});
  return variants;
}

std::shared_ptr<const Executable> Variants::select(const Call& call) const {
  if (!has_frozen_inputs(call)) return first();
  const uint64_t hash = hash_of(call);
  if (auto executable = find_recent(hash)) return executable;
  Inputs inputs(call);
  const SharedForm form = form_for(inputs);
  std::shared_ptr<const Executable> executable = planned_for(form, inputs);
  if (form->elements.empty()) {
    const std::scoped_lock lock(variants_mutex);
    recent_[hash % recent_.size()] = {hash, executable};
  }
  return executable;
}

std::shared_ptr<const Executable> Variants::select_general(const Call& call) const {
  if (auto executable = find_recent(hash_of(call))) return executable;
  Inputs inputs(call);
  return form_for(inputs)->general;
}

std::shared_ptr<const Executable> Variants::find_recent(uint64_t hash) const {
  const std::scoped_lock lock(variants_mutex);
  const Recent& recent = recent_[hash % recent_.size()];
  return recent.hash == hash ? recent.executable.lock() : nullptr;
}

/// A variant packs the frozen tensors again, and those may be gone if the call gives others.
bool Variants::has_frozen_inputs(const Call& call) const {
  if (call.read == nullptr) return true;
  const auto is_given = [&](size_t position, const Tensor& frozen) {
    return position < call.inputs.size() &&
           (call.inputs[position].data == frozen.ref().data || frozen.ref().empty());
  };
  return std::ranges::equal(first()->program().frozen_inputs, recipe_.frozen, is_given);
}

Variants::SharedForm Variants::form_for(Inputs& inputs) const {
  if (!recipe_.source->follows_calls()) return first_;
  // The base refuses what the model itself does not declare.
  if (has_base_ && !is_as_declared(first()->program().signature, inputs.call.inputs)) return first_;
  if (SharedForm form = find_form(inputs)) return form;
  const Turn turn(*this);
  if (SharedForm form = find_form(inputs)) return form;
  try {
    const SharedForm form = make_form(inputs);
    keep_newest(forms_, form);
    return form;
  } catch (const Error&) {
    // The run may never reach the subgraph that the call does not fit.
    if (!inputs.fit(*first_)) throw;
    return first_;
  }
}

Variants::SharedForm Variants::find_form(Inputs& inputs) const {
  // Only a graph that is made for a call checks what its subgraphs assume before the run.
  if (inputs.fit(*first_) && !(has_base_ && may_refuse_later(*first(), inputs.call))) return first_;
  const std::deque<SharedForm> forms = [&] {
    const std::scoped_lock lock(variants_mutex);
    return forms_;
  }();
  const auto found =
      std::ranges::find_if(forms, [&](const auto& form) { return inputs.fit(*form); });
  return found == forms.end() ? nullptr : *found;
}

Variants::SharedForm Variants::make_form(Inputs& inputs) const {
  Elements used;
  Graph graph = recipe_.source->graph_for(inputs.examples(used), recipe_.choices);
  // A call that even its own graph refuses is at fault, and is not worth compiling for.
  const Signature signature = signature_of(graph);
  std::ignore = SizeBinder(signature).bind(inputs.call.inputs, {}, inputs.call.named);
  return std::make_shared<Form>(build(std::move(graph)), std::move(used));
}

std::shared_ptr<const Executable> Variants::planned_for(const SharedForm& form,
                                                        Inputs& inputs) const {
  if (!recipe_.has_size_classes) return form->general;
  const std::optional<SizeValues> sizes = sizes_in(*form->general, inputs.call);
  const auto size_class = sizes ? find_size_class(form->general->program(), *sizes) : std::nullopt;
  if (!size_class) return form->general;

  const auto matches = [&](const Planned& planned) {
    return planned.form == form && planned.size_class == *size_class;
  };
  if (const auto found = find_kept(planned_, matches)) return found->executable;
  const Turn turn(*this);
  if (const auto found = find_kept(planned_, matches)) return found->executable;
  std::shared_ptr<const Executable> executable = form->general;
  try {
    Elements used;
    const bool is_base = has_base_ && form == first_;
    const std::vector<Example> call = is_base ? std::vector<Example>() : inputs.examples(used);
    Graph graph = specialize(recipe_.source->graph_for(call, recipe_.choices), *size_class);
    executable = build(std::move(graph));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The file has been written over, or memory is short. The general plan is only slower.
  }
  keep_newest(planned_, {form, *size_class, executable});
  return executable;
}

int64_t Variants::held_bytes() const {
  const Executables all = executables();
  std::set<const std::byte*> counted;
  for (const SharedBytes& buffer : first()->held()) counted.insert(buffer->data());
  int64_t bytes = 0;
  for (const auto& executable : all) {
    for (const SharedBytes& buffer : executable->held()) {
      if (counted.insert(buffer->data()).second) bytes += std::ssize(*buffer);
    }
  }
  return bytes;
}

}  // namespace frit::impl
