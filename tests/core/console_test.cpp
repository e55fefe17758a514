#include "core/console.hpp"

#include <array>
#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

#include <renshu/core/console.hpp>
#include <renshu/core/interruption.hpp>
#include <renshu/core/log.hpp>

#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

[[noreturn]] void print_to_a_full_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_NONBLOCK) != 0) std::_Exit(1);
  while (::write(ends[1], "x", 1) == 1) {
  }
  ::fcntl(ends[1], F_SETFL, 0);
  ::dup2(ends[1], STDOUT_FILENO);
  ::alarm(60);
  request_interruption();
  detail::write_console(detail::Console::out, "a row\n");
  std::_Exit(0);
}

TEST(Console, AStalledReaderDoesNotHoldUpAnInterruption) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(print_to_a_full_pipe(), ::testing::ExitedWithCode(0), "");
}

TEST(Console, ASinkTakesEachStreamAndTheStatusLine) {
  std::vector<std::string> seen;
  const auto noting = [&](const std::string& part) {
    return [&seen, part](std::string_view text) { seen.push_back(part + std::string{text}); };
  };
  set_console_sink({.out = noting("out "), .err = noting("err "), .status = noting("status ")});
  const bool shows_status = detail::can_show_status_line();
  detail::set_status_line("half");
  detail::write_console(detail::Console::out, "row\n");
  detail::write_console(detail::Console::err, "note\n");
  detail::erase_status_line();
  set_console_sink({.out = [](std::string_view /*text*/) { throw std::runtime_error{"closed"}; }});
  EXPECT_NO_THROW(detail::write_console(detail::Console::out, "lost\n"));
  set_console_sink({});

  EXPECT_TRUE(shows_status);
  EXPECT_THAT(seen, ::testing::ElementsAre("status half", "out row\n", "err note\n", "status "));
}

TEST(Console, ALogSinkCanHandARecordOn) {
  std::string printed;
  set_console_sink({.err = [&](std::string_view text) { printed += text; }});
  set_log_sink([](const LogRecord& record) {
    if (record.message == "kept") write_log(record);
  });
  log_message(LogLevel::error, "app", "dropped");
  log_message(LogLevel::error, "app", "kept");
  set_log_sink({});
  set_console_sink({});
  EXPECT_EQ(printed, "renshu: error: kept\n");
}

}  // namespace
}  // namespace renshu::testing
