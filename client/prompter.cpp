#include "client/prompter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "client/console.hpp"
#include "client/login_signer.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

Task<std::optional<std::string>> answer_with_agent(const GatewayLogin& login, Question question) {
  try {
    if (question.kind == QuestionKind::keys) {
      co_return co_await agent_keys();
    }
    const std::string account = variable(login.accounts, question.site).value_or("");
    co_return co_await sign_login(question.prompt, account);
  } catch (const Error& error) {
    console().complain(formatted("{}: {}", printable(question.site), error.what()));
  }
  co_return std::nullopt;
}

Task<> answer_all(std::shared_ptr<HttpConnection> gateway, std::shared_ptr<AsyncFd> terminal,
                  std::shared_ptr<RemoteGateway> remote) {
  const Finally leave([&] { gateway->close(); });
  while (true) {
    const auto message = co_await gateway->receive();
    if (!message) {
      co_return;
    }
    const auto question = from_json<Question>(message->data);
    const bool is_for_agent =
        question.kind == QuestionKind::keys || question.kind == QuestionKind::signature;
    Answer answer;
    if (is_for_agent && remote) {
      answer.text = co_await answer_with_agent(remote->login(), question);
    } else if (!is_for_agent && terminal) {
      answer.text = co_await ask_in(*terminal, question);
    }
    const std::string reply = to_json(answer);
    try {
      co_await gateway->send_text(reply);
    } catch (const Error&) {
      co_return;  // Either end has stopped waiting for it.
    }
  }
}

Task<> log_in_with_agent(std::string site) {
  GatewayClient gateway;
  Prompter prompter;
  try {
    co_await prompter.start(gateway, Prompter::Reach::agent);
    co_await gateway.request("POST", site_path(site) + "/login", "");
  } catch (const Error&) {
    co_return;  // The job's link_problem tells the user.
  }
}

}  // namespace

std::shared_ptr<AsyncFd> open_own_terminal() {
  // Opened anew, so that making it non-blocking does not affect the shell's.
  Fd terminal = try_open_file("/dev/tty", O_RDWR);
  return terminal && tcgetpgrp(terminal.get()) == getpgrp()
             ? std::make_shared<AsyncFd>(std::move(terminal))
             : nullptr;
}

Task<std::optional<std::string>> ask_in(AsyncFd& terminal, Question question) {
  console().restore();
  if (question.kind == QuestionKind::secret) {
    console().hide_typing(terminal.get());
  }
  const bool is_notice = question.kind == QuestionKind::notice;
  const std::string prompt = printable(
      formatted("gpurun: {}: {}{}", question.site, trim(question.prompt), is_notice ? "\n" : " "));
  co_await terminal.write(prompt);
  std::string line(4 * k_kib, '\0');
  size_t count = 0;
  if (!is_notice) {
    count = co_await terminal.read_some(line);
  }
  console().show_typing();
  line.resize(count);
  co_return is_notice || count > 0 ? std::optional(split(line, '\n').front()) : std::nullopt;
}

Task<> Prompter::start(const GatewayClient& gateway, Reach reach) {
  m_terminal = reach == Reach::terminal_and_agent ? open_own_terminal() : nullptr;
  if (m_terminal || (gateway.is_remote() && own_variable("SSH_AUTH_SOCK"))) {
    if (const auto& remote = gateway.remote()) {
      spawn(remote->connect_ahead(), remote);  // For the request that follows.
    }
    m_gateway = co_await gateway.open_websocket("/v1/questions");
    spawn(answer_all(m_gateway, m_terminal, gateway.remote()));
  }
}

void Prompter::stop() {
  if (m_gateway) {
    std::exchange(m_gateway, nullptr)->close();
  }
  if (m_terminal) {
    console().show_typing();
    std::exchange(m_terminal, nullptr)->close();
  }
}

void help_with_login(const Job& job) {
  static bool offered = false;
  if (!job.link_problem) {
    offered = false;
  } else if (contains(*job.link_problem, k_needs_client) && own_variable("SSH_AUTH_SOCK") &&
             !std::exchange(offered, true)) {
    spawn(log_in_with_agent(job.site));
  }
}

}  // namespace gpurun
