// login and logout.
#include <unistd.h>

#include "client/commands/group.hpp"
#include "client/console.hpp"
#include "client/gateway_start.hpp"
#include "client/prompter.hpp"
#include "common/files.hpp"
#include "common/system.hpp"
#include "common/toml.hpp"

namespace gpurun {
namespace {

constexpr size_t k_max_token_input = 4 * k_kib;

/// Never from the command line, where other users and the shell's history would see it.
Task<std::string> read_token(std::string url) {
  std::string text(k_max_token_input, '\0');
  if (const auto terminal = isatty(STDIN_FILENO) != 0 ? open_own_terminal() : nullptr) {
    const Question question{url, "Your token:", QuestionKind::secret};
    const auto answer = co_await ask_in(*terminal, question);
    text = answer.value_or("");
  } else {
    const std::function<void()> read = [&] {
      text.resize(std::fread(text.data(), 1, text.size(), stdin));
    };
    co_await offload(read);
  }
  const std::string token(trim(without_bom(text)));
  if (!is_word(token, "_")) {
    fail(Problem::invalid,
         "that is no token; get one from the gateway's administrator, and paste it when asked or "
         "give it on stdin");
  }
  co_return token;
}

GatewayLogin present_login(const Home& home) {
  GatewayLogin login;
  try {
    load_toml(home.login_file(), login);
  } catch (const Error&) {
    return {};  // Logging in is how a broken file gets replaced.
  }
  return login;
}

/// With no address, it is the present login once more.
Task<GatewayLogin> wanted_login(const GroupOptions& options, const Home& home) {
  GatewayLogin login = present_login(home);
  if (options.url) {
    const std::string url = GatewayUrl::parse(*options.url).text();
    login = {.url = url, .ca_file = url == login.url ? login.ca_file : std::nullopt};
  } else if (login.url.empty()) {
    fail(Problem::invalid, "name the gateway, as in 'gpurun login https://lab.example.org:8443'");
  }
  login.ca_file = options.ca_file ? options.ca_file : login.ca_file;
  if (login.token.empty()) {
    login.token = co_await read_token(login.url);
  }
  co_return login;
}

void save_login(GatewayLogin login, const Home& home) {
  make_folders(home.config);
  if (login.ca_file) {
    // The original may lie in a downloads folder.
    write_file(home.login_ca_file(), read_file(*login.ca_file).value_or(""));
    login.ca_file = home.login_ca_file();
  }
  write_file(home.login_file(), to_toml(login));
}

Task<> mention_own_jobs(const Home& home) {
  if (connect_if_running(home)) {
    GatewayClient own(nullptr);
    const auto status = co_await own.get<GatewayStatus>("/v1/gateway");
    if (status.active_jobs > 0) {
      console().say("the jobs of your own gateway go on; you see them again after 'gpurun logout'");
    }
  }
}

}  // namespace

Task<int> login_command(const Invocation& invocation) {
  const Home home = Home::locate();
  GatewayLogin login = co_await wanted_login(invocation.group, home);
  GatewayClient gateway(std::make_shared<RemoteGateway>(login));
  const auto me = co_await gateway.get<UserInfo>("/v1/me");
  login.accounts = me.accounts;
  save_login(login, home);
  console().say(
      printable(formatted("logged in to {} as {}; {} of your {} are taken", login.url, me.name,
                          format_size(me.used.bytes), format_size(me.quota.bytes))));
  for (const auto& [site, account] : me.accounts) {
    console().say(
        printable(formatted("your ssh-agent will sign its logins to {} as {}", site, account)));
  }
  if (!own_variable("SSH_AUTH_SOCK")) {
    console().say("no ssh-agent is running; for a login by key, run: eval $(ssh-agent); ssh-add");
  }
  co_await mention_own_jobs(home);
  console().report(invocation.json, me, "");
  co_return 0;
}

Task<int> logout_command(const Invocation& invocation) {
  const Home home = Home::locate();
  const bool was_in = file_exists(home.login_file());
  remove_tree(home.login_file());
  remove_tree(home.login_ca_file());
  console().say(was_in ? "logged out; the token stays valid until the administrator revokes it"
                       : "you are not logged in to a group's gateway");
  console().report(invocation.json, Environment(), "");
  co_return 0;
}

}  // namespace gpurun
