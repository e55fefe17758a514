#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace renshu::python {

/// The comment on a public declaration.
struct DocComment {
  std::string_view key;  // such as "Tensor::size", or "conv2d/stride" for an option
  std::string_view text;
};

/// All of them, sorted by key. The build makes them from the headers.
std::span<const DocComment> doc_comments();

/// The comment on `owner::name`, and then those on the `arguments` that are its options. Null ones are passed over.
std::string docstring(std::string_view owner, std::string_view name, std::initializer_list<const char*> arguments = {});

}  // namespace renshu::python
