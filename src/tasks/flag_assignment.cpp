#include <algorithm>
#include <array>
#include <set>

#include <renshu/tasks/settings.hpp>

#include "tasks/config_file.hpp"
#include "tasks/format.hpp"
#include "tasks/front/flags.hpp"
#include "tasks/model_lookup.hpp"

namespace renshu::flags {
namespace {

namespace fs = std::filesystem;
using tasks::ConfigEntry;

constexpr std::string_view config_flag = "--config";
constexpr std::size_t most_listed_flags = 16;

bool is_named(const Flag& flag, const std::string& name) {
  return (',' + flag.name + ',').find(',' + name + ',') != std::string::npos;
}

const Flag& flag_named(const std::vector<Flag>& flags, const std::string& name) {
  const auto found = std::ranges::find_if(flags, [&](const Flag& flag) { return is_named(flag, name); });
  if (found != flags.end()) return *found;
  std::string known;
  for (const Flag& flag : flags) known += (known.empty() ? "; there are: " : ", ") + flag.name.substr(2);
  throw ArgumentError{
      fmt::format("there is no setting {}{}", name.substr(2), flags.size() <= most_listed_flags ? known : "")};
}

bool are_rivals(const Flag& one, const Flag& other) {
  return is_named(one, other.excludes) || is_named(other, one.excludes);
}

/// `header = false` stands for `--no-header`, and is not the same as leaving it out.
ConfigEntry with_opposite_for_false(ConfigEntry entry, const std::vector<Flag>& flags) {
  if (!entry.is_boolean || entry.value != "false") return entry;
  std::string opposite = entry.flag.starts_with("--no-") ? "--" + entry.flag.substr(5) : "--no-" + entry.flag.substr(2);
  if (entry.flag == "--regression") opposite = "--classification";
  if (entry.flag == "--classification") opposite = "--regression";
  if (std::ranges::count(flags, opposite, &Flag::name) == 0) return entry;
  entry.flag = opposite;
  entry.value = "true";
  return entry;
}

/// The word that an entry gives its flag. A relative path starts at `folder`.
std::string word_for(const Value& value, const ConfigEntry& entry, const fs::path& folder) {
  const bool is_snapshot = value.count == Value::Count::one_or_none;
  if (is_snapshot && entry.is_boolean) return "";
  if (entry.is_boolean != (value.count == Value::Count::none)) {
    throw ArgumentError{entry.flag +
                        (entry.is_boolean ? " needs a value, not true or false" : " must be true or false")};
  }
  if (folder.empty() || entry.value.empty()) return entry.value;
  std::error_code ignored;
  const bool is_model_path = value.placeholder == tasks::model_placeholder && !tasks::is_built_in_model(entry.value) &&
                             (entry.value.starts_with('.') || fs::exists(folder / entry.value, ignored));
  // Relative, a model that has gone could pass for a Hub id.
  if (is_model_path) return fs::absolute(folder / entry.value).lexically_normal().string();
  const bool is_path = value.placeholder == "PATH" || is_snapshot;
  return is_path ? (folder / entry.value).lexically_normal().string() : entry.value;
}

/// Gives flags the entries of one source.
class Assignment {
 public:
  Assignment(const std::vector<Flag>& flags, fs::path folder) : flags_(&flags), folder_(std::move(folder)) {}

  void pass_over(const std::string& name) {
    const Flag& given = flag_named(*flags_, name);
    for (const Flag& flag : *flags_) {
      if (&flag == &given || are_rivals(flag, given)) settled_.insert(&flag);
    }
  }

  void give(const ConfigEntry& written) {
    const ConfigEntry entry = with_opposite_for_false(written, *flags_);
    const Flag& flag = flag_named(*flags_, entry.flag);
    const std::string word = word_for(flag.value, entry, folder_);
    if (settled_.contains(&flag) || (entry.is_boolean && entry.value == "false")) return;
    for (const Flag* earlier : assigned_) {
      if (are_rivals(flag, *earlier)) throw ArgumentError{entry.flag + " contradicts " + earlier->name};
    }
    assigned_.push_back(&flag);
    try {
      flag.value.read(word);
    } catch (const ArgumentError& error) {
      throw ArgumentError{entry.flag + ' ' + error.what()};
    }
  }

 private:
  const std::vector<Flag>* flags_;
  fs::path folder_;
  std::set<const Flag*> settled_;
  std::vector<const Flag*> assigned_;
};

}  // namespace

void assign(const std::vector<Flag>& flags, const Values& values) {
  Assignment assignment{flags, {}};
  std::vector<std::string> given;
  const std::string* file = nullptr;
  for (const auto& [key, value] : values) {
    const std::string name = tasks::flag_for_key(key);
    const Value::Count count = flag_named(flags, name).value.count;
    if (count != Value::Count::repeated && std::ranges::count(given, name) > 0) {
      throw ArgumentError{name + " is set twice"};
    }
    given.push_back(name);
    if (name == config_flag) file = &value;
    const bool may_be_boolean = count == Value::Count::none || count == Value::Count::one_or_none;
    assignment.give(
        {.flag = name, .value = value, .is_boolean = may_be_boolean && (value == "true" || value == "false")});
  }
  if (file != nullptr) assign_from_file(flags, *file, given);
}

void assign_from_file(const std::vector<Flag>& flags, const fs::path& file, const std::vector<std::string>& given) {
  Assignment assignment{flags, file.has_parent_path() ? file.parent_path() : "."};
  for (const std::string& name : given) assignment.pass_over(name);
  for (const ConfigEntry& entry : tasks::read_config(file)) {
    try {
      if (entry.flag == config_flag) throw ArgumentError{"a settings file cannot name another"};
      assignment.give(entry);
    } catch (const ArgumentError& error) {
      throw ArgumentError{entry.place + ": " + error.what()};
    }
  }
}

}  // namespace renshu::flags
