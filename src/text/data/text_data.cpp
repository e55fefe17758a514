#include <deque>

#include <renshu/text/text_data.hpp>

#include "text/data/glue.hpp"
#include "text/data/rows.hpp"
#include "text/data/splits.hpp"
#include "text/data/summary.hpp"

namespace renshu {
namespace detail {
namespace {

using Paths = std::vector<std::filesystem::path>;

bool is_folder(const std::filesystem::path& path) {
  std::error_code not_one;
  return std::filesystem::is_directory(path, not_one);
}

/// Reads the splits of one data set, the first of which decides the columns and labels.
class DataReader {
 public:
  explicit DataReader(const TextDataOptions& options) : options_(completed(options)) {}

  void read_training(const DataPaths& paths) {
    if (!(paths.val_share > 0 && paths.val_share < 1)) {
      fail<ArgumentError>("--val-share must lie between 0 and 1, but it is {}", paths.val_share);
    }
    const Paths train = locate(paths.data, paths.train_split, {"train"}, "--train-split");
    if (train.size() > 1)
      fail<ArgumentError>("--train-split {} names two files; give one's name", shown(paths.train_split));
    if (!train.empty()) data_.train = read(train.front());
    ProblemList& train_problems = problems_.back();
    const std::int64_t train_errors = errors();

    const bool is_asked_for = !paths.val.empty() || !paths.val_split.empty();
    if (is_asked_for || is_folder(paths.data)) {
      const auto& place = paths.val.empty() ? paths.data : paths.val;
      Paths files = locate(place, paths.val_split, {"validation"}, "--val-split", is_asked_for);
      if (!is_asked_for && files == train) files.clear();
      read_validation(files);
    }
    if (!data_.train || data_.train->texts.empty()) return;
    if (train_errors == 0) check_classes(*data_.train, train_problems);
    if (data_.validation.empty() && errors() == train_errors) {
      hold_out_validation(*data_.train, paths, train_problems);
    }
    for (const TextRows& rows : data_.validation) warn_of_overlap(*data_.train, rows, train_problems);
  }

  void read_evaluation(const std::filesystem::path& data, const std::string& split) {
    read_validation(locate(data, split, {"validation", "test"}, "--split"));
  }

  TextData finish() {
    for (ProblemList& list : problems_) list.move_to(data_.problems);
    data_.summary += describe_rows(data_);
    return std::move(data_);
  }

  TextData finish_or_throw() {
    TextData data = finish();
    if (errors() == 0) return data;
    fail<InputError>("{}{}{}", first_errors(data.problems, errors()),
                     errors() > errors_in_exception ? "\n'renshu check' lists them." : "",
                     has_bad_rows_ ? "\nMend the bad rows, or leave them out with --skip-bad-rows." : "");
  }

 private:
  std::int64_t errors() const {
    std::int64_t count = 0;
    for (const ProblemList& list : problems_) count += list.errors();
    return count;
  }

  /// The file itself, or those of a folder's split: the one named, or else the first of the usual ones that it has.
  Paths locate(const std::filesystem::path& place, const std::string& split, const std::vector<std::string>& usual,
               std::string_view flag, bool is_required = true) {
    if (!is_folder(place)) {
      std::error_code unknown;
      if (split.empty() || !std::filesystem::exists(place, unknown)) return {place};
      fail<ArgumentError>("{} chooses a file in a folder, but '{}' is a file", flag, place);
    }
    const std::vector<std::string> names = split.empty() ? usual : std::vector{split};
    try {
      for (const std::string& name : names) {
        if (Paths files = find_split(place, name, options_.glue); !files.empty()) return files;
      }
      if (is_required) fail_without_split(place, names.front(), detail::format("name one with {}", flag));
    } catch (const UnusableFile& unusable) {
      problems_.emplace_back(place).error(0, unusable.problem().cause);
    }
    return {};
  }

  std::optional<TextRows> read(const std::filesystem::path& file) {
    ProblemList& problems = problems_.emplace_back(file);
    try {
      return read_rows(file, problems);
    } catch (const UnusableFile& unusable) {
      problems.error(unusable.problem().line, unusable.problem().cause);
    } catch (const InputError& error) {
      problems.error(0, without_file_name(error.what(), file));
    }
    return std::nullopt;
  }

  static std::string without_file_name(std::string message, const std::filesystem::path& file) {
    const std::string name = detail::format("'{}'", file);
    if (const std::size_t at = message.find(name); at != std::string::npos) message.replace(at, name.size(), "it");
    return message;
  }

