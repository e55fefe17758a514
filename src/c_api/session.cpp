#include <algorithm>
#include <memory>

#include <renshu/graph/session.hpp>

#include "c_api/boundary.hpp"
#include "c_api/tensor.hpp"

using namespace renshu;
using namespace renshu::c_api;

struct renshu_value {
  explicit renshu_value(const ValueInfo& value) : name(value.name), has_shape(value.shape.has_value()) {
    if (value.dtype) dtype = code_of(*value.dtype);
    sizes.reserve(1);  // so that no axes are not taken for unknown ones
    for (const Dimension& axis : value.shape.value_or(std::vector<Dimension>{})) {
      sizes.push_back(axis.size.value_or(-1));
      axis_names.push_back(axis.name);
    }
  }

  std::string name;
  bool has_shape;
  renshu_dtype dtype = RENSHU_DTYPE_UNKNOWN;
  std::vector<int64_t> sizes;
  std::vector<std::string> axis_names;
};

struct renshu_session {
  Session graph;
  std::vector<renshu_value> inputs{graph.info().inputs.begin(), graph.info().inputs.end()};
  std::vector<renshu_value> outputs{graph.info().outputs.begin(), graph.info().outputs.end()};
};

renshu_status* renshu_session_open(const char* file, const char* const* options, renshu_session** session) {
  return guarded([&] {
    clear_results(session);
    GraphOptions loading;
    std::string device = "auto";
    std::vector<flags::Flag> known = flags::of(loading);
    known.insert(known.begin(), {"--device", flags::text(device), "Where to compute"});
    flags::assign(known, option_values(options));
    loading.device = computing_device(device);
    *session = new renshu_session{Session{given(file, "file"), loading}};
  });
}

void renshu_session_free(renshu_session* session) { delete session; }

renshu_status* renshu_session_run(const renshu_session* session, const char* const* input_names,
                                  renshu_tensor* const* inputs, size_t input_count, const char* const* output_names,
                                  renshu_tensor** outputs, size_t output_count) {
  return guarded([&] {
    std::fill_n(given(outputs, "outputs"), output_count, nullptr);
    const size_t own_count = given(session, "session")->outputs.size();
    if (output_names == nullptr ? output_count != own_count : output_count == 0) {
      throw Misuse{"output_count is " + std::to_string(output_count) + ", but the graph's outputs number " +
                   std::to_string(own_count)};
    }
    const std::vector<std::string> names = input_names == nullptr ? std::vector<std::string>(input_count)
                                                                  : texts_of(input_names, input_count, "input_names");
    std::vector<Field> feeds;
    feeds.reserve(input_count);
    for (size_t i = 0; i < input_count; ++i) {
      feeds.emplace_back(names[i], given(given(inputs, "inputs")[i], "one of the inputs")->value);
    }
    const Example results = session->graph.run(
        Example{std::move(feeds)}, texts_of(output_names, output_names == nullptr ? 0 : output_count, "output_names"));
    std::vector<std::unique_ptr<renshu_tensor>> made(output_count);
    for (size_t i = 0; i < output_count; ++i) made[i] = std::make_unique<renshu_tensor>(results.fields()[i].value);
    for (size_t i = 0; i < output_count; ++i) outputs[i] = made[i].release();
  });
}

renshu_status* renshu_session_input_count(const renshu_session* session, size_t* count) {
  return guarded([&] {
    clear_results(count);
    *count = given(session, "session")->inputs.size();
  });
}

renshu_status* renshu_session_input(const renshu_session* session, size_t index, const renshu_value** value) {
  return guarded([&] {
    clear_results(value);
    *value = &item_at(given(session, "session")->inputs, index);
  });
}

renshu_status* renshu_session_output_count(const renshu_session* session, size_t* count) {
  return guarded([&] {
    clear_results(count);
    *count = given(session, "session")->outputs.size();
  });
}

renshu_status* renshu_session_output(const renshu_session* session, size_t index, const renshu_value** value) {
  return guarded([&] {
    clear_results(value);
    *value = &item_at(given(session, "session")->outputs, index);
  });
}

renshu_status* renshu_session_metadata_count(const renshu_session* session, size_t* count) {
  return guarded([&] {
    clear_results(count);
    *count = given(session, "session")->graph.info().metadata.size();
  });
}

renshu_status* renshu_session_metadata(const renshu_session* session, size_t index, const char** key,
                                       const char** text) {
  return guarded([&] {
    clear_results(key, text);
    const auto& entry = item_at(given(session, "session")->graph.info().metadata, index);
    *key = entry.first.c_str();
    *text = entry.second.c_str();
  });
}

renshu_status* renshu_value_name(const renshu_value* value, const char** name) {
  return guarded([&] {
    clear_results(name);
    *name = given(value, "value")->name.c_str();
  });
}

renshu_status* renshu_value_dtype(const renshu_value* value, renshu_dtype* dtype) {
  return guarded([&] {
    clear_results(dtype);
    *dtype = given(value, "value")->dtype;
  });
}

renshu_status* renshu_value_shape(const renshu_value* value, const int64_t** shape, size_t* rank) {
  return guarded([&] {
    clear_results(shape, rank);
    if (given(value, "value")->has_shape) *shape = value->sizes.data();
    *rank = value->sizes.size();
  });
}

renshu_status* renshu_value_axis_name(const renshu_value* value, size_t axis, const char** name) {
  return guarded([&] {
    clear_results(name);
    *name = item_at(given(value, "value")->axis_names, axis).c_str();
  });
}
