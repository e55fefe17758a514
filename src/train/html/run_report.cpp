#include <algorithm>
#include <cmath>
#include <map>

#include <renshu/core/version.hpp>
#include <renshu/train/run_report.hpp>

#include "core/format.hpp"
#include "io/readable_text.hpp"
#include "train/front/one_class_warning.hpp"
#include "train/html/class_sections.hpp"
#include "train/html/image_section.hpp"
#include "train/html/style.hpp"
#include "train/svg_chart.hpp"

namespace renshu {
namespace {

using detail::Chart;
using detail::format;
using detail::markup_text;

constexpr std::size_t most_curves = 24;
constexpr std::size_t most_text_letters = 600;
constexpr std::size_t most_name_letters = 100;

std::string number_text(double value) {
  const bool is_whole = value == std::floor(value) && std::abs(value) < 0x1p53;
  return is_whole ? detail::with_commas(static_cast<std::int64_t>(value)) : format("{:.4g}", value);
}

std::string duration_text(double seconds) {
  if (seconds < 120) return format("{:.1f} seconds", seconds);
  return seconds < 7200 ? format("{:.1f} minutes", seconds / 60) : format("{:.1f} hours", seconds / 3600);
}

std::string subtitle(const std::vector<Metrics>& log) {
  const Metrics last = log.empty() ? Metrics{} : log.back();
  std::vector<std::string> parts;
  for (const char* key : {"epoch", "iteration"}) {
    if (!last.contains(key) || last.at(key) == 0) continue;
    parts.push_back(format("{} {}{}", number_text(last.at(key)), key, last.at(key) == 1 ? "" : "s"));
  }
  if (last.contains("elapsed_time")) parts.push_back(duration_text(last.at("elapsed_time")));
  parts.push_back(format("Renshu {}", version()));
  return format("<p>{}</p>\n", detail::join(parts, " · "));
}

std::string metrics_section(const Metrics& metrics, const std::string& note) {
  if (metrics.empty()) return "";
  std::string html =
      format("<h2>Final metrics</h2>\n{}<dl>\n", note.empty() ? "" : "<p>" + markup_text(note) + "</p>\n");
  for (const auto& [key, value] : metrics) {
    html += format("<div><dt>{}<dd>{}</div>\n", markup_text(key), number_text(value));
  }
  return html + "</dl>\n";
}

/// The points of each key in the log, by iteration, or by row if there is none.
std::map<std::string, std::vector<Chart::Point>> curves_in(const std::vector<Metrics>& log) {
  std::map<std::string, std::vector<Chart::Point>> curves;
  for (double place = 0; const Metrics& row : log) {
    const auto iteration = row.find("iteration");
    place = iteration == row.end() ? place + 1 : iteration->second;
    for (const auto& [key, value] : row) {
      if (key != "iteration" && key != "epoch" && key != "elapsed_time") curves[key].push_back({place, value});
    }
  }
  return curves;
}

/// Keys that end alike, such as "main/loss" and "validation/main/loss", share a chart.
std::string curves_section(const std::vector<Metrics>& log) {
  auto curves = curves_in(log);
  if (curves.empty()) return "";
  std::map<std::string, std::vector<Chart::Series>> groups;
  for (auto& [key, points] : curves) groups[key.substr(key.rfind('/') + 1)].push_back({key, std::move(points)});

  std::string figures;
  std::size_t drawn = 0;
  for (auto& [name, series] : groups) {
    // The loss is drawn wherever it comes in the alphabet.
    const std::size_t room = name == "loss" ? most_curves : most_curves - std::min(drawn, most_curves);
    series.resize(std::min(series.size(), room));
    if (series.empty()) continue;
    drawn += series.size();
    figures += format("<figure><figcaption>{}</figcaption>\n{}</figure>\n", markup_text(name),
                      to_svg(Chart{.x_label = "iteration", .series = std::move(series)}));
  }
  const std::string note =
      drawn < curves.size() ? format("<p>{} of the log's {} keys.</p>\n", drawn, curves.size()) : "";
  return format("<h2>Curves</h2>\n{}<div class=curves>\n{}</div>\n", note, figures);
}

std::string settings_section(const RunReport& report) {
  if (report.settings.empty()) return "";
  std::string html = "<section class=whole><h2>Settings</h2>\n<table class=settings>\n";
  for (const auto& [name, value] : report.settings) {
    html += format("<tr><th>{}<td>{}\n", markup_text(name), markup_text(value));
  }
  return html + "</table></section>\n";
}

std::string mistakes_section(const RunReport& report) {
  if (report.mistakes.empty()) return "";
  const bool has_classes = report.confusion.classes() > 0;
  std::string html = format(
      "<h2>{}</h2>\n<p>Some of these may be mistakes in the data.</p>\n<div class=wide><table class=mistakes><thead>"
      "<tr><th>Text<th>Label<th>Prediction<th>{}\n<tbody>",
      has_classes ? "Most confident mistakes" : "Largest errors", has_classes ? "Probability" : "Error");
  for (const Mistake& mistake : report.mistakes) {
    html += "<tr><td>";
    for (const std::string& text : mistake.texts)
      html += format("<div dir=auto>{}</div>", markup_text(text, most_text_letters));
    html += format("<small>{}</small><td><bdi>{}</bdi><td><bdi>{}</bdi><td>{:.3f}\n", markup_text(mistake.place),
                   markup_text(mistake.label, most_name_letters), markup_text(mistake.prediction, most_name_letters),
                   mistake.severity);
  }
  return html + "</table></div>\n";
}

}  // namespace

std::optional<std::string> one_class_warning(const ConfusionMatrix& confusion, const std::vector<std::string>& labels) {
  const std::int64_t classes = confusion.classes();
  if (classes > 0 && !labels.empty() && std::ssize(labels) != classes) {
    detail::fail<ArgumentError>("the report has {} labels for {} classes", labels.size(), classes);
  }
  if (confusion.total() == 0) return std::nullopt;
  const std::vector<ClassScores> scores = confusion.scores();
  const auto favourite = std::ranges::max_element(scores, {}, &ClassScores::predicted);
  const std::int64_t other_predictions = confusion.total() - favourite->predicted;
  const std::int64_t other_labels = confusion.total() - favourite->support;
  if (other_predictions * 100 >= other_labels) return std::nullopt;
  const auto id = static_cast<std::size_t>(favourite - scores.begin());
  return format(
      "the output is {}all one class, '{}', although {:.3g}% of the labels are others; check the labels, and "
      "try more training, another learning rate or published weights to start from",
      other_predictions == 0 ? "" : "nearly ",
      labels.empty() ? std::to_string(id) : detail::readable(labels[id], most_name_letters),
      100 * static_cast<double>(other_labels) / static_cast<double>(confusion.total()));
}

std::string to_html(const RunReport& report) {
  const std::optional<std::string> warning = one_class_warning(report.confusion, report.labels);
  const std::string body =
      subtitle(report.log) +
      (warning ? format("<p class=warning><b>Warning:</b> {}.</p>\n", markup_text(*warning)) : "") +
      metrics_section(report.metrics, report.metrics_note) + detail::image_section(report) +
      curves_section(report.log) + settings_section(report) + detail::class_sections(report.confusion, report.labels) +
      mistakes_section(report);
  return format(R"(<!DOCTYPE html>
<html lang=en>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
{2}</html>
)",
                markup_text(report.title), detail::report_style, body);
}

}  // namespace renshu
