#include "binding/docstrings.hpp"

#include <algorithm>

namespace renshu::python {
namespace {

std::string comment_on(std::string_view key) {
  const auto found = std::ranges::lower_bound(doc_comments(), key, {}, &DocComment::key);
  return std::string{found != doc_comments().end() && found->key == key ? found->text : ""};
}

}  // namespace

std::string docstring(std::string_view owner, std::string_view name, std::initializer_list<const char*> arguments) {
  if (name == "__init__") name = owner;
  if (name == "__call__") name = "operator()";
  const std::string key = (owner.empty() ? "" : std::string{owner} + "::") + std::string{name};
  std::string options;
  for (const char* argument : arguments) {
    if (argument == nullptr) continue;
    const std::string comment = comment_on(key + '/' + argument);
    if (!comment.empty()) options.append("\n    ").append(argument).append(": ").append(comment);
  }
  return comment_on(key) + (options.empty() ? "" : "\n\nArgs:") + options;
}

}  // namespace renshu::python
