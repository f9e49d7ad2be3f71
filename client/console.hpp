// The user's side of the client: stdout, stderr and Ctrl-C. gpurun's own words go to stderr with
// the prefix "gpurun:", each on a line of its own.
#pragma once

#include <termios.h>

#include "common/async.hpp"
#include "schema/job.hpp"
#include "schema/json.hpp"

namespace gpurun {

class Console {
 public:
  void set_quiet(bool quiet) { m_quiet = quiet; }

  /// A report, on stdout.
  void print(std::string_view text);
  template <class T>
  void print_json(const T& value) {
    print(to_json(value, JsonStyle::indented) + "\n");
  }
  template <class T>
  void report(bool json, const T& value, std::string_view for_people) {
    json ? print_json(value) : print(for_people);
  }
  /// On a line of its own.
  void report_on_stderr(std::string_view line);
  /// Not with --quiet.
  void say(std::string_view message);
  void complain(std::string_view message);

  /// Whether there is a terminal for a line that changes in place.
  bool has_status_line() const;
  /// Shows that line until anything else is written.
  void set_status(std::string_view status);
  void clear_status();

  /// A program's output. False if nobody reads it any longer.
  Task<bool> write_output(OutputStream stream, std::string_view bytes);
  uint64_t output_shown() const { return m_output_shown; }

  /// Until show_typing() or restore(); `terminal` stays open till then.
  void hide_typing(int terminal);
  /// Likewise: every key goes to stdin as it is typed, Ctrl-C too.
  void make_raw();
  void show_typing();
  /// Leaves the terminal as it was found.
  void restore();

  /// By default, Ctrl-C ends the client.
  void on_interrupt(std::function<void()> action) { m_on_interrupt = std::move(action); }
  void interrupted();
  bool was_interrupted() const { return m_was_interrupted; }
  [[noreturn]] void exit_interrupted();

 private:
  void change_mode(int terminal, const std::function<void(termios&)>& change);

  bool m_quiet = false;
  bool m_status_shown = false;
  bool m_was_interrupted = false;
  uint64_t m_output_shown = 0;
  /// The program has left a line unfinished where gpurun's words go.
  bool m_mid_line = false;
  std::optional<std::pair<int, termios>> m_mode_to_restore;
  std::optional<SignalWatch> m_fatal_signals;
  std::function<void()> m_on_interrupt;
};

Console& console();

/// The user's terminal, as far as stdout and stderr are one.
Terminal describe_terminal();

}  // namespace gpurun
