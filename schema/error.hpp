// The one exception type. Its message is written for the user: the cause, then the next step.
#pragma once

#include <boost/describe/enum.hpp>

#include <cerrno>
#include <stdexcept>

#include "schema/text.hpp"

namespace gpurun {

enum class Problem {
  invalid,       ///< Bad input.
  unauthorized,  ///< Neither the socket's owner nor a valid token.
  forbidden,     ///< Not for this caller.
  outdated,      ///< The gateway is older than the client.
  not_found,
  conflict,  ///< Fine in itself, but not in the present state.
  too_large,
  missing_blobs,  ///< Upload the files that the reply lists, then ask again.
  refused,        ///< The site cannot or will not run this.
  login_needed,
  unreachable,   ///< No link to the site could be opened.
  disconnected,  ///< An open connection broke; what was under way may or may not have happened.
  system,        ///< The operating system said no.
};
BOOST_DESCRIBE_ENUM(Problem, invalid, unauthorized, forbidden, outdated, not_found, conflict,
                    too_large, missing_blobs, refused, login_needed, unreachable, disconnected,
                    system)

class Error : public std::runtime_error {
 public:
  Error(Problem problem, const std::string& message)
      : std::runtime_error(message), m_problem(problem) {}

  Problem problem() const { return m_problem; }

 private:
  Problem m_problem;
};

/// `system` for exceptions of other types.
Problem problem_of(const std::exception& error);

template <class... Args>
[[noreturn]] void fail(Problem problem, Pattern<Args...> pattern, const Args&... args) {
  throw Error(problem, formatted<Args...>(pattern, args...));
}

std::string describe_errno(int number);

/// Fails with "MESSAGE: what errno says".
template <class... Args>
[[noreturn]] void fail_errno(Pattern<Args...> pattern, const Args&... args) {
  const std::string cause = describe_errno(errno);
  throw Error(Problem::system, formatted<Args...>(pattern, args...) + ": " + cause);
}

}  // namespace gpurun
