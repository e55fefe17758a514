#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <renshu/core/api.hpp>
#include <renshu/data/paths.hpp>
#include <renshu/data/table.hpp>

namespace renshu {

/// Columns by their names in a header. Each is empty if there is no such column, or it has no name.
struct TextColumns {
  std::string text{};   ///< The text, or the first of a pair.
  std::string pair{};   ///< The second text of a pair.
  std::string label{};  ///< The label or score.
};

/// How to read tables of texts. What is left unset is inferred, where that is unambiguous. A column is given by its
/// name in the header, or by its number from 1.
struct TextDataOptions {
  std::string text_column{};          ///< The text, or the first of a pair.
  std::string pair_column{};          ///< The second text of a pair.
  std::string label_column{};         ///< The label or score.
  std::optional<bool> header{};       ///< Whether a row names the columns.
  std::string delimiter{};            ///< "tab", "comma", "semicolon", that character, or "none" for whole lines.
  std::string encoding{};             ///< By iconv's name, such as "cp932". Unset, it is UTF-8, or UTF-16 with a BOM.
  std::vector<std::string> labels{};  ///< The classes, in the order of their ids. Any other label makes a bad row.
  std::optional<bool> regression{};   ///< Whether the labels are scores.
  bool skip_bad_rows = false;         ///< Leaves bad rows out and counts them. Otherwise they are an error.
  std::string glue{};                 ///< A GLUE task, such as "mrpc", whose files, columns and labels to take.
  TextColumns preferred{};            ///< Taken where the header has them, in place of inferred columns.
};

/// The rows of one split, column by column.
struct TextRows {
  std::string name{};                  ///< Such as "train", "dev" or "dev_mismatched".
  std::filesystem::path file{};        ///< Where they were read.
  std::vector<std::string> texts{};    ///< In UTF-8.
  std::vector<std::string> pairs{};    ///< The second texts, or empty for single texts.
  std::vector<std::int64_t> labels{};  ///< Each row's class, or empty.
  std::vector<double> scores{};        ///< Each row's score in a regression, or empty.
  std::vector<std::int64_t> lines{};   ///< The line on which each row starts, from 1.
  std::int64_t skipped = 0;            ///< How many bad rows were left out.
  TextColumns columns{};               ///< Those that were taken.
};

/// Labelled texts for a training or an evaluation.
struct TextData {
  std::optional<TextRows> train{};      ///< Absent if only an evaluation's data was asked for.
  std::vector<TextRows> validation{};   ///< One split, or MNLI's two.
  std::vector<std::string> labels{};    ///< The classes, or none in a regression.
  std::vector<DataProblem> problems{};  ///< In the order of files and lines.
  std::string summary{};                ///< What was taken, in lines of text: columns, rows, labels and their counts.
};

/// Reads the data of a training, and lists every problem that it finds. It throws only for bad options.
RENSHU_API TextData check_text_data(const DataPaths& paths, const TextDataOptions& options = {});
/// The same, but throws an InputError that lists the errors, if there are any.
RENSHU_API TextData load_text_data(const DataPaths& paths, const TextDataOptions& options = {});
/// Like `load_text_data`, for an evaluation: a file, or a folder's split. By default that is the validation split, or
/// else the test split.
RENSHU_API TextData load_text_split(const std::filesystem::path& data, const std::string& split = {},
                                    const TextDataOptions& options = {});

/// The texts to predict from, in order, out of a table, labelled or not, or of plain lines. "-" is standard input.
RENSHU_API TextRows read_texts(const std::filesystem::path& file, bool pairs, const TextDataOptions& options = {});

}  // namespace renshu
