#include "client/console.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "common/fd.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_erase_line = "\r\033[K";

void write_stderr(std::string_view text) {
  std::ignore = try_write_all(STDERR_FILENO, text);
}

void die_of(int signal) {
  std::ignore = std::signal(signal, SIG_DFL);
  std::ignore = std::raise(signal);
}

bool stdout_goes_with_stderr() {
  struct stat out{};
  struct stat err{};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
         out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

}  // namespace

Console& console() {
  static Console instance;
  return instance;
}

Terminal describe_terminal() {
  Terminal terminal{.on_stdout = isatty(STDOUT_FILENO) == 1,
                    .on_stderr = isatty(STDERR_FILENO) == 1};
  winsize size{};
  if (std::ranges::any_of(
          std::array{STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO},
          [&](int descriptor) { return ioctl(descriptor, TIOCGWINSZ, &size) == 0; })) {
    terminal.rows = size.ws_row;
    terminal.columns = size.ws_col;
    terminal.type = own_variable("TERM").value_or("");
  }
  return terminal;
}

void Console::print(std::string_view text) {
  clear_status();
  if (!try_write_all(STDOUT_FILENO, text) && errno != EPIPE) {
    fail_errno("cannot write to stdout");
  }
}

void Console::say(std::string_view message) {
  if (!m_quiet) {
    complain(message);
  }
}

void Console::complain(std::string_view message) {
  report_on_stderr("gpurun: " + replace_all(printable(message), "\n", "\ngpurun: "));
}

void Console::report_on_stderr(std::string_view line) {
  clear_status();
  const std::string text = formatted("{}{}\n", std::exchange(m_mid_line, false) ? "\n" : "", line);
  const bool is_raw =
      m_mode_to_restore && m_mode_to_restore->first == STDIN_FILENO && isatty(STDERR_FILENO) == 1;
  write_stderr(is_raw ? replace_all(text, "\n", "\r\n") : text);
}

bool Console::has_status_line() const {
  // A job in the background leaves the line to the shell's prompt.
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return !m_quiet && isatty(STDERR_FILENO) == 1 && own_variable("TERM") != "dumb" &&
         (foreground <= 0 || foreground == getpgrp());
}

void Console::set_status(std::string_view status) {
  if (!has_status_line() || m_mid_line) {
    return;
  }
  const uint16_t columns = describe_terminal().columns;
  // A line that wraps could not be erased.
  const std::string line =
      formatted("gpurun: {}", status).substr(0, (columns > 0 ? columns : 80) - 1);
  write_stderr(formatted("{}{}", k_erase_line, printable(replace_all(line, "\n", " "))));
  m_status_shown = true;
}

void Console::clear_status() {
  if (std::exchange(m_status_shown, false)) {
    write_stderr(k_erase_line);
  }
}

Task<bool> Console::write_output(OutputStream stream, std::string_view bytes) {
  clear_status();
  static const bool merged = stdout_goes_with_stderr();
  if (!bytes.empty() && (stream == OutputStream::err || merged)) {
    m_mid_line = !bytes.ends_with('\n');
  }
  // On a thread, so that Ctrl-C works while a pager is not reading.
  int error = 0;
  const std::function<void()> write = [&] {
    error = try_write_all(static_cast<int>(stream), bytes) ? 0 : errno;
  };
  co_await offload(write);
  if (error != 0 && error != EPIPE) {
    fail(Problem::system, "cannot write the program's output ({}); 'gpurun logs' has all of it",
         describe_errno(error));
  }
  m_output_shown += bytes.size();
  co_return error == 0;
}

void Console::change_mode(int terminal, const std::function<void(termios&)>& change) {
  termios settings{};
  if (m_mode_to_restore || tcgetattr(terminal, &settings) != 0) {
    return;
  }
  m_mode_to_restore = {terminal, settings};
  m_fatal_signals.emplace(std::vector{SIGTERM, SIGHUP, SIGQUIT}, [this](int signal) {
    restore();
    die_of(signal);
  });
  change(settings);
  tcsetattr(terminal, TCSADRAIN, &settings);
}

void Console::hide_typing(int terminal) {
  change_mode(terminal, [](termios& settings) {
    settings.c_lflag = (settings.c_lflag & ~static_cast<tcflag_t>(ECHO)) | ECHONL;
  });
}

void Console::make_raw() {
  change_mode(STDIN_FILENO, [](termios& settings) { cfmakeraw(&settings); });
}

void Console::show_typing() {
  if (const auto saved = std::exchange(m_mode_to_restore, std::nullopt)) {
    tcsetattr(saved->first, TCSANOW, &saved->second);
  }
  m_fatal_signals.reset();
}

void Console::restore() {
  clear_status();
  show_typing();
}

void Console::interrupted() {
  m_was_interrupted = true;
  m_mid_line = m_mid_line || (isatty(STDERR_FILENO) == 1 && !m_status_shown);  // After the ^C.
  if (!m_on_interrupt) {
    exit_interrupted();
  }
  m_on_interrupt();
}

void Console::exit_interrupted() {
  restore();
  // A shell in this terminal leaves its loop only for a command that has died of the signal.
  if (getsid(0) != getpid() && try_open_file("/dev/tty", O_RDONLY | O_NONBLOCK)) {
    die_of(SIGINT);
  }
  _exit(k_exit_signal_base + SIGINT);
}

}  // namespace gpurun
