#include <map>
#include <set>

#include <renshu/core/files.hpp>
#include <renshu/tensor/observer.hpp>
#include <renshu/train/extensions/dump_graph.hpp>
#include <renshu/train/trainer.hpp>

#include "core/format.hpp"

namespace renshu {
namespace {

using detail::format;

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter == '&' ? "&amp;" : std::string(1, static_cast<unsigned char>(letter) < ' ' ? ' ' : letter);
  }
  return result;
}

}  // namespace

/// Remembers which op made each value, without keeping any tensor alive.
class DumpGraph::Recorder final : public OpObserver {
 public:
  void after(const OpEvent& event) override {
    if (event.backward) return;
    Call& call = calls_.emplace_back(
        Call{.label = event.module.empty() ? std::string{event.op} : format("{} ({})", event.op, event.module),
             .inputs = {}});
    for (const Tensor& input : event.inputs) {
      if (input.defined()) call.inputs.push_back(note(input));
    }
    for (const Tensor& output : event.outputs) makers_[note(output)] = calls_.size() - 1;
  }

  /// The part of the record that leads to `root`.
  std::string dot(const Tensor& root, const std::map<std::uint64_t, std::string>& names) {
    std::string text = "digraph graphname {\n  rankdir=TB;\n";
    std::vector<std::uint64_t> waiting{note(root)};
    std::set<std::uint64_t> drawn_values{root.id()};
    std::set<std::size_t> drawn_calls;
    while (!waiting.empty()) {
      const std::uint64_t value = waiting.back();
      waiting.pop_back();
      const std::string name = names.contains(value) ? escaped(names.at(value), R"("\)") + ": " : "";
      text += format("  v{} [label=\"{}{}\", shape=octagon, style=filled, fillcolor=\"#E0E0E0\"];\n", value, name,
                     descriptions_.at(value));
      if (!makers_.contains(value)) continue;

      const std::size_t call = makers_.at(value);
      text += format("  f{} -> v{};\n", call, value);
      if (!drawn_calls.insert(call).second) continue;
      text += format("  f{} [label=\"{}\", shape=record, style=filled, fillcolor=\"#6495ED\"];\n", call,
                     escaped(calls_[call].label, R"("\{}|<>)"));
      for (const std::uint64_t input : calls_[call].inputs) {
        text += format("  v{} -> f{};\n", input, call);
        if (drawn_values.insert(input).second) waiting.push_back(input);
      }
    }
    return text + "}\n";
  }

 private:
  struct Call {
    std::string label;
    std::vector<std::uint64_t> inputs;
  };

  std::uint64_t note(const Tensor& tensor) {
    descriptions_.try_emplace(tensor.id(), format("({}), {}", detail::join(tensor.shape()), tensor.dtype()));
    return tensor.id();
  }

  std::vector<Call> calls_;
  std::map<std::uint64_t, std::size_t> makers_;
  std::map<std::uint64_t, std::string> descriptions_;
  ObserverScope scope_{*this};
};

DumpGraph::DumpGraph(const DumpGraph& other) = default;
DumpGraph::DumpGraph(DumpGraph&& other) noexcept = default;
DumpGraph::~DumpGraph() = default;

// It goes first, so that its record does not take in a whole evaluation.
ExtendOptions DumpGraph::defaults() const {
  return {.trigger = once(), .priority = priority::writer + 1, .lead_only = true};
}

void DumpGraph::initialize(Trainer& /*trainer*/) {
  if (!written_) recorder_ = std::make_shared<Recorder>();
}

void DumpGraph::observe(const Trainer& trainer) {
  if (!recorder_) return;
  const std::shared_ptr<Recorder> recorder = std::move(recorder_);
  const auto root = trainer.observation().find(key_);
  if (root == trainer.observation().end()) {
    std::vector<std::string> keys;
    for (const auto& entry : trainer.observation()) keys.push_back(entry.first);
    detail::fail<ArgumentError>("DumpGraph cannot find '{}' among the reported keys: {}", key_, detail::join(keys));
  }
  std::map<std::uint64_t, std::string> names{{root->second.value.id(), key_}};
  for (const auto& [model_name, model] : trainer.updater().models()) {
    for (const auto& [name, tensor] : model->named_tensors()) names.emplace(tensor.id(), name);
  }
  dot_ = recorder->dot(root->second.value, names);
}

void DumpGraph::run(Trainer& trainer) {
  if (dot_.empty()) return;
  write_file(trainer.out() / filename_, std::exchange(dot_, {}));
  written_ = true;
}

void DumpGraph::finalize(Trainer& /*trainer*/) { recorder_.reset(); }

}  // namespace renshu
