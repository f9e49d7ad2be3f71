#include "client/prompter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "client/console.hpp"

namespace gpurun {
namespace {

/// Nothing after Ctrl-D.
Task<std::optional<std::string>> ask(AsyncFd& terminal, Question question) {
  console().restore();
  if (question.kind == QuestionKind::secret) {
    console().hide_typing(terminal.get());
  }
  const bool is_notice = question.kind == QuestionKind::notice;
  const std::string prompt =
      formatted("gpurun: {}: {}{}", question.site, trim(question.prompt), is_notice ? "\n" : " ");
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

Task<> answer_all(std::shared_ptr<HttpConnection> gateway, std::shared_ptr<AsyncFd> terminal) {
  const Finally leave([&] { gateway->close(); });
  while (true) {
    const auto message = co_await gateway->receive();
    if (!message) {
      co_return;
    }
    auto question = from_json<Question>(message->data);
    const auto answer = co_await ask(*terminal, std::move(question));
    if (!answer || gateway->peer_has_left()) {
      co_return;
    }
    const std::string reply = to_json(Answer{*answer});
    co_await gateway->send_text(reply);
  }
}

}  // namespace

Task<> Prompter::start(const GatewayClient& gateway) {
  // Opened anew, so that making it non-blocking does not affect the shell's.
  Fd terminal = try_open_file("/dev/tty", O_RDWR);
  if (!terminal || tcgetpgrp(terminal.get()) != getpgrp()) {
    co_return;
  }
  m_terminal = std::make_shared<AsyncFd>(std::move(terminal));
  m_gateway = co_await gateway.open_websocket("/v1/questions");
  spawn(answer_all(m_gateway, m_terminal));
}

void Prompter::stop() {
  if (m_gateway) {
    console().show_typing();
    std::exchange(m_gateway, nullptr)->close();
    m_terminal->close();
  }
}

}  // namespace gpurun
