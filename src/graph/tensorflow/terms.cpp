#include "graph/tensorflow/terms.hpp"

#include <algorithm>
#include <limits>

namespace renshu::graph::tensorflow {
namespace {

constexpr int most_steps_back = 32;

/// Nothing unless it is a fixed one that fits an i32, so that sums of a few cannot overflow.
std::optional<std::int64_t> fixed_element(Builder& graph, ValueId value, const Integers& place) {
  if (!graph.fixed_integers(value)) return {};
  Tensor element = graph.constant(value);
  if (element.rank() != std::ssize(place)) return {};
  for (const std::int64_t index : place) {
    if (index >= element.size(0)) return {};
    element = element[index];
  }
  const auto number = element.item<std::int64_t>();
  return number == static_cast<std::int32_t>(number) ? std::optional{number} : std::nullopt;
}

/// For `x[i]` and `x[i:j]`.
bool undo_slice(Builder& graph, const Step& slice, Term& term) {
  const std::optional<Integers> begin = graph.fixed_integers(slice[1]);
  if (!begin || begin->size() != 1 || graph.fixed_integers(slice[3]) != Integers{1}) return false;
  if (slice.integer("ellipsis_mask", 0) != 0 || slice.integer("new_axis_mask", 0) != 0) return false;
  const bool shrinks = (slice.integer("shrink_axis_mask", 0) & 1) != 0;
  const std::int64_t start = !shrinks && (slice.integer("begin_mask", 0) & 1) != 0 ? 0 : (*begin)[0];
  if (start < 0 || start > std::numeric_limits<std::int32_t>::max() || (!shrinks && term.place.empty())) return false;
  if (shrinks) term.place.insert(term.place.begin(), 0);
  term.place[0] += start;
  term.value = slice[0];
  return true;
}

bool undo_concatenation(Builder& graph, const Step& step, Term& term) {
  if (term.place.empty() || graph.fixed_integers(step.inputs.back()) != Integers{0}) return false;
  std::int64_t index = term.place[0];
  std::size_t parts_left = step.inputs.size() - 1;
  for (const ValueId part : std::span{step.inputs}.first(parts_left)) {
    const std::int64_t length = graph.size(part, 0);
    if (index < length || --parts_left == 0) {
      term.value = part;
      term.place[0] = index;
      return true;
    }
    if (length == free_size) break;
    index -= length;
  }
  return false;
}

bool undo(Builder& graph, const Step& step, Term& term) {
  if (step.is("StridedSlice")) return undo_slice(graph, step, term);
  if (step.is("ConcatV2")) return undo_concatenation(graph, step, term);
  if (step.is("Pack") && step.integer("axis", 0) == 0 && !term.place.empty() &&
      term.place[0] < std::ssize(step.inputs)) {
    term.value = step[static_cast<std::size_t>(term.place[0])];
    term.place.erase(term.place.begin());
    return true;
  }
  if (!step.is("Add") && !step.is("AddV2")) return false;
  for (const std::size_t side : {0U, 1U}) {
    const std::optional<std::int64_t> added = fixed_element(graph, step[side], term.place);
    if (!added) continue;
    term.offset += *added;
    term.value = step[1 - side];
    return true;
  }
  return false;
}

}  // namespace

Term term_of(Translator& translator, ValueId value, Integers place) {
  Term term{.value = value, .place = std::move(place)};
  for (int i = 0; i < most_steps_back; ++i) {
    if (const auto known = fixed_element(translator.graph(), term.value, term.place)) {
      return {.offset = term.offset + *known};
    }
    term.value = translator.original(term.value);
    const Step* maker = translator.maker(term.value);
    if (maker == nullptr || !undo(translator.graph(), *maker, term)) break;
  }
  return term;
}

}  // namespace renshu::graph::tensorflow
