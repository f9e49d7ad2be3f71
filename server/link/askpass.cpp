#include "server/link/askpass.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "common/home.hpp"
#include "common/socket.hpp"
#include "common/system.hpp"
#include "schema/json.hpp"

namespace gpurun {
namespace {

Task<> answer_one(Fd socket, Ask ask) {
  AsyncFd caller(std::move(socket));
  const std::string request = co_await read_until_end(caller);
  const auto question = from_json<Question>(request);
  const auto answer = co_await ask(question.prompt, question.kind);
  if (answer) {
    const std::string line = *answer + "\n";
    co_await caller.write(line);
  }
}

}  // namespace

AskpassServer::AskpassServer(const Path& folder, Ask ask)
    : m_socket(folder / formatted("askpass-{}.sock", random_hex(6))),
      m_listener(std::make_shared<AsyncFd>(listen_unix(m_socket))) {
  spawn(accept_all(m_listener, [ask = std::move(ask)](Fd socket) {
    spawn(answer_one(std::move(socket), ask));
  }));
}

AskpassServer::~AskpassServer() {
  m_listener->close();
  unlink(m_socket.c_str());
}

void AskpassServer::install(Environment& environment) const {
  environment[k_askpass_variable] = m_socket;
  // Not this very file, which an installation may have replaced.
  environment["SSH_ASKPASS"] = installation() / "bin/gpurun-gateway";
  environment["SSH_ASKPASS_REQUIRE"] = "force";
}

int run_askpass(const Path& socket, const std::string& prompt) {
  Question question{.prompt = prompt};
  if (own_variable("SSH_ASKPASS_PROMPT") == "none") {
    question.kind = QuestionKind::notice;
  } else if (contains(prompt, "(yes/no") || contains(prompt, "type 'yes'")) {
    question.kind = QuestionKind::plain;
  }
  const Fd gateway = connect_unix(socket);
  write_all(gateway.get(), to_json(question), socket);
  shutdown(gateway.get(), SHUT_WR);
  const std::string answer = read_to_end(gateway.get());
  write_all(STDOUT_FILENO, answer, "stdout");
  return answer.empty() ? 1 : 0;
}

}  // namespace gpurun
