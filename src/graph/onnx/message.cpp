#include "graph/onnx/message.hpp"

#include <protozero/pbf_reader.hpp>

#include <renshu/core/error.hpp>

#include "core/format.hpp"

namespace renshu::graph::onnx {

using Wire = protozero::pbf_wire_type;

struct Message::Occurrence {
  Wire wire;
  std::string_view bytes;  // without its tag and length
};

void Message::each(Field field, detail::FunctionRef<void(const Occurrence&)> visit) const {
  protozero::pbf_reader reader{bytes_.data(), bytes_.size()};
  std::string_view place = bytes_;
  try {
    for (; reader.next(); place = {reader.data().data(), reader.length()}) {
      const Wire wire = reader.wire_type();
      const bool is_wanted = reader.tag() == field;
      const char* start = reader.data().data();
      if (wire == Wire::length_delimited) {
        start = reader.get_view().data();
      } else {
        reader.skip();
      }
      if (is_wanted) visit({.wire = wire, .bytes = {start, reader.data().data()}});
    }
  } catch (const protozero::end_of_buffer_exception&) {
    fail_at(place, "a field runs past the end of what holds it");
  } catch (const protozero::exception&) {
    fail_at(place, "a field is not protobuf");
  }
}

bool Message::has(Field field) const {
  bool is_there = false;
  each(field, [&](const Occurrence&) { is_there = true; });
  return is_there;
}

std::int64_t Message::integer(Field field) const {
  std::int64_t last = 0;
  each_integer(field, [&](std::int64_t number) { last = number; });
  return last;
}

std::string_view Message::text(Field field) const {
  std::string_view last;
  each_text(field, [&](std::string_view found) { last = found; });
  return last;
}

std::optional<Message> Message::child(Field field) const {
  std::optional<Message> last;
  each_child(field, [&](const Message& found) { last = found; });
  return last;
}

void Message::each_text(Field field, detail::FunctionRef<void(std::string_view)> visit) const {
  each(field, [&](const Occurrence& found) {
    if (found.wire != Wire::length_delimited) fail_at(found.bytes, "a number stands for a text or a message");
    visit(found.bytes);
  });
}

void Message::each_child(Field field, detail::FunctionRef<void(const Message&)> visit) const {
  each_text(field, [&](std::string_view found) { visit(Message{found, file_}); });
}

void Message::each_integer(Field field, detail::FunctionRef<void(std::int64_t)> visit) const {
  each(field, [&](const Occurrence& found) {
    const char* next = found.bytes.data();
    if (found.wire != Wire::varint && found.wire != Wire::length_delimited)
      fail_at(found.bytes, "an integer is malformed");
    const char* end = next + found.bytes.size();
    while (next != end) visit(static_cast<std::int64_t>(protozero::decode_varint(&next, end)));
  });
}

void Message::each_run(Field field, std::size_t width, detail::FunctionRef<void(std::string_view)> visit) const {
  each(field, [&](const Occurrence& found) {
    const bool fits = found.wire == Wire::length_delimited ? found.bytes.size() % width == 0
                                                           : found.wire != Wire::varint && found.bytes.size() == width;
    if (!fits) fail_at(found.bytes, "a real number is malformed");
    visit(found.bytes);
  });
}

void Message::fail_at(std::string_view place, std::string_view cause) const {
  detail::fail<InputError>("the file is truncated or damaged: at byte {}, {}", place.data() - file_.data(), cause);
}

}  // namespace renshu::graph::onnx
