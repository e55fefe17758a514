#pragma once

#include <algorithm>
#include <string_view>

namespace renshu::graph::tensorflow {

/// Takes the first of some words with spaces between them.
constexpr std::string_view take_word(std::string_view& words) {
  const std::string_view word = words.substr(0, words.find(' '));
  words.remove_prefix(std::min(word.size() + 1, words.size()));
  return word;
}

constexpr bool has_word(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    if (take_word(words) == word) return true;
  }
  return false;
}

}  // namespace renshu::graph::tensorflow
