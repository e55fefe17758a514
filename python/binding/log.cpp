#include <renshu/core/console.hpp>
#include <renshu/core/log.hpp>

#include "binding/binder.hpp"
#include "binding/errors.hpp"
#include "binding/parts.hpp"

// What renshu/log.py and renshu/_console.py build on.

namespace renshu::python {
namespace {

/// Calls a Python function from where the library would drop an exception. Ctrl-C is raised again afterwards.
template <class Call>
void call_keeping_ctrl_c(const Call& call) {
  in_python([&] {
    try {
      call();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_KeyboardInterrupt)) throw;
      PyErr_SetInterrupt();
    }
  });
}

std::function<void(std::string_view)> printer(const std::optional<nb::callable>& print) {
  if (!print) return {};
  return [function = reference_to(*print)](std::string_view text) {
    call_keeping_ctrl_c([&] { nb::handle{function.get()}(lenient_text(text)); });
  };
}

void send_log_to(const nb::callable& sink) {
  const Reference function = reference_to(sink);
  const Unlocked scope;
  set_log_sink([function](const LogRecord& record) {
    call_keeping_ctrl_c([&] {
      nb::handle{function.get()}(static_cast<int>(record.level), lenient_text(record.component),
                                 lenient_text(record.message));
    });
  });
}

void send_console_to(const std::optional<nb::callable>& out, const std::optional<nb::callable>& err,
                     const std::optional<nb::callable>& status) {
  const ConsoleSink sink{.out = printer(out), .err = printer(err), .status = printer(status)};
  unlocked([&] { set_console_sink(sink); });
}

}  // namespace

void bind_log(nb::module_& module) {
  def<KeepGil>(module, "_set_log_sink", send_log_to);
  def<KeepGil>(module, "_set_console_sink", send_console_to, "out"_a.none(), "err"_a.none(), "status"_a.none());
  def(module, "_write_log", [](int level, std::string_view component, std::string_view message) {
    write_log({.level = static_cast<LogLevel>(level), .component = component, .message = message});
  });
  def(module, "_pass_all_by_default", [](bool all) { set_default_log_level(all ? LogLevel::debug : LogLevel::warn); });
  def(module, "_set_log_filter", set_log_filter);
  def(module, "_log_filter", log_filter);
  def(module, "_set_log_format", set_log_format);
  def(module, "_set_log_file", set_log_file);
  def(module, "_has_log_file", [] { return !log_file().empty(); });
  def(module, "flush_log", flush_log);
}

}  // namespace renshu::python
