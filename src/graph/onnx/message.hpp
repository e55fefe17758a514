#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/function_ref.hpp"
#include "graph/onnx/fields.hpp"

namespace renshu::graph::onnx {

/// A view of one protobuf message of a file. Damage is an InputError that gives the byte at which it lies. An absent
/// field reads as zero or empty, and of a repeated one the last counts.
class Message {
 public:
  /// A whole file.
  explicit Message(std::string_view file) noexcept : Message(file, file) {}

  std::size_t size() const noexcept { return bytes_.size(); }
  /// Where it starts in the file.
  std::ptrdiff_t offset() const noexcept { return bytes_.data() - file_.data(); }

  bool has(Field field) const;
  std::int64_t integer(Field field) const;
  std::string_view text(Field field) const;
  std::optional<Message> child(Field field) const;

  void each_text(Field field, detail::FunctionRef<void(std::string_view)> visit) const;
  void each_child(Field field, detail::FunctionRef<void(const Message&)> visit) const;
  /// Packed or not.
  void each_integer(Field field, detail::FunctionRef<void(std::int64_t)> visit) const;
  /// The bytes of numbers of a fixed `width`, packed or not, in runs of whole numbers.
  void each_run(Field field, std::size_t width, detail::FunctionRef<void(std::string_view)> visit) const;

  /// Reports damage to this message.
  [[noreturn]] void fail(std::string_view cause) const { fail_at(bytes_, cause); }

 private:
  struct Occurrence;

  Message(std::string_view bytes, std::string_view file) noexcept : bytes_(bytes), file_(file) {}
  void each(Field field, detail::FunctionRef<void(const Occurrence&)> visit) const;
  [[noreturn]] void fail_at(std::string_view place, std::string_view cause) const;

  std::string_view bytes_;
  std::string_view file_;
};

}  // namespace renshu::graph::onnx
