#include <cmath>

#include <renshu/ops/comparison.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/run_report.hpp>

#include "io/utf8.hpp"
#include "support/matchers.hpp"
#include "train/front/one_class_warning.hpp"

namespace renshu::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// The words of a page, with a space where tags were.
std::string words_of(const std::string& html) {
  std::string words;
  for (bool in_tag = false; const char letter : html.substr(html.find("</style>"))) {
    in_tag = in_tag || letter == '<';
    const char shown = in_tag || letter == '\n' ? ' ' : letter;
    if (shown != ' ' || !words.ends_with(' ')) words += shown;
    in_tag = in_tag && letter != '>';
  }
  return words;
}

RunReport small_report() {
  RunReport report{.settings = {{"lr", "0.01"}},
                   .log = {{{"iteration", 5}, {"epoch", 1}, {"main/loss", 2}, {"validation/main/loss", NAN}}},
                   .metrics = {{"accuracy", 0.6}, {"samples", 12000}},
                   .labels = {"cat", "犬", "owl"},
                   .confusion = ConfusionMatrix{3}};
  report.confusion.add(tensor({0, 0, 1, 1, 1}), tensor({0, 0, 0, 0, 1}));
  return report;
}

TEST(RunReport, ShowsEveryPartAndNeedsNothingElse) {
  const std::string html = to_html(small_report());
  EXPECT_TRUE(contains(words_of(html), {"1 epoch · 5 iterations", "accuracy 0.6 samples 12,000", "lr 0.01",
                                        "iteration main/loss validation/main/loss", "0 cat 1.000 0.500 0.667 0.500 4",
                                        "1 犬 0.333 1.000 0.500 0.333 1", "2 owl – – – – 0",
                                        "0 cat 2 2 0 1 犬 0 1 0 2 owl 0 0 0", "0 cat 1 犬 2 50.0%"}));
  for (const char* link : {"<script", "src=", "href=", "url(", "@import"}) EXPECT_THAT(html, Not(HasSubstr(link)));
  EXPECT_THAT(to_html({}), Not(HasSubstr("<h2")));
}

TEST(RunReport, WarnsWhenTheOutputIsAllOneClass) {
  const auto warning_for = [](std::int64_t other_labels, std::int64_t other_predictions) {
    RunReport report{.labels = {"sky", "car"}, .confusion = ConfusionMatrix{2}};
    report.confusion.add((arange(1000) < other_predictions).to(DType::u8), (arange(1000) < other_labels).to(DType::u8));
    const std::string warning = one_class_warning(report.confusion, report.labels).value_or("");
    EXPECT_EQ(to_html(report).find("Warning:") == std::string::npos, warning.empty());
    return warning;
  };
  EXPECT_TRUE(contains(warning_for(3, 0), {"is all one class, 'sky'", "0.3%"}));
  EXPECT_TRUE(contains(warning_for(400, 998), {"nearly all one class, 'car'"}));
  EXPECT_EQ(warning_for(3, 2), "") << "a rare class that is found";
  EXPECT_EQ(warning_for(0, 0), "") << "there is only one to find";
}

TEST(RunReport, HoldsItsPicturesAndGivesPixelsAsShares) {
  const Tensor mask = (arange(2'000'000) < 500'000).to(DType::u8);
  RunReport report{.labels = {"sky", "car"},
                   .confusion = ConfusionMatrix{2},
                   .images = {{"<a>.jpg", zeros({3, 2, 2}, DType::u8), eye(2, DType::u8), eye(2, DType::u8)}},
                   .colors = {{1, 2, 3}}};
  report.confusion.add(mask, zeros_like(mask));
  const std::string html = to_html(report);
  EXPECT_TRUE(contains(
      html, {"image/jpeg;base64,/9j/", "image/png;base64,iVBORw0KGgo", "&#60;a&#62;.jpg", "#010203", "#800000"}));
  EXPECT_TRUE(contains(words_of(html), {"0 sky 75.0 25.0 1 car 0 0"}));
}

TEST(RunReport, KeepsUsersTextAsText) {
  const std::string text = std::string{"<script>\"'&\xff\xe7\x8a"} + '\0' + "猫";
  RunReport report = small_report();
  report.title = report.labels[0] = report.labels[1] = report.metrics_note = text;
  report.mistakes = {{.place = text, .texts = {text, text}, .label = text, .prediction = text}};
  report.settings = {{text, text}};
  report.metrics = report.log[0] = {{text, 1}};
  const std::string html = to_html(report);
  EXPECT_THAT(html, Not(HasSubstr("<script")));
  EXPECT_THAT(html, HasSubstr("<h1>&#60;script&#62;&#34;&#39;&#38;\uFFFD\uFFFD\uFFFD 猫</h1>"));
  EXPECT_TRUE(detail::decode_utf8(html));

  report.labels[2].assign(100'000, 'x');
  EXPECT_LT(to_html(report).size(), 20'000);
  report.labels.pop_back();
  EXPECT_TRUE(throws<ArgumentError>([&] { to_html(report); }, {"2 labels for 3 classes"}));
}

TEST(RunReport, StaysLightForALongLogAndKeepsItsSpikesAndGaps) {
  RunReport report;
  for (int row = 0; row <= 100'000; ++row) report.log.push_back({{"iteration", row}, {"loss", row % 2}});
  report.log[50'000]["loss"] = 10;
  report.log[75'000]["loss"] = NAN;
  const std::string html = to_html(report);
  EXPECT_LT(html.size(), 30'000);
  EXPECT_TRUE(contains(html, {"L384.0 20.0", "M72.0 360.0h0", "L696.0 360.0\""}));
  EXPECT_THAT(html, ::testing::ContainsRegex("[0-9]M54[0-9][.]"));
}

TEST(RunReport, DrawsOnlySomeOfVeryManyKeysButAlwaysTheLoss) {
  RunReport report{.log = {{{"main/loss", 1}}}};
  for (int key = 0; key < 500; ++key) report.log[0]["a" + std::to_string(key)] = 1;
  EXPECT_TRUE(contains(to_html(report), {"25 of the log's 501 keys", "main/loss"}));
}

TEST(RunReport, DrawsManyClassesAsAMap) {
  RunReport report{.confusion = ConfusionMatrix{200}};
  const Tensor ids = arange(200).expand({200, 200});
  report.confusion.add(ids, ids.transpose());
  EXPECT_LT(to_html(report).size(), 500'000) << "with every cell filled";
  report.confusion.clear();
  report.confusion.add(tensor({7}), tensor({150}));
  EXPECT_THAT(to_html(report), HasSubstr("--v:10\" d=\"M7 150h1\""));
}

TEST(RunReport, ShowsOnlyTheWorstOfVeryManyClasses) {
  RunReport report{.confusion = ConfusionMatrix{100'000}};
  report.confusion.add(arange(99'999), arange(99'999));
  report.confusion.add(tensor({5, 5, 5}), tensor({99'999, 99'999, 99'999}));
  const std::string html = to_html(report);
  EXPECT_LT(html.size(), 60'000);
  EXPECT_TRUE(contains(words_of(html), {"Of 100,000 classes", "100,002 99999 – 0.000 0.000 0.000 3 5 0.250 1.000",
                                        "up to 200 classes", "99999 5 3 100.0%"}));
}

}  // namespace
}  // namespace renshu::testing
