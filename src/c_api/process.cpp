#include <array>

#include <renshu/backend/hardware.hpp>
#include <renshu/core/log.hpp>
#include <renshu/core/threads.hpp>
#include <renshu/core/version.hpp>

#include "c_api/boundary.hpp"

using namespace renshu;
using namespace renshu::c_api;

namespace {

/// Never destroyed, since C may ask at exit.
const std::vector<std::string>& device_names() {
  static const auto* const names = [] {
    std::vector<std::string> all;
    for (const Device device : available_devices()) all.push_back(to_string(device));
    return new std::vector<std::string>{std::move(all)};
  }();
  return *names;
}

renshu_log_level code_of_level(LogLevel level) {
  constexpr std::array<renshu_log_level, 4> codes{RENSHU_LOG_DEBUG, RENSHU_LOG_INFO, RENSHU_LOG_WARN, RENSHU_LOG_ERROR};
  return codes.at(static_cast<std::size_t>(level));
}

}  // namespace

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a whole literal
const char* renshu_version(void) { return version().data(); }

renshu_status* renshu_device_count(size_t* count) {
  return guarded([&] {
    clear_results(count);
    *count = device_names().size();
  });
}

renshu_status* renshu_device_name(size_t index, const char** name) {
  return guarded([&] {
    clear_results(name);
    *name = item_at(device_names(), index).c_str();
  });
}

renshu_status* renshu_describe_devices(const char** text) {
  return guarded([&] {
    clear_results(text);
    thread_local std::string latest;
    latest = to_string(survey_hardware());
    *text = latest.c_str();
  });
}

renshu_status* renshu_set_memory_limit(int64_t bytes, const char* device) {
  return guarded([&] {
    set_memory_limit(bytes == 0 ? std::nullopt : std::optional{bytes}, computing_device(given(device, "device")));
  });
}

renshu_status* renshu_thread_count(int32_t* count) {
  return guarded([&] {
    clear_results(count);
    *count = thread_count();
  });
}

renshu_status* renshu_set_thread_count(int32_t count) {
  return guarded([&] { set_thread_count(count); });
}

renshu_status* renshu_set_log_filter(const char* filter) {
  return guarded([&] { set_log_filter(given(filter, "filter")); });
}

renshu_status* renshu_set_log_sink(renshu_log_sink sink, void* user_data) {
  const auto forward = [sink, user_data](const LogRecord& record) {
    sink(code_of_level(record.level), std::string{record.component}.c_str(), std::string{record.message}.c_str(),
         user_data);
  };
  return guarded([&] { set_log_sink(sink == nullptr ? nullptr : std::function<void(const LogRecord&)>{forward}); });
}
