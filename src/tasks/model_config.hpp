#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include <nlohmann/json.hpp>

#include <renshu/core/error.hpp>
#include <renshu/core/files.hpp>

#include "io/front/model_version.hpp"
#include "tasks/format.hpp"

namespace renshu::tasks {

/// A saved model's config.json, whose every complaint names the file and the key.
class ModelConfig {
 public:
  using Json = nlohmann::json;

  /// That of the keys that we write.
  static constexpr int format_version = saved_model_version;
  /// Holds our keys in a config.json that is transformers' too.
  static constexpr const char* own_section = "renshu";

  explicit ModelConfig(const std::filesystem::path& file) : ModelConfig(file, read_file(file, max_bytes)) {}

  /// One that lay inside `file`.
  ModelConfig(std::filesystem::path file, std::string text) : file_(std::move(file)), text_(std::move(text)) {
    const auto limit_depth = [this](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth > max_depth) refuse(fmt::format("it is nested more than {} deep", max_depth));
      return true;
    };
    try {
      values_ = Json::parse(text_, limit_depth);
    } catch (const Json::exception& error) {
      refuse(cause_of(error));
    }
  }

  /// Our own keys: those of that section, if there is one, and otherwise all.
  ModelConfig own_keys() const {
    ModelConfig own = *this;
    if (has(own_section)) own.values_ = values_[own_section];
    return own;
  }

  const std::filesystem::path& path() const noexcept { return file_; }
  const std::string& text() const noexcept { return text_; }

  bool has(const char* key) const { return values_.contains(key); }
  bool has(const char* key, std::string_view text) const { return has(key) && values_[key] == text; }

  template <class T>
  T get(const char* key) const {
    if (!has(key)) refuse(fmt::format("it has no {}", key));
    try {
      return values_[key].get<T>();
    } catch (const Json::exception& error) {
      refuse(fmt::format("in {}, {}", key, cause_of(error)));
    }
  }

  void check_format_version() const { check_model_version(get<double>("format_version"), file_); }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw InputError{fmt::format("cannot use {}: {}", file_.string(), problem)};
  }

 private:
  static constexpr std::int64_t max_bytes = 16 << 20;
  static constexpr int max_depth = 32;

  static std::string_view cause_of(const Json::exception& error) {
    const std::string_view message = error.what();
    return message.substr(message.find("] ") + 2);
  }

  std::filesystem::path file_;
  std::string text_;
  Json values_;
};

}  // namespace renshu::tasks
