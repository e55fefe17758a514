#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "graph/model.hpp"

// The record of one run of a module.
namespace renshu::graph::tracing {

using Forward = std::function<Example(const Example&)>;

/// A place in `Trace::slots`.
using SlotId = std::size_t;
inline constexpr SlotId no_slot = static_cast<SlotId>(-1);

enum class Source : std::uint8_t {
  input,
  state,  ///< A parameter or a buffer.
  leaf,   ///< Made without an op, as a number or the result of `arange` is.
  step,
};

/// A tensor that the run has used.
struct Slot {
  Source source;
  DType dtype;
  Shape shape;
  bool follows_input = false;
  Tensor value{};      ///< Of state and leaves. The first trace also has it for results that do not follow an input.
  std::string name{};  ///< The path of state.
};

using Setting = std::variant<bool, std::int64_t, double, std::string, Shape, DType>;

/// An op, or a whole run of a `Graph`. A write in place has the new contents as its output.
struct Step {
  std::string op;
  std::string module;
  std::vector<SlotId> inputs{};
  std::vector<SlotId> outputs{};
  std::map<std::string, Setting, std::less<>> settings{};
  std::shared_ptr<const Model> graph{};
};

struct Trace {
  std::vector<Slot> slots{};  ///< The inputs come first.
  std::vector<Step> steps{};
  std::vector<SlotId> outputs{};
  Example results{};
  std::string axis{};  ///< The dynamic axis whose size is not the example's, if there is one.
};

/// Runs `forward` on copies of `inputs`. `first` is the trace of the example, unless this is that one. Throws
/// ArgumentError for what a trace would miss: an input's value that is read on the host, or written through a view.
Trace record(const Module& module, const Forward& forward, const Example& inputs, const Trace* first);

/// For messages, such as "reshape in module 'head'".
std::string describe(const Step& step);

}  // namespace renshu::graph::tracing
