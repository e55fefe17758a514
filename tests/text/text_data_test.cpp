#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <renshu/core/files.hpp>
#include <renshu/core/random.hpp>
#include <renshu/text/text_data.hpp>

#include "support/files.hpp"
#include "support/matchers.hpp"
#include "text/front/glue_task_name.hpp"

namespace renshu {
namespace {

using testing::contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using testing::throws;

using Strings = std::vector<std::string>;
using Numbers = std::vector<std::int64_t>;

/// A row of TSV for each label, with a text of its own.
std::string labelled(const Strings& labels, const std::string& subject = "room") {
  std::string text;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    text += "A word on " + subject + " " + std::to_string(row) + ".\t" + labels[row] + "\n";
  }
  return text;
}

Strings in_turn(const Strings& labels, std::size_t count) {
  Strings result;
  for (std::size_t row = 0; row < count; ++row) result.push_back(labels[row % labels.size()]);
  return result;
}

Strings numbers(int first, int count) {
  Strings result;
  for (int number = first; number < first + count; ++number) result.push_back(std::to_string(number));
  return result;
}

std::string listed(const TextData& data) {
  std::string text;
  for (const DataProblem& problem : data.problems) {
    text += (problem.is_error ? "error " : "warning ") + problem.file.filename().string() + ":" +
            std::to_string(problem.line) + ": " + problem.cause + "\n";
  }
  return text;
}

TextRows train_of(const TextData& data) { return data.train.value_or(TextRows{}); }

class TextDataTest : public ::testing::Test {
 protected:
  std::filesystem::path save(const std::string& name, const std::string& bytes) const {
    write_file(folder / name, bytes);
    return folder / name;
  }
  TextData load(const std::string& bytes, const TextDataOptions& options = {}) const {
    return load_text_split(save("t.txt", bytes), "", options);
  }

