#include "vision/data/list_files.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include <renshu/core/files.hpp>

#include "core/format.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/decoding.hpp"
#include "data/table/problems.hpp"
#include "vision/data/folders.hpp"

namespace renshu::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t most_bytes = 64 << 20;
constexpr std::int64_t most_lines = 2'000'000;
constexpr std::size_t longest_line = 4096;

/// What may stand between an id, a name and the numbers of a colour.
constexpr std::string_view separators = " \t,;:=()[]\"";

std::string text_of(const fs::path& file) {
  try {
    return decode_text(read_file(file, most_bytes), file, "").text;
  } catch (const UnusableFile& error) {
    // That advice is for tables, which have an option for their encoding.
    const std::string& cause = error.problem().cause;
    throw UnusableFile{
        file, error.problem().line,
        cause.substr(0, std::min(cause.find("; "), cause.find(", not a table"))) + "; save it as plain text in UTF-8"};
  } catch (const InputError& error) {
    throw UnusableFile{file, 0, cause_of(error)};
  }
}

template <class Number = int>
std::optional<Number> whole_number(std::string_view word, int base = 10) {
  const std::string digits = ascii_digits(word);
  Number value = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value, base);
  return error == std::errc{} && stop == end ? std::optional{value} : std::nullopt;
}

/// A line, from whose ends words are taken.
class Words {
 public:
  explicit Words(std::string_view text) : text_(text) {}

  std::string_view take_first() {
    text_.remove_prefix(std::min(text_.find_first_not_of(separators), text_.size()));
    const std::string_view word = text_.substr(0, text_.find_first_of(separators));
    text_.remove_prefix(word.size());
    return word;
  }

  std::string_view take_last() {
    text_ = text_.substr(0, text_.find_last_not_of(separators) + 1);
    const std::string_view word = text_.substr(text_.find_last_of(separators) + 1);
    text_.remove_suffix(word.size());
    return word;
  }

  /// What is left, without separators round it. Brackets that belong to it stay.
  std::string name() const {
    std::string_view rest = text_.substr(0, text_.find_last_not_of(" \t,;:=([\"") + 1);
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t,;:=)]\""), rest.size()));
    return std::string{trimmed(rest)};
  }

 private:
  std::string_view text_;
};

/// Takes "#rrggbb" or three numbers from one end of a line, if they are there.
std::optional<Color> take_color(Words& words, bool from_end) {
  Words rest = words;
  const auto take = [&] { return from_end ? rest.take_last() : rest.take_first(); };
  std::array<std::uint8_t, 3> levels{};
  const std::string_view word = take();
  const bool is_hex = word.size() == 7 && word.starts_with('#');
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const auto level = is_hex ? whole_number<std::uint8_t>(word.substr(1 + 2 * i, 2), 16)
                              : whole_number<std::uint8_t>(i == 0 ? word : take());
    if (!level) return std::nullopt;
    levels[from_end && !is_hex ? 2 - i : i] = *level;
  }
  words = rest;
  return Color{levels[0], levels[1], levels[2]};
}

struct ClassLine {
  explicit ClassLine(const ListedLine& line) : number(line.number) {
    Words words{line.text};
    color = take_color(words, true);
    if (!color) color = take_color(words, false);
    name = words.name();
    id = whole_number(words.take_first());
    name_after_id = words.name();
  }

  bool has_id() const { return id && !name_after_id.empty(); }

  std::int64_t number;
  std::optional<Color> color;
  std::string name;
  std::optional<int> id;
  std::string name_after_id;
};

/// Not so a comment, a rule, an empty row of a table, or labelme's entry for ignored pixels.
bool holds_class(const ListedLine& line) {
  Words words{line.text};
  if (line.text.starts_with('#')) return take_color(words, false).has_value();
  const bool is_rule = line.text.size() > 1 && line.text.find_first_not_of("-=,;\"\t ") == std::string::npos;
  return !is_rule && line.text != "__ignore__";
}

/// Such as "name,r,g,b", above lines with more than a name.
bool starts_with_header(const std::vector<ClassLine>& lines) {
  const auto has_more = [](const ClassLine& line) { return line.color || line.has_id(); };
  if (std::ranges::none_of(lines, has_more) || has_more(lines[0])) return false;
  constexpr auto titles = std::to_array<std::string_view>(
      {"name", "label", "class", "classname", "id", "index", "classid", "r", "red", "color"});
  return std::ranges::count(titles, name_key(Words{lines[0].name}.take_first())) > 0;
}

/// Whether what passed for a name has a number as a column of its own, which was then not understood.
bool has_unread_number(std::string_view name) {
  constexpr std::string_view column_ends = ",;\t";
  if (name.find_first_of(column_ends) == std::string_view::npos) return false;
  for (std::size_t start = 0; start < name.size();) {
    const std::size_t end = std::min(name.find_first_of(column_ends, start), name.size());
    if (parse_number(name.substr(start, end - start))) return true;
    start = end + 1;
  }
  return false;
}