  std::optional<TextRows> read_rows(const std::filesystem::path& file, ProblemList& problems) {
    const TextTable* const earlier = first_ ? &*first_ : nullptr;
    const Table table = Table::read(file, table_options(options_, earlier));
    if (table.size() == 0)
      throw UnusableFile{file, 0, table.names().empty() ? "it is empty" : "it has a header but no rows"};

    std::optional<TextTable> source;
    try {
      source = choose_columns(table, options_, Wanted::labelled_texts, earlier);
      data_.summary += describe_source(*source);
      if (!scheme_) scheme_.emplace(*source, options_, problems);
    } catch (const UnusableFile&) {
      // The bad rows may be the very reason.
      list_bad_rows(source.value_or(TextTable{.table = table}), options_, problems);
      throw;
    }
    if (earlier && earlier->pair.has_value() != source->pair.has_value()) {
      throw UnusableFile{file, 0,
                         detail::format("it holds {}, unlike {}; give --text-column and, for pairs, --pair-column",
                                        source->pair ? "pairs" : "single texts", earlier->table.file().filename())};
    }
    if (!first_) first_ = source;
    data_.labels = scheme_->classes();

    TextRows rows = take_rows(*source, &*scheme_, options_, problems);
    has_bad_rows_ = has_bad_rows_ || problems.errors() > 0;
    if (rows.texts.empty() && problems.errors() == 0) problems.error(0, "every row is bad, so none is left");
    return rows;
  }

  void read_validation(const Paths& files) {
    for (const auto& file : files) {
      if (auto rows = read(file)) data_.validation.push_back(std::move(*rows));
    }
  }

  void check_classes(const TextRows& train, ProblemList& problems) const {
    const std::vector<std::int64_t> sizes = class_sizes(train, data_.labels.size());
    if (std::ranges::count(sizes, std::ssize(train.texts)) > 0) {
      problems.error(0, detail::format("every row has the label {}, but training needs two classes; if that is the "
                                       "wrong column, give --label-column",
                                       shown(data_.labels[static_cast<std::size_t>(train.labels.front())])));
      return;
    }
    for (std::size_t id = 0; id < sizes.size(); ++id) {
      if (sizes[id] > 0) continue;
      problems.warn(0, detail::format("no row has the label {}, so it cannot be learned", shown(data_.labels[id])));
    }
    if (!train.scores.empty() && std::ranges::min(train.scores) == std::ranges::max(train.scores)) {
      problems.warn(0, "every row has the same score, so there is nothing to learn");
    }
  }

  void hold_out_validation(TextRows& train, const DataPaths& paths, ProblemList& problems) {
    TextRows held = hold_out(train, paths.val_share, paths.seed);
    if (held.texts.empty()) {
      if (problems.errors() == 0) problems.error(0, "it has too few rows to hold some out for validation; give --val");
      return;
    }
    data_.summary +=
        detail::format("No validation file: {:.4g}% of {} is held out, chosen by seed {}.\n", paths.val_share * 100,
                       data_.labels.empty() ? "the rows" : "each class", paths.seed);
    data_.validation.push_back(std::move(held));
  }

  static void warn_of_overlap(const TextRows& train, const TextRows& validation, ProblemList& problems) {
    // Real data has a few stock phrases in every split.
    constexpr std::int64_t harmless_percent = 5;
    const std::int64_t shared = count_shared_rows(train, validation);
    if (shared * 100 <= harmless_percent * std::ssize(validation.texts)) return;
    problems.warn(0, detail::format("it has the texts of {} of the {} in the split {}, whose scores will be too high",
                                    shared, counted(std::ssize(validation.texts), "row"), shown(validation.name)));
  }

  TextDataOptions options_;
  TextData data_;
  std::deque<ProblemList> problems_;  ///< A list for each file. Adding one leaves references to the others valid.
  std::optional<TextTable> first_;
  std::optional<LabelScheme> scheme_;
  bool has_bad_rows_ = false;
};

}  // namespace
}  // namespace detail

TextData check_text_data(const DataPaths& paths, const TextDataOptions& options) {
  detail::DataReader reader{options};
  reader.read_training(paths);
  return reader.finish();
}

TextData load_text_data(const DataPaths& paths, const TextDataOptions& options) {
  detail::DataReader reader{options};
  reader.read_training(paths);
  return reader.finish_or_throw();
}

TextData load_text_split(const std::filesystem::path& data, const std::string& split, const TextDataOptions& options) {
  detail::DataReader reader{options};
  reader.read_evaluation(data, split);
  return reader.finish_or_throw();
}

}  // namespace renshu
