#include "client/login_signer.hpp"

#include "common/socket.hpp"
#include "common/ssh_wire.hpp"
#include "common/system.hpp"
#include "schema/json.hpp"

namespace gpurun {
namespace {

constexpr uint8_t k_userauth_request = 50;
/// A session's id is a hash, from SHA-1's to SHA-512's.
constexpr size_t k_least_session_id = 20;
constexpr size_t k_most_session_id = 64;

// The agent's protocol: draft-miller-ssh-agent.
enum class AgentMessage : char {
  request_identities = 11,
  identities_answer = 12,
  sign_request = 13,
  sign_response = 14,
};
constexpr uint32_t k_with_rsa_sha256 = 2;
constexpr uint32_t k_with_rsa_sha512 = 4;
constexpr size_t k_max_agent_reply = 256 * k_kib;

/// The reply without its type; nothing unless it is of the `expected` one.
Task<std::optional<std::string>> ask_agent(AgentMessage type, std::string content,
                                           AgentMessage expected) {
  const auto path = own_variable("SSH_AUTH_SOCK");
  Fd socket = path ? connect_unix(std::filesystem::absolute(*path)) : Fd();
  if (!socket) {
    co_return std::nullopt;
  }
  AsyncFd agent(std::move(socket));
  const std::string request = ssh_string(static_cast<char>(type) + content);
  co_await agent.write(request);
  std::string reply(sizeof(uint32_t), '\0');
  bool whole = co_await read_exactly(agent, reply);
  const uint32_t size = SshReader(reply).number();
  if (!whole || size == 0 || size > k_max_agent_reply) {
    co_return std::nullopt;
  }
  reply.resize(size);
  whole = co_await read_exactly(agent, reply);
  co_return whole&& reply[0] == static_cast<char>(expected) ? std::optional(reply.substr(1))
                                                            : std::nullopt;
}

uint32_t signing_flags(std::string_view algorithm) {
  if (algorithm.starts_with("rsa-sha2-512")) {
    return k_with_rsa_sha512;
  }
  return algorithm.starts_with("rsa-sha2-256") ? k_with_rsa_sha256 : 0;
}

}  // namespace

std::optional<LoginChallenge> LoginChallenge::parse(std::string_view data) {
  try {
    SshReader reader(data);
    const size_t id_size = reader.string().size();
    if (id_size < k_least_session_id || id_size > k_most_session_id ||
        reader.byte() != k_userauth_request) {
      return std::nullopt;
    }
    LoginChallenge challenge{.account = std::string(reader.string())};
    if (reader.string() != "ssh-connection" || reader.string() != "publickey" ||
        reader.byte() != 1) {
      return std::nullopt;
    }
    challenge.algorithm = reader.string();
    challenge.key = reader.string();
    return reader.rest().empty() ? std::optional(challenge) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Task<std::optional<std::string>> agent_keys() {
  const auto reply =
      co_await ask_agent(AgentMessage::request_identities, "", AgentMessage::identities_answer);
  if (!reply) {
    co_return std::nullopt;
  }
  SshReader identities(*reply);
  std::string keys;
  for (uint32_t left = identities.number(); left > 0; --left) {
    keys += ssh_string(identities.string());
    identities.string();  // Its comment is none of the gateway's business.
  }
  co_return keys;
}

Task<std::string> sign_login(std::string data, std::string account) {
  const auto challenge = LoginChallenge::parse(data);
  if (!challenge) {
    fail(Problem::refused,
         "the gateway asked for a signature on something that is no SSH login, and got none; tell "
         "its administrator");
  }
  if (account.empty() || challenge->account != account) {
    fail(Problem::refused,
         "the gateway asked to log in as {}, {}, and got no signature; if that is your account "
         "there, run 'gpurun login' again",
         printable(challenge->account.substr(0, k_most_session_id)),
         account.empty() ? "at a site that is new since your 'gpurun login'" : "not as " + account);
  }
  const std::string request = ssh_string(challenge->key) + ssh_string(data) +
                              ssh_number(signing_flags(challenge->algorithm));
  const auto reply =
      co_await ask_agent(AgentMessage::sign_request, request, AgentMessage::sign_response);
  if (!reply) {
    fail(Problem::refused, "your ssh-agent did not sign the login; see 'ssh-add -l'");
  }
  co_return std::string(SshReader(*reply).string());
}

}  // namespace gpurun