/// Takes the lines of ignored pixels out, and returns their colours.
std::vector<Color> order_by_id(std::vector<ClassLine>& lines, const fs::path& file) {
  const auto with_id = std::ranges::count_if(lines, &ClassLine::has_id);
  if (with_id * 2 <= std::ssize(lines)) return {};
  if (const auto bare = std::ranges::find_if_not(lines, &ClassLine::has_id); bare != lines.end()) {
    throw UnusableFile{file, bare->number, "this line needs an id and a name, as the others have"};
  }
  const auto is_ignored = [](const ClassLine& line) { return line.id == ignored_pixel || line.id == -1; };
  std::vector<Color> ignored;
  for (const ClassLine& line : lines) {
    if (is_ignored(line) && line.color) ignored.push_back(*line.color);
  }
  std::erase_if(lines, is_ignored);
  std::ranges::stable_sort(lines, {}, &ClassLine::id);
  if (!lines.empty() && lines.front().id == 1) {
    throw UnusableFile{file, lines.front().number,
                       "the ids must count from 0; add a line such as '0 background', and if that is no class to "
                       "learn, give --ignore-label 0"};
  }
  for (int id = 0; ClassLine & line : lines) {
    if (line.id != id++) {
      throw UnusableFile{file, line.number,
                         detail::format("the ids must count from 0, each once, so {} was expected here", id - 1)};
    }
    line.name = line.name_after_id;
  }
  return ignored;
}

template <class Lines>
void check_classes(const ClassList& classes, const Lines& lines, const fs::path& file) {
  if (classes.names.size() < 2) {
    throw UnusableFile{file, 0, "it must name at least two classes, one on each line, with any background among them"};
  }
  if (const auto fault = find_fault(classes)) throw UnusableFile{file, lines[fault->index].number, fault->cause};
}

}  // namespace

std::vector<ListedLine> read_lines(const fs::path& file) {
  const std::string text = text_of(file);
  std::vector<ListedLine> lines;
  std::int64_t number = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    std::string_view line = std::string_view{text}.substr(start, end - start);
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    if (++number > most_lines) throw UnusableFile{file, 0, "it has over " + counted(most_lines, "line")};
    if (line.size() > longest_line)
      throw UnusableFile{file, number, "the line has over " + counted(longest_line, "byte")};
    if (!is_text(line)) throw UnusableFile{file, number, "the line is not text in UTF-8"};
    if (line.ends_with('\x1a')) line.remove_suffix(1);  // Windows' `copy` ends joined files with it.
    line = trimmed(line);
    if (!line.empty()) lines.push_back({composed(std::string{line}), number});
  }
  return lines;
}

std::optional<fs::path> find_labels_file(const fs::path& folder) {
  const Paths files = contents_of(folder).files;
  for (const char* name : {"labels.txt", "class_names.txt", "labelmap.txt"}) {
    for (const fs::path& file : files) {
      if (name_key(file.filename().string()) == name_key(name)) return file;
    }
  }
  return std::nullopt;
}

std::vector<std::string> read_class_names(const fs::path& file) {
  const std::vector<ListedLine> lines = read_lines(file);
  ClassList classes;
  for (const ListedLine& line : lines) classes.names.push_back(line.text);
  check_classes(classes, lines, file);
  return classes.names;
}

ClassList read_class_list(const fs::path& file) {
  std::vector<ClassLine> lines;
  for (const ListedLine& line : read_lines(file)) {
    if (holds_class(line)) lines.emplace_back(line);
  }
  if (starts_with_header(lines)) lines.erase(lines.begin());
  ClassList classes{.ignored_colors = order_by_id(lines, file)};
  if (lines.size() > ignored_pixel) {
    throw UnusableFile{file, 0,
                       detail::format("it names {} classes, and the limit is {}", lines.size(), ignored_pixel)};
  }

  const bool has_colors = std::ranges::any_of(lines, [](const ClassLine& line) { return line.color.has_value(); });
  for (const ClassLine& line : lines) {
    if (has_unread_number(line.name)) {
      throw UnusableFile{file, line.number,
                         "the line must be an optional id, a name, and an optional colour, such as '1 road #804080' or "
                         "'road,128,64,128'"};
    }
    if (has_colors && !line.color) {
      throw UnusableFile{file, line.number,
                         "this class needs a colour, as others have: #rrggbb, or three numbers from 0 to 255"};
    }
    if (line.color) classes.colors.push_back(*line.color);
    classes.names.push_back(line.name.empty() && has_colors ? std::to_string(classes.names.size()) : line.name);
  }
  check_classes(classes, lines, file);
  return classes;
}

std::optional<ClassFault> find_fault(const ClassList& classes) {
  std::set<std::string> names;
  for (std::size_t index = 0; index < classes.names.size(); ++index) {
    const std::string& name = classes.names[index];
    if (name.empty()) return ClassFault{index, "a class has no name"};
    if (!names.insert(composed(name)).second) return ClassFault{index, "two classes are named " + shown(name)};
  }
  for (std::size_t index = 0; index < classes.colors.size(); ++index) {
    if (std::ranges::count(std::span{classes.colors}.first(index), classes.colors[index]) > 0) {
      return ClassFault{index, "two classes have the colour " + to_string(classes.colors[index])};
    }
  }
  return std::nullopt;
}

}  // namespace renshu::detail
