#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include <renshu/nn/analysis.hpp>

#include "core/format.hpp"
#include "core/front/bytes.hpp"
#include "io/readable_text.hpp"

namespace renshu {
namespace {

using detail::format;
using detail::with_commas;
using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

/// The columns that `text` takes on a terminal. fmt knows which letters are wide, and shows it by how it pads.
std::size_t width_of(const std::string& text) {
  const std::size_t room = text.size() + 1;
  return room - (format("{:<{}}", text, room).size() - text.size());
}

/// The first column flush left, and the others flush right.
std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const Row& row : rows) {
    text += format("{:<{}}", row[0], widths[0]);
    for (std::size_t i = 1; i < row.size(); ++i) text += format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string indented_name(const ModuleAnalysis& module) {
  if (module.depth == 0) return "(model)";
  return std::string(2 * static_cast<std::size_t>(module.depth), ' ') +
         detail::readable(module.name.substr(module.name.rfind('.') + 1));
}

void append(Row& row, const Cost& cost) {
  row.insert(row.end(), {with_commas(cost.multiply_adds), cost.seconds ? format("{:.3f} ms", *cost.seconds * 1e3) : "-",
                         describe_bytes(cost.allocated_bytes), describe_bytes(cost.peak_bytes)});
}

std::string forward_table(const Analysis& analysis) {
  const bool any_frozen = analysis.modules.front().frozen_parameters > 0;
  std::vector<Row> rows{{"forward", "parameters", "multiply-adds", "time", "allocated", "peak"}};
  if (any_frozen) rows.front().insert(rows.front().begin() + 2, "frozen");
  const auto add = [&](const std::string& name, const ModuleAnalysis& module) {
    Row& row = rows.emplace_back(Row{name, with_commas(module.parameters)});
    if (any_frozen) row.push_back(with_commas(module.frozen_parameters));
    append(row, module.forward);
  };
  for (const ModuleAnalysis& module : analysis.modules) add(indented_name(module), module);
  if (analysis.outside.forward.ops > 0) add("(outside)", analysis.outside);
  return aligned(rows);
}

std::string backward_table(const Analysis& analysis) {
  if (analysis.modules.front().backward.ops == 0 && analysis.outside.backward.ops == 0) return "";
  std::vector<Row> rows{{"backward", "multiply-adds", "time", "allocated", "peak"}};
  for (const ModuleAnalysis& module : analysis.modules) {
    append(rows.emplace_back(Row{indented_name(module)}), module.backward);
  }
  if (analysis.outside.backward.ops > 0) append(rows.emplace_back(Row{"(outside)"}), analysis.outside.backward);
  return '\n' + aligned(rows);
}

std::string footnote(const Analysis& analysis) {
  const ModuleAnalysis& model = analysis.modules.front();
  const std::string size = format("The parameters take {}.", describe_bytes(model.parameter_bytes));
  if (analysis.steps == 0) return size + " No step has been measured.";
  if (!model.forward.seconds) return size + " Time is unmeasured: the meta device computes nothing.";
  return format("{} Costs are per step, from {} measured.", size, with_commas(analysis.steps));
}

Json json_of(const Cost& cost) {
  return {{"ops", cost.ops},
          {"multiply_adds", cost.multiply_adds},
          {"seconds", cost.seconds ? Json(*cost.seconds) : Json()},
          {"allocated_bytes", cost.allocated_bytes},
          {"peak_bytes", cost.peak_bytes}};
}

Json json_of(const ModuleAnalysis& module) {
  return {{"name", module.name},
          {"depth", module.depth},
          {"parameters", module.parameters},
          {"frozen_parameters", module.frozen_parameters},
          {"parameter_bytes", module.parameter_bytes},
          {"forward", json_of(module.forward)},
          {"backward", json_of(module.backward)}};
}

}  // namespace

std::string to_string(const Analysis& analysis) {
  if (analysis.modules.empty()) return "";
  return format("{}{}\n{}\n", forward_table(analysis), backward_table(analysis), footnote(analysis));
}

std::string to_json(const Analysis& analysis) {
  Json modules = Json::array();
  for (const ModuleAnalysis& module : analysis.modules) modules.push_back(json_of(module));
  const Json object{{"modules", modules}, {"outside", json_of(analysis.outside)}, {"steps", analysis.steps}};
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace renshu