  testing::ScratchFolder folder;
};

TEST_F(TextDataTest, FindsSplitsAndSaysWhatItTook) {
  save("Train.csv", "Hotel survey\nid,review,sentiment\n1,Fine view.,good\n2,Cold room.,bad\n3,Kind staff.,good\n");
  save("valid.jsonl", R"({"sentiment": "bad", "review": "Noisy."})");
  save("test.tsv", "never\tread\n\"");
  const TextData data = load_text_data({.data = folder.path()});

  EXPECT_THAT(train_of(data).texts, ElementsAre("Fine view.", "Cold room.", "Kind staff."));
  EXPECT_THAT(train_of(data).labels, ElementsAre(1, 0, 1));
  EXPECT_THAT(train_of(data).lines, ElementsAre(3, 4, 5));
  ASSERT_EQ(data.validation.size(), 1U);
  EXPECT_THAT(data.validation[0].labels, ElementsAre(0));
  EXPECT_EQ(listed(data), "");
  EXPECT_TRUE(contains(data.summary, {"Train.csv: CSV, UTF-8, header on line 2 below a title\n"
                                      "  text in column 2 'review', label in column 3 'sentiment'\n",
                                      "  Train  valid\n      3      1  rows\n      1      1  with label 'bad'\n"}));
}

TEST_F(TextDataTest, RefusesToGuessASplit) {
  const auto check = [&](const std::string& train_split, const std::string& val_split) {
    return listed(check_text_data({.data = folder.path(), .train_split = train_split, .val_split = val_split}));
  };
  save("2020.tsv", labelled(in_turn({"0", "1"}, 4)));
  EXPECT_TRUE(contains(check("", ""), {"no file for the split 'train'", "it has 2020.tsv", "--train-split"}));
  EXPECT_TRUE(contains(check("2020", "dev"), {"no file for the split 'dev'"}));
  save("train.xlsx", "PK\x03\x04");
  EXPECT_TRUE(contains(check("", ""), {"train.xlsx:0: it is an Excel workbook"}));
  save("dev.tsv", labelled({"0"}, "bath"));
  save("val.csv", "Fine view.,1\n");
  EXPECT_TRUE(contains(check("2020", ""), {"several files", "dev.tsv, val.csv"}));
  EXPECT_EQ(check("2020", "val.csv"), "");
  EXPECT_TRUE(contains(listed(check_text_data({.data = folder / "absent"})), {"absent:0: cannot read it"}));
}

TEST_F(TextDataTest, EvaluatesOnValidationOrElseTest) {
  save("test.tsv", labelled({"0"}));
  EXPECT_EQ(load_text_split(folder.path()).validation.at(0).name, "test");
  save("dev.tsv", labelled({"0"}));
  EXPECT_EQ(load_text_split(folder.path()).validation.at(0).name, "dev");
  EXPECT_EQ(load_text_split(folder.path(), "test").validation.at(0).name, "test");
}

TEST_F(TextDataTest, ChoosesColumns) {
  const std::string a = "The room was clean.";
  const std::string b = "The bath was small.";
  const std::vector<std::tuple<std::string, TextDataOptions, Strings>> cases{
      {"yes\t" + a + "\n", {}, {a, "", "yes"}},
      {"1\t" + a + "\t0\n2\t" + b + "\t1\n3\tFine.\t0\n", {}, {a, "", "0"}},
      {a + "\t" + b + "\t1\n", {}, {a, b, "1"}},
      {"評価\t本文\n良い\t広い\n", {}, {"広い", "", "良い"}},
      {"hypothesis\tscore\tpremise\tLabel\nb\t5\ta\tx\n", {}, {"a", "b", "x"}},
      {"user_id\topinion\tmark\n7\t" + a + "\t3\n", {}, {a, "", "3"}},
      {"Wide.\tyes\nCold.\tno\nWarm.\tyes\nDark.\tno\nNeat.\tyes\n", {}, {"Wide.", "", "yes"}},
      {"p\tq\tr\na\tb\tc\n", {.text_column = "Q", .pair_column = "1", .label_column = "r"}, {"b", "a", "c"}},
      {"text\tlabel\n", {.text_column = "1", .header = false}, {"text", "", "label"}},
  };
  for (const auto& [bytes, options, expected] : cases) {
    const TextData data = load(bytes, options);
    const TextRows& rows = data.validation.at(0);
    EXPECT_EQ((Strings{rows.texts.at(0), rows.pairs.empty() ? "" : rows.pairs[0], data.labels.at(rows.labels.at(0))}),
              expected);
  }
}

TEST_F(TextDataTest, OrdersClassesWhateverTheirSpelling) {
  const std::vector<std::tuple<Strings, Strings, Numbers>> cases{
      {{"10", "-1", "2"}, {"-1", "2", "10"}, {2, 0, 1}},
      {{"1.0", "0,0", "１", "1.00E+00", "−1"}, {"-1", "0", "1"}, {2, 1, 2, 2, 0}},
      {{" b", "a\u3000", "\u00a0b "}, {"a", "b"}, {1, 0, 1}},
  };
  for (const auto& [cells, classes, ids] : cases) {
    const TextData data = load(labelled(cells));
    EXPECT_EQ(data.labels, classes);
    EXPECT_EQ(data.validation.at(0).labels, ids);
  }
  EXPECT_THAT(load(labelled({"0", "1.0"}), {.labels = {"1", "0"}}).validation.at(0).labels, ElementsAre(1, 0));
  EXPECT_THAT(load(labelled({"0.5", "1"}), {.regression = false}).labels, ElementsAre("0.5", "1"));
  EXPECT_EQ(load("text\tlabel\n" + labelled(in_turn(numbers(0, 30), 90))).labels, numbers(0, 30));
}

TEST_F(TextDataTest, ReadsScores) {
  const TextData data = load(labelled({"5.000", "3,8", " 0.25", "-1e-1"}));
  EXPECT_THAT(data.labels, IsEmpty());
  EXPECT_THAT(data.validation.at(0).scores, ElementsAre(5, 3.8, 0.25, -0.1));
  EXPECT_THAT(load(labelled({"1", "2"}), {.regression = true}).validation.at(0).scores, ElementsAre(1, 2));
}

TEST_F(TextDataTest, NamesEachProblem) {
  const std::string sound = labelled(in_turn({"0", "1"}, 30));
  const std::string words = labelled(in_turn({"good", "bad"}, 30));
  Strings names = numbers(0, 30);
  for (std::string& name : names) name += "th";
  const std::vector<std::tuple<std::string, TextDataOptions, Strings>> cases{
      {"", {}, {"error t.txt:0: it is empty"}},
      {"text\tlabel\n", {}, {"a header but no rows"}},
      {sound + " \t1\nFine.\t\nFine.\nFine.\tn/a\n",
       {},
       {":31: the text in column 1 is empty", ":32: the label is empty", ":33: it has 1 cell",
        ":34: the label 'n/a' is not a number"}},
      {sound + "Fine.\t0.5\n\t1\nFine.\t\n",
       {},
       {"error t.txt:31: the label '0.5' is a fraction", "--regression", ":32: the text in column 1 is empty",
        ":33: the label is empty"}},
      {sound + "Fine.\t2\n", {.labels = {"0", "1"}}, {"error t.txt:31: the label '2' is not one of '0', '1'"}},
      {sound + "Total\t15\n", {}, {"warning t.txt:31: no other row has the label '15'"}},
      {sound, {.labels = {"0", "1", "2"}}, {"warning t.txt:0: no row has the label '2'"}},
      {sound, {.label_column = "3"}, {"no column '3'", "column 2: '0'"}},
      {sound, {.text_column = "1", .label_column = "1"}, {"given twice"}},
      {sound, {.glue = "mrpc"}, {"not laid out like the GLUE task mrpc"}},
      {labelled({"0.5", "1.5", "2", "nan"}), {}, {":4: the score 'nan' is not a number"}},
      {labelled({"0.5", "1e99"}), {}, {":2: the score '1e99' is too large"}},
      {labelled({"1,500", "2,250"}), {}, {"warning t.txt:1: the score '1,500' is read as 1.5"}},
      {labelled(numbers(100, 30)), {}, {"30 different whole numbers from 100 to 129", "--classification"}},
      {labelled(names), {}, {"hardly holds labels"}},
      {labelled({"1", "1"}), {}, {"error t.txt:0: every row has the label '1'"}},
      {labelled({"0", "1"}), {}, {"too few rows"}},
      {words + "Fine.\tGood\n", {}, {"warning t.txt:31: the labels 'Good' (1 row) and 'good' (15 rows)"}},
      {"opinion\tmood\n" + words, {}, {"error t.txt:1:", "--header or --no-header"}},
      {"title\topinion\tlabel\nA night by the sea\tThe room was clean.\t1\n",
       {},
       {"--text-column, and --pair-column", "column 1 'title': 'A night by the sea'"}},
      {"text\tscore\trating\nFine.\t1\t2\nPoor.\t2\t1\n", {}, {"--label-column", "column 3 'rating': '2'"}},
      {R"({"text": "Fine.", "label": ["a"]})", {}, {":1: column 2 'label' holds an array"}},
      {R"({"text": "Fine.", "label": 1})", {.header = false}, {"leave out --no-header"}},
      {sound + "Fine.\t\x1b[2J\n", {}, {"the label ' [2J'"}},
  };
  for (const auto& [bytes, options, parts] : cases) {
    EXPECT_TRUE(contains(listed(check_text_data({.data = save("t.txt", bytes)}, options)), parts));
  }
}

TEST_F(TextDataTest, ComparesValidationWithTraining) {
  const auto check = [&](const std::string& validation) {
    return listed(check_text_data({.data = save("a.tsv", labelled({"0", "1"})), .val = save("b.tsv", validation)}));
  };
  EXPECT_TRUE(
      contains(check(labelled({"0", "2"}, "bath")), {"error b.tsv:2: the label '2' is not one of the training"}));
  EXPECT_TRUE(contains(check(labelled({"0", "1", "1"})), {"warning a.tsv:0: it has the texts of 2 of the 3 rows"}));
  EXPECT_TRUE(contains(check("text1\ttext2\tlabel\na\tb\t0\n"), {"error b.tsv:0: it holds pairs, unlike a.tsv"}));
}

TEST_F(TextDataTest, CountsTheRowsThatItSkips) {
  const TextData data = load(labelled({"0", "x", "1", ""}) + "Fine.\n", {.labels = {"0", "1"}, .skip_bad_rows = true});
  EXPECT_THAT(data.validation.at(0).lines, ElementsAre(1, 3));
  EXPECT_EQ(data.validation.at(0).skipped, 3);
  EXPECT_TRUE(contains(listed(data), {"warning t.txt:2: skipped 3 bad rows"}));
  EXPECT_TRUE(contains(data.summary, {"3  bad rows skipped"}));
}

TEST_F(TextDataTest, KeepsAFloodOfProblemsShort) {
  const DataPaths paths{.data = save("t.tsv", labelled({"0", "1"}) + labelled(Strings(10'500, "")))};
  const TextData data = check_text_data(paths, {.label_column = "2"});
  ASSERT_EQ(data.problems.size(), 10'001U);
  EXPECT_EQ(data.problems.back().cause, "it has 500 more errors");
  EXPECT_TRUE(
      throws<InputError>([&] { load_text_data(paths, {.label_column = "2"}); },
                         {"t.tsv:7: the label is empty\nand 10,495 more errors", "renshu check", "--skip-bad-rows"}));
}

TEST_F(TextDataTest, HoldsOutAShareOfEachClassBySeed) {
  const Strings labels = in_turn({"a", "a", "a", "b"}, 40);
  const std::filesystem::path file = save("t.tsv", labelled(labels));
  for (const std::uint64_t seed : {0U, 1U}) {
    Numbers expected;
    int wanted_a = 6;
    int wanted_b = 2;
    for (const std::int64_t row : RandomStream{seed, "hold-out"}.permutation(40)) {
      if ((labels.at(row) == "a" ? wanted_a : wanted_b)-- > 0) expected.push_back(row + 1);
    }
    std::ranges::sort(expected);

    const TextData data = load_text_data({.data = file, .val_share = 0.2, .seed = seed});
    const TextRows& held = data.validation.at(0);
    EXPECT_EQ(held.lines, expected);
    EXPECT_EQ(std::ranges::count(held.labels, 1), 2);
    EXPECT_EQ(held.texts.at(0), "A word on room " + std::to_string(expected[0] - 1) + ".");
    EXPECT_EQ(train_of(data).texts.size(), 32U);
    EXPECT_EQ(listed(data), "");
  }
  const TextData tiny = load_text_data({.data = save("t.tsv", labelled({"a", "b", "b"})), .val_share = 0.9});
  EXPECT_THAT(train_of(tiny).labels, ElementsAre(0, 1));
}

TEST_F(TextDataTest, ReadsEveryGlueLayout) {
  struct Layout {
    std::string task, dev, test;
    Strings classes;
  };
  const std::string mnli =
      "index\tpromptID\tpairID\tgenre\tsentence1_binary_parse\tsentence2_binary_parse\tsentence1_parse\t"
      "sentence2_parse\tsentence1\tsentence2";
  const std::string stsb = "index\tgenre\tfilename\tyear\told_index\tsource1\tsource2\tsentence1\tsentence2";
  const std::string lead = "0\tx\tx\tx\tx\tx\tx\t";
  const std::string pair = "\"A\" a\tB";
  const std::string two = "index\tsentence1\tsentence2";
  const Strings binary{"0", "1"};
  const Strings entailment{"entailment", "not_entailment"};
  const std::vector<Layout> layouts{
      {"CoLA", "gj04\t1\t\t\"A\" a\n", "index\tsentence\n0\t\"A\" a\n", binary},
      {"sst2", "sentence\tlabel\n\"A\" a\t1\n", "index\tsentence\n0\t\"A\" a\n", binary},
      {"mrpc", "\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\n1\t7\t8\t" + pair,
       "index\t#1 ID\t#2 ID\t#1 String\t#2 String\n0\t7\t8\t" + pair, binary},
      {"stsb", stsb + "\tscore\n" + lead + pair + "\t1.000", stsb + "\n" + lead + pair, {}},
      {"qqp", "id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate\n0\t7\t8\t" + pair + "\t1\nbroken\t0\n",
       "id\tquestion1\tquestion2\n0\t" + pair, binary},
      {"mnli",
       mnli + "\tlabel1\tgold_label\n" + lead + "x\t" + pair + "\tneutral\tentailment",
       mnli + "\n" + lead + "x\t" + pair,
       {"contradiction", "entailment", "neutral"}},
      {"qnli", "index\tquestion\tsentence\tlabel\n0\t" + pair + "\tnot_entailment",
       "index\tquestion\tsentence\n0\t" + pair, entailment},
      {"rte", two + "\tlabel\n0\t" + pair + "\tnot_entailment", two + "\n0\t" + pair, entailment},
      {"wnli", two + "\tlabel\n0\t" + pair + "\t1", two + "\n0\t" + pair, binary},
  };
  for (const Layout& layout : layouts) {
    SCOPED_TRACE(layout.task);
    const TextDataOptions options{.glue = layout.task};
    const bool has_pairs = layout.dev.find(pair) != std::string::npos;
    const TextData data = load(layout.dev, options);
    const TextRows& dev = data.validation.at(0);
    EXPECT_EQ(data.labels, layout.classes);
    EXPECT_EQ(layout.classes.empty() ? dev.scores.at(0) : static_cast<double>(dev.labels.at(0)), 1);
    EXPECT_EQ(dev.skipped, layout.task == "qqp" ? 1 : 0);
    EXPECT_EQ(listed(data), "");
    for (const TextRows& rows : {dev, read_texts(save("test.tsv", layout.test), has_pairs, options)}) {
      EXPECT_THAT(rows.texts, ElementsAre("\"A\" a"));
      EXPECT_EQ(rows.pairs, has_pairs ? Strings{"B"} : Strings{});
    }
    EXPECT_TRUE(throws<InputError>([&] { load(layout.test, options); }, {"no labels"}));
  }
}

TEST_F(TextDataTest, ReadsAGlueFileThatASpreadsheetSaved) {
  EXPECT_THAT(load("sentence\tlabel\r\n\"\"\"A\"\" a\"\t1\r\n", {.glue = "sst-2"}).validation.at(0).texts,
              ElementsAre("\"A\" a"));
}

TEST_F(TextDataTest, TakesBothSetsOfMnli) {
  for (const std::string name : {"dev_matched.tsv", "dev_mismatched.tsv"}) {
    save(name, "0\t1\t2\t3\t4\t5\t6\t7\tA\tB\tneutral\n");
  }
  const auto names = [&](const std::string& task) {
    Strings result;
    for (const TextRows& rows : load_text_split(folder.path(), "", {.glue = task}).validation)
      result.push_back(rows.name);
    return result;
  };
  EXPECT_THAT(names("mnli"), ElementsAre("dev_matched", "dev_mismatched"));
  EXPECT_THAT(names("MNLI-mm"), ElementsAre("dev_mismatched"));
  EXPECT_EQ(glue_task_name("STSB"), "sts-b");
}

TEST_F(TextDataTest, RefusesOptionsThatCannotHold) {
  const DataPaths paths{.data = save("t.tsv", labelled({"0", "1"}))};
  const std::vector<std::tuple<DataPaths, TextDataOptions, std::string>> cases{
      {paths, {.glue = "squad"}, "not a GLUE task"},
      {paths, {.regression = true, .glue = "rte"}, "leave out --regression"},
      {paths, {.labels = {"0", "1"}, .regression = true}, "cannot go with --regression"},
      {paths, {.labels = {"1", "1.0"}}, "twice"},
      {paths, {.text_column = "text", .header = false}, "by its number"},
      {{.data = paths.data, .val_split = "dev"}, {}, "is a file"},
      {{.data = paths.data, .val_share = 1}, {}, "between 0 and 1"},
  };
  for (const auto& one : cases) {
    EXPECT_TRUE(
        throws<ArgumentError>([&] { check_text_data(std::get<0>(one), std::get<1>(one)); }, {std::get<2>(one)}));
  }
}

TEST_F(TextDataTest, ReadsTextsWithoutLosingALine) {
  const std::vector<std::tuple<std::string, std::string, TextDataOptions, Strings>> cases{
      {"t.txt", "text\r\n\r\n\"Well, no\n42\n\n", {}, {"text", "", "\"Well, no", "42", ""}},
      {"t.txt", "Review, please\nYes, fine\n", {}, {"Review, please", "Yes, fine"}},
      {"t.txt", "a\tb\n", {.delimiter = "none"}, {"a\tb"}},
      {"t.txt", "heading\na\n", {.header = true}, {"a"}},
      {"t.txt", "Fine view.\t1\n\nCold room.\t0\n\n", {}, {"Fine view.", "", "Cold room."}},
      {"t.txt", "id,text\n1,a\n\n2,\n3,\"b\r\nc\"\n", {}, {"a", "", "b\nc"}},
      {"t.txt", "{\"id\": 1, \"text\": \"a\"}\n", {}, {"a"}},
      {"t.csv", "text\na\n\n\"b, c\"\n", {}, {"a", "", "b, c"}},
      {"t.csv", "x,y\na,b\n", {.text_column = "y"}, {"b"}},
      {"t.txt", "", {}, {}},
  };
  for (const auto& [name, bytes, options, expected] : cases) {
    EXPECT_EQ(read_texts(save(name, bytes), false, options).texts, expected) << bytes;
  }
  EXPECT_THAT(read_texts(save("t.txt", "a\tb\nc\td\n"), true).pairs, ElementsAre("b", "d"));
  EXPECT_TRUE(throws<InputError>([&] { read_texts(save("t.txt", "a\nb\n"), true); }, {"--pair-column"}));
  EXPECT_TRUE(throws<InputError>([&] { read_texts(save("t.csv", "text1,text2\na,b\n"), false); }, {"holds pairs"}));
  EXPECT_TRUE(throws<InputError>([&] { read_texts(save("t.csv", "text\na, b\n"), false); }, {"t.csv:2:"}));
}

TEST_F(TextDataTest, ReadsStandardInput) {
  ASSERT_NE(std::freopen(save("t", "広い\n\nCold room.").c_str(), "rb", stdin), nullptr);
  const TextRows rows = read_texts("-", false);
  EXPECT_THAT(rows.texts, ElementsAre("広い", "", "Cold room."));
  EXPECT_THAT(rows.lines, ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace renshu
