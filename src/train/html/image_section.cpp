#include "train/html/image_section.hpp"

#include <algorithm>

#include <openssl/evp.h>

#include <renshu/vision/image.hpp>

#include "core/format.hpp"
#include "io/readable_text.hpp"

namespace renshu::detail {
namespace {

constexpr std::size_t most_legend_letters = 100;
constexpr int jpeg_quality = 85;

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  // It also writes the zero that ends the string.
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string embedded(std::string_view what, std::string_view type, std::string_view bytes) {
  return format("<img alt={} src=\"data:image/{};base64,{}\">", what, type, base64(bytes));
}

std::string legend_entry(Color color, std::string_view name) {
  return format("<li><i style=\"background:{}\"></i><bdi>{}</bdi>", to_string(color),
                markup_text(name, most_legend_letters));
}

std::string legend(const RunReport& report) {
  std::string html = "<ul class=legend>";
  for (std::size_t id = 0; id < std::min<std::size_t>(report.labels.size(), ignored_pixel); ++id) {
    html += legend_entry(id < report.colors.size() ? report.colors[id] : pascal_color(static_cast<int>(id)),
                         report.labels[id]);
  }
  return html + legend_entry(pascal_color(ignored_pixel), "(ignored)") + "</ul>\n";
}

}  // namespace

std::string image_section(const RunReport& report) {
  if (report.images.empty()) return "";
  std::string html = "<h2>Predictions</h2>\n" + legend(report) +
                     "<table class=images><thead><tr><th>Image<th>Truth<th>Prediction\n<tbody>";
  for (const SegmentedImage& shown : report.images) {
    html +=
        format("<tr><td>{0}<small>{3}</small><td>{1}<td>{2}\n",
               embedded("image", "jpeg", encode_jpeg(shown.image, jpeg_quality)),
               embedded("truth", "png", encode_mask(shown.truth, report.colors)),
               embedded("prediction", "png", encode_mask(shown.prediction, report.colors)), markup_text(shown.place));
  }
  return html + "</table>\n";
}

}  // namespace renshu::detail
