#pragma once

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <renshu/core/error.hpp>

namespace renshu {

struct GraphOptions;
struct HubOptions;
struct ImageAnalysisOptions;
struct ImageTrainOptions;
struct SegmentationDataOptions;
struct SegmentationTrainOptions;
struct SegmenterOptions;
struct TextClassifierOptions;
struct TextDataOptions;
struct TextTrainOptions;
struct TrainSettings;

/// Options by name and as text: the one list behind the command line, settings files and the C API.
///
///     rs::TrainSettings settings;
///     rs::flags::assign(rs::flags::of(settings), {{"data", "flowers"}, {"batch-size", "64"}});
namespace flags {

/// What follows a flag, and where it goes.
struct Value {
  /// How many words follow, each of which is read.
  enum class Count : std::uint8_t {
    none,         ///< A switch.
    one,          ///< The usual case.
    one_or_none,  ///< None is read as an empty word.
    repeated,     ///< One, but the flag may be given again.
    many          ///< Any number.
  };

  std::string placeholder;                       ///< Such as "PATH", for the help.
  std::function<void(const std::string&)> read;  ///< Throws ArgumentError, with words that follow the flag's name.
  Count count = Count::one;                      ///< How many words follow.
};

/// One option.
struct Flag {
  std::string name;        ///< Such as "--data" or "-q,--quiet"; or "MODEL" for an argument without a flag.
  Value value;             ///< How it is read.
  std::string help;        ///< What it does, in a line.
  bool required = false;   ///< Whether a command line must have it.
  std::string excludes{};  ///< An earlier flag that contradicts this one.
  std::string group{};     ///< Its heading in the help, if not the usual one.
};

/// A switch that sets `target`.
inline Value toggle(bool& target) {
  return {"", [&target](const std::string& /*nothing*/) { target = true; }, Value::Count::none};
}

/// Any text.
template <class Target>
Value text(Target& target, std::string placeholder = "NAME") {
  return {std::move(placeholder), [&target](const std::string& typed) { target = typed; }};
}

/// A path. A relative one in a settings file starts at that file's folder.
template <class Target>
Value path(Target& target) {
  return text(target, "PATH");
}

/// A decimal number, which must fit in `Number`.
template <class Number, class Target>
Value number(Target& target) {
  constexpr bool whole = std::is_integral_v<Number>;
  return {whole ? "N" : "X", [&target](const std::string& typed) {
            Number value{};
            const auto [end, error] = std::from_chars(typed.data(), typed.data() + typed.size(), value);
            if (error != std::errc{} || end != typed.data() + typed.size()) {
              throw ArgumentError{std::string{"needs "} + (whole ? "a whole number" : "a number") + ", but got '" +
                                  typed + "'"};
            }
            target = value;
          }};
}

// The flags of each struct write to it, so it must outlive them. Its device and its `HubOptions` are not among them.

/// Those that every training has.
RENSHU_API std::vector<Flag> of(TrainSettings& settings);
/// Those of an image classifier's training.
RENSHU_API std::vector<Flag> of(ImageTrainOptions& options);
/// Those of a segmentation's training.
RENSHU_API std::vector<Flag> of(SegmentationTrainOptions& options);
/// Those of a text classifier's training.
RENSHU_API std::vector<Flag> of(TextTrainOptions& options);
/// Those that say how masks are read.
RENSHU_API std::vector<Flag> of(SegmentationDataOptions& masks);
/// Those of a trained DeepLab.
RENSHU_API std::vector<Flag> of(SegmenterOptions& options);
/// Those of a trained text classifier.
RENSHU_API std::vector<Flag> of(TextClassifierOptions& options);
/// Those that say where in a table the texts are.
RENSHU_API std::vector<Flag> of(TextDataOptions& options);
/// Those that say how its labels are read.
RENSHU_API std::vector<Flag> of_labels(TextDataOptions& table);
/// Those that say which image model is analysed.
RENSHU_API std::vector<Flag> of(ImageAnalysisOptions& options);
/// Those that say how a Hub id is looked up.
RENSHU_API std::vector<Flag> of(HubOptions& options);
/// Those that say how a graph is loaded.
RENSHU_API std::vector<Flag> of(GraphOptions& options);

/// Names of flags, each with a value.
using Values = std::vector<std::pair<std::string, std::string>>;

/// Gives flags their values. A name has no dashes in front, and may have _ for -. A switch takes "true" or "false", and
/// "config" is read by `assign_from_file`. Throws ArgumentError for what is unknown, repeated, malformed or
/// contradictory.
RENSHU_API void assign(const std::vector<Flag>& flags, const Values& values);

/// The same from a flat TOML file, such as a run's settings.toml. It passes over the flags that have been `given`
/// already, such as "--lr", and over those that contradict them. Throws InputError if the file is anything else.
RENSHU_API void assign_from_file(const std::vector<Flag>& flags, const std::filesystem::path& file,
                                 const std::vector<std::string>& given = {});

}  // namespace flags
}  // namespace renshu
