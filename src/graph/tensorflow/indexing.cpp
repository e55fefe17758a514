// Slices, and the ops that take indices.

#include <algorithm>
#include <array>
#include <limits>

#include <renshu/tensor/creation.hpp>

#include "graph/tensorflow/rules.hpp"

namespace renshu::graph::tensorflow {
namespace {

constexpr std::int64_t past_the_end = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t before_the_start = std::numeric_limits<std::int64_t>::min();
/// Each axis may be dropped, and as many added.
constexpr std::int64_t most_slice_entries = 2 * max_rank + 1;

/// Nothing if it is only known in a run.
std::optional<std::int64_t> length_of(Builder& graph, ValueId list) {
  if (const std::int64_t length = graph.size(list, 0); length != free_size) return length;
  const std::optional<Integers> fixed = graph.fixed_integers(list);
  return fixed ? std::optional{std::ssize(*fixed)} : std::nullopt;
}

/// What a StridedSlice's masks say. Axes after the ellipsis count from the end, so that the rank need not be known.
class SliceEntries {
 public:
  struct Entry {
    std::int64_t place;  // in begin, end and strides
    std::int64_t axis;
  };

  SliceEntries(const Step& step, std::int64_t count) {
    const std::int64_t ellipsis_mask = step.integer("ellipsis_mask", 0);
    std::int64_t ellipsis = 0;
    while (ellipsis < count && !has_bit(ellipsis_mask, ellipsis)) ++ellipsis;
    Cursor forwards{.input = 0, .output = 0, .step = 1};
    for (std::int64_t place = 0; place < ellipsis; ++place) add(step, place, forwards);
    Cursor backwards{.input = -1, .output = -1, .step = -1};
    for (std::int64_t place = count - 1; place > ellipsis; --place) {
      if (has_bit(ellipsis_mask, place)) refuse("has two ellipses");
      add(step, place, backwards);
    }
    // Those farthest from their end go first, and so move no other.
    std::ranges::reverse(indices);
  }

  static bool has_bit(std::int64_t mask, std::int64_t place) { return ((mask >> place) & 1) != 0; }

  std::vector<Entry> ranges;
  std::vector<Entry> indices;
  Integers new_axes;

 private:
  struct Cursor {
    std::int64_t input;
    std::int64_t output;
    std::int64_t step;
  };

