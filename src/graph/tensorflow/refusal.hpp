#pragma once

#include <stdexcept>
#include <string_view>

#include "core/format.hpp"

namespace renshu::graph::tensorflow {

/// Why a sound node cannot be translated. It becomes the node's `refusal`, and so continues the op's name.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void refuse(detail::FormatString<Args...> pattern, const Args&... arguments) {
  detail::fail<Refusal>(pattern, arguments...);
}

inline constexpr std::string_view not_frozen =
    "is a variable, whose value is not in the file; freeze the graph with convert_variables_to_constants_v2, or in "
    "TensorFlow 1 with tf.graph_util.convert_variables_to_constants";

}  // namespace renshu::graph::tensorflow
