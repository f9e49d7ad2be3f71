#include "client/browser.hpp"

#include "client/tcp_peer.hpp"
#include "common/files.hpp"
#include "common/http.hpp"
#include "common/process.hpp"
#include "common/socket.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr Interval k_browser_patience = 30s;
constexpr unsigned k_see_other = 303;
constexpr unsigned k_other_user_status = 403;

bool is_wsl() {
  return own_variable("WSL_DISTRO_NAME").has_value();
}

/// The command that takes an address as its last argument; none if there is no screen to use.
Strings browser_command() {
  std::vector<Strings> candidates;
  for (const std::string& entry : words(own_variable("BROWSER").value_or(""), ":")) {
    candidates.push_back(words(replace_all(entry, "%s", "")));
  }
  if (is_wsl()) {
    candidates.push_back({"wslview"});
    for (const char* program : {"rundll32.exe", "/mnt/c/Windows/System32/rundll32.exe"}) {
      candidates.push_back({program, "url.dll,FileProtocolHandler"});
    }
  }
  if (own_variable("DISPLAY") || own_variable("WAYLAND_DISPLAY")) {
    candidates.push_back({"xdg-open"});
    candidates.push_back({"x-www-browser"});
  }
  const auto found = std::ranges::find_if(candidates, [](const Strings& command) {
    const auto path = command.empty() ? std::nullopt
                                      : find_program(command[0], own_variable("PATH").value_or(""));
    return path && file_exists(*path);
  });
  return found == candidates.end() ? Strings() : *found;
}

/// A Windows browser may have no Linux socket at all.
bool is_own_browser(int socket) {
  const auto user = tcp_peer_user(socket);
  return user ? is_trusted_user(*user) : is_wsl();
}

struct Handover {
  std::string url;
  /// Unguessable, which keeps out web pages and the other users of a Windows host.
  std::string path = "/" + random_hex(16);
  bool is_done = false;
  bool browser_failed = false;
  Event changed;
};

Task<> hand_over(Fd socket, std::shared_ptr<Handover> handover) {
  const bool is_own = is_own_browser(socket.get());
  HttpConnection connection(std::move(socket));
  try {
    const auto request = co_await connection.read_request();
    const bool is_admitted = is_own && request && request->target == handover->path;
    HttpHead reply{.status = is_admitted ? k_see_other : k_other_user_status, .keep_alive = false};
    if (is_admitted) {
      reply.headers = {{"Location", handover->url}, {"Cache-Control", "no-store"}};
    }
    co_await connection.write_head(reply, "");
    handover->is_done = handover->is_done || is_admitted;
    handover->changed.notify();
  } catch (const Error&) {
    connection.close();  // Browsers open spare connections, and drop them.
  }
}

Task<> watch_browser(Process browser, std::shared_ptr<Handover> handover) {
  const ExitStatus status = co_await browser.wait();
  handover->browser_failed = status.code != 0;
  handover->changed.notify();
}

}  // namespace

Task<std::optional<std::string>> open_in_browser(std::string url) {
  Command command{.argv = browser_command()};
  if (command.argv.empty()) {
    co_return "there is no browser to start here";
  }
  const auto handover = std::make_shared<Handover>(Handover{.url = std::move(url)});
  const auto listener = std::make_shared<AsyncFd>(listen_tcp(Reach::loopback));
  const Finally stop_listening([&] { listener->close(); });
  spawn(accept_all(listener,
                   [handover](Fd socket) { spawn(hand_over(std::move(socket), handover)); }));
  command.argv.push_back(
      formatted("http://127.0.0.1:{}{}", port_of(listener->get()), handover->path));
  spawn(watch_browser(Process(command, {}), handover));

  const Deadline deadline = Clock::now() + k_browser_patience;
  while (!handover->is_done && !handover->browser_failed && Clock::now() < deadline) {
    co_await handover->changed.wait(deadline);
  }
  if (handover->is_done) {
    co_return std::nullopt;
  }
  co_return formatted("{} opened no page", command.argv[0]);
}

}  // namespace gpurun