  void add(const Step& step, std::int64_t place, Cursor& at) {
    if (has_bit(step.integer("new_axis_mask", 0), place)) {
      new_axes.push_back(at.output);
      at.output += at.step;
      return;
    }
    const bool shrinks = has_bit(step.integer("shrink_axis_mask", 0), place);
    (shrinks ? indices : ranges).push_back({place, at.input});
    at.input += at.step;
    if (!shrinks) at.output += at.step;
  }
};

/// For a part of a shape, since its length is the rank of what is made from it.
void note_length(Builder& graph, ValueId part, std::int64_t whole, ValueId begin, ValueId end) {
  const std::optional<Integers> first = graph.fixed_integers(begin);
  const std::optional<Integers> last = graph.fixed_integers(end);
  if (whole == free_size || !first || !last) return;
  const auto place = [&](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + whole : index, 0, whole);
  };
  graph.note_shape(part, {std::max<std::int64_t>(place(last->front()) - place(first->front()), 0)});
}

ValueId sliced_by_ranges(Builder& graph, const Step& step, const std::vector<SliceEntries::Entry>& ranges) {
  const std::int64_t begin_mask = step.integer("begin_mask", 0);
  const std::int64_t end_mask = step.integer("end_mask", 0);
  const Integers strides = graph.fixed_integers(step[3]).value_or(Integers{});
  Integers places;
  Integers axes;
  for (const auto& [place, axis] : ranges) {
    const bool is_whole = SliceEntries::has_bit(begin_mask & end_mask, place) && place < std::ssize(strides) &&
                          strides[static_cast<std::size_t>(place)] == 1;
    if (is_whole) continue;
    places.push_back(place);
    axes.push_back(axis);
  }
  if (places.empty()) return step[0];

  const ValueId steps = graph.pick(graph.as_list(step[3]), places);
  const auto bounds = [&](ValueId given, std::int64_t mask, std::int64_t forwards, std::int64_t backwards) {
    const ValueId picked = graph.pick(graph.as_list(given), places);
    Integers is_open = places;
    for (std::int64_t& place : is_open) place = SliceEntries::has_bit(mask, place) ? 1 : 0;
    if (std::ranges::count(is_open, 1) == 0) return picked;
    const ValueId open = graph.add(
        "Where", {graph.add("Greater", {steps, graph.number(0)}), graph.list({forwards}), graph.list({backwards})});
    return graph.add("Where", {graph.literal(tensor(is_open).to(DType::boolean)), open, picked});
  };
  const ValueId begin = bounds(step[1], begin_mask, 0, -1);
  const ValueId end = bounds(step[2], end_mask, past_the_end, before_the_start);
  const ValueId result = graph.add("Slice", {step[0], begin, end, graph.list(axes), steps});
  if (graph.rank(step[0]) == 1 && strides == Integers{1})
    note_length(graph, result, graph.size(step[0], 0), begin, end);
  return result;
}

ValueId translate_strided_slice(Builder& graph, Step& step) {
  std::optional<std::int64_t> count;
  for (std::size_t input = 3; input > 0 && !count; --input) count = length_of(graph, step[input]);
  if (!count) refuse("needs lists whose length is known before a run");
  if (*count > most_slice_entries) refuse("is not supported with {} entries", *count);
  const SliceEntries entries{step, *count};
  ValueId x = sliced_by_ranges(graph, step, entries.ranges);
  for (const auto& [place, axis] : entries.indices) {
    x = graph.select(x, axis, graph.select(graph.as_list(step[1]), 0, graph.number(place)));
  }
  return entries.new_axes.empty() ? x : graph.add("Unsqueeze", {x, graph.list(entries.new_axes)});
}

ValueId translate_slice(Builder& graph, Step& step) {
  const ValueId begin = graph.as_list(step[1]);
  const ValueId size = graph.as_list(step[2]);
  const ValueId end = graph.add("Where", {graph.add("Less", {size, graph.number(0)}), graph.list({past_the_end}),
                                          graph.add("Add", {begin, size})});
  return graph.add("Slice", {step[0], begin, end});
}

ValueId translate_reverse(Builder& graph, Step& step) {
  const Integers axes = step.constant_list(1, "axes");
  if (axes.empty()) return step[0];
  const ValueId minus_ones = graph.list(Integers(axes.size(), -1));
  return graph.add("Slice", {step[0], minus_ones, graph.list(Integers(axes.size(), before_the_start)), graph.list(axes),
                             minus_ones});
}

ValueId translate_gather(Builder& graph, Step& step) {
  const auto from_start = [&](std::int64_t axis, ValueId x) {
    if (axis >= 0) return axis;
    const std::optional<int> rank = graph.rank(x);
    if (!rank) refuse("needs known ranks if it has batch_dims and counts from the end");
    return axis + *rank;
  };
  const std::int64_t batch_axes = from_start(step.integer("batch_dims", 0), step[1]);
  const std::int64_t axis = step.is("GatherV2") ? step.constant_integer(2, "axis") : batch_axes;
  if (batch_axes == 0) return graph.select(step[0], axis, step[1]);
  if (from_start(axis, step[0]) != batch_axes) refuse("is not supported with an axis beyond its batch_dims");
  const ValueId indices = graph.add("Unsqueeze", {graph.cast(step[1], DType::i64), graph.list({-1})});
  return graph.add("GatherND", {step[0], indices}, {{"batch_dims", batch_axes}});
}

ValueId translate_one_hot(Builder& graph, Step& step) {
  const ValueId depth = graph.cast(step[1], DType::i64);
  const ValueId given = graph.cast(step[0], DType::i64);
  // A negative index is hot nowhere, while ONNX would count it from the end.
  const ValueId indices = graph.add("Where", {graph.add("Less", {given, graph.number(0)}), depth, given});
  const ValueId hot =
      graph.add("OneHot", {indices, depth, graph.literal(tensor({0.0, 1.0}))}, {{"axis", step.integer("axis", -1)}});
  return choose(graph, graph.cast(hot, DType::boolean), step[2], step[3], step.dtype());
}

ValueId translate_band_part(Builder& graph, Step& step) {
  const ValueId zero = graph.number(0);
  const ValueId shape = graph.add("Shape", {step[0]});
  const auto places = [&](std::int64_t axis) {
    return graph.add("Range", {zero, graph.select(shape, 0, graph.number(axis)), graph.number(1)});
  };
  const ValueId below = graph.add("Sub", {graph.add("Unsqueeze", {places(-2), graph.list({1})}), places(-1)});
  const auto is_within = [&](ValueId distance, ValueId given) {
    const ValueId limit = graph.cast(given, DType::i64);
    return graph.add("Or", {graph.add("Less", {limit, zero}), graph.add("LessOrEqual", {distance, limit})});
  };
  const ValueId band = graph.add("And", {is_within(below, step[1]), is_within(graph.add("Neg", {below}), step[2])});
  return choose(graph, band, step[0], graph.number(0, step.dtype()), step.dtype());
}

constexpr std::array index_rule_table{
    Rule{"Gather ResourceGather", translate_gather, 2, "batch_dims dtype validate_indices"},
    Rule{"GatherNd",
         [](Builder& graph, Step& step) {
           const std::string_view policy = step.text("bad_indices_policy", "");
           if (policy == "IGNORE") refuse("is not supported with bad_indices_policy=IGNORE");
           return graph.add("GatherND", {step[0], graph.cast(step[1], DType::i64)});
         },
         2, "bad_indices_policy"},
    Rule{"GatherV2", translate_gather, 3, "batch_dims"},
    Rule{"MatrixBandPart", translate_band_part, 3},
    Rule{"OneHot", translate_one_hot, 4, "axis"},
    Rule{"ReverseV2", translate_reverse, 2},
    Rule{"Slice", translate_slice, 3},
    Rule{"StridedSlice", translate_strided_slice, 4,
         "begin_mask ellipsis_mask end_mask new_axis_mask shrink_axis_mask"},
};

}  // namespace

std::span<const Rule> index_rules() { return index_rule_table; }

}  // namespace renshu::graph::tensorflow
