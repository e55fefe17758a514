#include <algorithm>
#include <ostream>

#include <renshu/tensor/tensor.hpp>

#include "core/format.hpp"
#include "tensor/tensor_impl.hpp"
#include "tensor/transfer.hpp"

namespace renshu {
namespace {

// A tensor with more elements than this shows only the ends of each axis.
constexpr std::int64_t summary_threshold = 1000;
constexpr std::int64_t edge_items = 3;

std::string element_text(const Tensor& element) {
  if (element.dtype() == DType::boolean) return element.item<bool>() ? "true" : "false";
  if (is_integer(element.dtype())) return std::to_string(element.item<std::int64_t>());
  return detail::format("{:.{}g}", element.item(), element.dtype() == DType::f64 ? 10 : 5);
}

/// Lays out the elements in nested brackets. It runs twice: first to learn the widest element.
struct Printer {
  bool summarize = false;
  std::size_t width = 0;
  std::string text{};

  void print(const Tensor& tensor, std::size_t depth) {
    if (tensor.rank() == 0) {
      const std::string element = element_text(tensor);
      width = std::max(width, element.size());
      text += detail::format("{:>{}}", element, width);
      return;
    }
    const auto blank_lines = static_cast<std::size_t>(tensor.rank() - 1);
    const std::string separator =
        blank_lines == 0 ? ", " : "," + std::string(blank_lines, '\n') + std::string(depth + 1, ' ');
    const Shape row_shape = [&] {
      Shape shape = tensor.shape();
      shape.erase(0);
      return shape;
    }();
    const Strides row_strides = [&] {
      Strides strides = tensor.strides();
      strides.erase(0);
      return strides;
    }();
    text += '[';
    for (std::int64_t i = 0; i < tensor.size(0); ++i) {
      if (i > 0) text += separator;
      if (summarize && i == edge_items && tensor.size(0) > 2 * edge_items) {
        text += "..." + separator;
        i = tensor.size(0) - edge_items;
      }
      print(detail::restrided(tensor, row_shape, row_strides, i * tensor.strides()[0]), depth + 1);
    }
    text += ']';
  }
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "undefined";
  std::string facts = detail::describe(tensor);
  if (tensor.device() != Device::cpu()) facts += " on " + to_string(tensor.device());
  if (tensor.requires_grad()) facts += ", requires grad";
  if (tensor.device() == Device::meta() || tensor.numel() == 0) return detail::format("({})", facts);

  Printer printer{.summarize = tensor.numel() > summary_threshold};
  const Tensor elements = detail::on_host_to_read(tensor);
  printer.print(elements, 0);
  printer.text.clear();
  printer.print(elements, 0);
  return detail::format("{} ({})", printer.text, facts);
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) { return out << to_string(tensor); }

}  // namespace renshu
