#include "server/link/libssh2_login.hpp"

#include <sys/socket.h>

#include <cstring>

#include "common/files.hpp"
#include "common/network.hpp"
#include "common/ssh_wire.hpp"
#include "schema/json.hpp"

namespace gpurun {
namespace {

constexpr long k_handshake_timeout_ms = 30'000;
/// It includes the time that the user takes to answer.
constexpr long k_login_timeout_ms = 300'000;
constexpr int k_tries = 3;
constexpr size_t k_sha256_size = 32;

/// libssh2 signs with RSA in a way that current servers accept only from 1.11 on.
std::string rsa_advice() {
  constexpr int k_first_with_rsa_sha2 = 0x010b00;
  if (libssh2_version(k_first_with_rsa_sha2) != nullptr) {
    return "";
  }
  return formatted(
      "; libssh2 {} cannot use RSA keys with current servers: use an ed25519 or ECDSA key, "
      "libssh2 1.11, or --transport openssh",
      libssh2_version(0));
}

/// "Unverified" is how libssh2 reports a good key after which the server wants a second proof.
bool key_was_taken(int result) {
  return result == 0 || result == LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED;
}

/// Each key that is offered in vain counts against the server's MaxAuthTries.
bool may_offer(const libssh2_agent_publickey& key, const SshConfig& config) {
  const std::string text = to_base64({reinterpret_cast<const char*>(key.blob), key.blob_len});
  return !config.identities_only ||
         std::ranges::any_of(config.identity_files, [&](const std::string& file) {
           const std::string public_file = file.ends_with(".pub") ? file : file + ".pub";
           return contains(read_file(public_file).value_or(""), text);
         });
}

LIBSSH2_SESSION* new_session(void* owner) {
  static const int initialised = libssh2_init(0);
  LIBSSH2_SESSION* session =
      initialised == 0 ? libssh2_session_init_ex(nullptr, nullptr, nullptr, owner) : nullptr;
  if (session == nullptr) {
    fail(Problem::system, "cannot set up libssh2");
  }
  return session;
}

/// libssh2 1.10 drops names that it does not know with an overlapping memcpy, so it gets none.
void prefer_host_keys(LIBSSH2_SESSION* session, Strings algorithms) {
  const char** names = nullptr;
  const int count = libssh2_session_supported_algs(session, LIBSSH2_METHOD_HOSTKEY, &names);
  const Strings supported(names, names + std::max(count, 0));
  libssh2_free(session, static_cast<void*>(names));
  std::erase_if(algorithms,
                [&](const std::string& name) { return std::ranges::count(supported, name) == 0; });
  libssh2_session_method_pref(session, LIBSSH2_METHOD_HOSTKEY, join(algorithms, ",").c_str());
}

}  // namespace

Libssh2Login::Libssh2Login(std::string destination, SshConfig config, std::vector<HostKey> known,
                           BlockingAsk ask)
    : m_destination(std::move(destination)),
      m_config(std::move(config)),
      m_known(std::move(known)),
      m_ask(std::move(ask)),
      m_session(new_session(this), libssh2_session_free) {}

std::string Libssh2Login::last_error() const {
  char* message = nullptr;
  libssh2_session_last_error(session(), &message, nullptr, 0);
  return message;
}

void Libssh2Login::run() {
  connect();
  libssh2_session_set_timeout(session(), k_handshake_timeout_ms);
  prefer_host_keys(session(), preferred_algorithms(m_known));
  if (const int result = libssh2_session_handshake(session(), socket()); result != 0) {
    throw unreachable_error(
        m_destination, last_error() + (result == LIBSSH2_ERROR_KEX_FAILURE ? rsa_advice() : ""));
  }
  check_host_key();
  libssh2_session_set_timeout(session(), k_login_timeout_ms);
  authenticate();
}

void Libssh2Login::connect() {
  try {
    m_socket = connect_to({m_config.host, m_config.port});
    probe_patiently(m_socket.get());
  } catch (const Error& error) {
    throw unreachable_error(m_destination, error.what());
  }
}

void Libssh2Login::check_host_key() {
  size_t size = 0;
  const char* blob = libssh2_session_hostkey(session(), &size, nullptr);
  const HostKey shown = HostKey::from_wire({blob, size});
  const auto is_shown = [&](const HostKey& key) { return key.base64 == shown.base64; };
  const auto is_revoked = [&](const HostKey& key) { return key.revoked && is_shown(key); };
  if (std::ranges::any_of(m_known, is_shown) && std::ranges::none_of(m_known, is_revoked)) {
    return;
  }
  if (m_config.for_member) {
    fail(Problem::unreachable,
         "the host key of {} {}; tell the gateway's administrator, who alone can accept one",
         m_config.known_name,
         m_known.empty() ? "is not known to the gateway"
                         : "has changed, so someone may be listening in");
  }
  if (!m_known.empty()) {
    throw changed_host_key_error(m_config.known_name, m_config.known_hosts_files.at(0));
  }
  if (m_config.host_key_checking == "ask") {
    const std::string fingerprint =
        to_base64({libssh2_hostkey_hash(session(), LIBSSH2_HOSTKEY_HASH_SHA256), k_sha256_size});
    const auto answer =
        ask(formatted("The host {} is new. Its {} key has the fingerprint SHA256:{}.\n"
                      "Are you sure you want to continue connecting (yes/no)? ",
                      m_config.known_name, shown.type, split(fingerprint, '=').front()),
            QuestionKind::plain);
    if (lowercase(trim(answer.value_or(""))) != "yes") {
      throw unknown_host_key_error(m_destination);
    }
  } else if (m_config.host_key_checking != "accept-new") {
    throw unknown_host_key_error(m_destination);
  }
  remember_key(m_config, shown);
}

bool Libssh2Login::is_in() const {
  return libssh2_userauth_authenticated(session()) != 0;
}

std::string Libssh2Login::offered_methods() const {
  const char* methods = is_in()
                            ? nullptr
                            : libssh2_userauth_list(session(), m_config.user.c_str(),
                                                    static_cast<unsigned>(m_config.user.size()));
  return methods != nullptr ? methods : "";
}

void Libssh2Login::authenticate() {
  const std::string first_methods = offered_methods();
  std::string methods = first_methods;
  bool keys_tried = false;
  for (int round = 0; round < k_tries; ++round) {
    // The methods are asked for again only when they may have changed: it counts as a failure.
    if (contains(methods, "publickey") && !std::exchange(keys_tried, true) && try_keys()) {
      methods = offered_methods();
    }
    const bool answered = (!m_unanswered && contains(methods, "keyboard-interactive") &&
                           try_keyboard_interactive()) ||
                          (!m_unanswered && contains(methods, "password") && try_password());
    if (!answered) {
      break;
    }
    methods = offered_methods();
  }
  if (is_in()) {
    return;
  }
  if (m_unanswered) {
    throw unanswered_error(m_destination, *m_unanswered);
  }
  std::string detail = "it takes " + first_methods;
  if (contains(first_methods, "publickey")) {
    detail += (m_config.for_member && !m_signed
                   ? "; your ssh-agent signed with no key that it knows: see 'ssh-add -l'"
                   : "") +
              rsa_advice();
  }
  throw denied_error(m_destination, detail);
}

bool Libssh2Login::try_keys() {
  return m_config.for_member ? try_clients_agent() : try_agent() || try_key_files();
}

bool Libssh2Login::try_clients_agent() {
  const std::string keys = m_ask("", QuestionKind::keys).value_or("");
  for (SshReader reader(keys); !reader.rest().empty();) {
    const std::string_view key = reader.string();
    // libssh2 trusts the lengths in a key, and this one comes from a user.
    if (SshReader(key).string().empty()) {
      continue;
    }
    void* self = this;
    m_signed = false;
    const int result = libssh2_userauth_publickey(
        session(), m_config.user.c_str(), reinterpret_cast<const unsigned char*>(key.data()),
        key.size(), sign_at_client, &self);
    if (m_signed && key_was_taken(result)) {
      return true;
    }
  }
  return false;
}

LIBSSH2_USERAUTH_PUBLICKEY_SIGN_FUNC(Libssh2Login::sign_at_client) {
  std::ignore = session;
  auto& self = *static_cast<Libssh2Login*>(*abstract);
  try {
    const std::string answer =
        self.m_ask({reinterpret_cast<const char*>(data), data_len}, QuestionKind::signature)
            .value_or("");
    SshReader reader(answer);
    // libssh2 adds the algorithm again. A security key's signature has further fields.
    const std::string_view bare =
        reader.string().starts_with("sk-") ? reader.rest() : reader.string();
    *sig = static_cast<unsigned char*>(std::malloc(bare.size()));  // libssh2 frees it.
    *sig_len = bare.copy(reinterpret_cast<char*>(*sig), bare.size());
    self.m_signed = true;
    return 0;
  } catch (const Error&) {
    return -1;
  }
}

bool Libssh2Login::try_agent() {
  const std::unique_ptr<LIBSSH2_AGENT, void (*)(LIBSSH2_AGENT*)> agent(
      libssh2_agent_init(session()), libssh2_agent_free);
  if (m_config.identity_agent) {
    libssh2_agent_set_identity_path(agent.get(), m_config.identity_agent->c_str());
  }
  if (libssh2_agent_connect(agent.get()) != 0 || libssh2_agent_list_identities(agent.get()) != 0) {
    return false;
  }
  libssh2_agent_publickey* key = nullptr;
  while (libssh2_agent_get_identity(agent.get(), &key, key) == 0) {
    if (may_offer(*key, m_config) &&
        key_was_taken(libssh2_agent_userauth(agent.get(), m_config.user.c_str(), key))) {
      return true;
    }
  }
  return false;
}

bool Libssh2Login::try_key_files() {
  for (const auto& file : m_config.identity_files) {
    std::string passphrase;
    for (int tries = 0; file_exists(file) && tries <= k_tries; ++tries) {
      const int result = libssh2_userauth_publickey_fromfile_ex(
          session(), m_config.user.c_str(), static_cast<unsigned>(m_config.user.size()), nullptr,
          file.c_str(), passphrase.c_str());
      if (key_was_taken(result)) {
        return true;
      }
      const bool locked =
          result == LIBSSH2_ERROR_FILE || result == LIBSSH2_ERROR_KEYFILE_AUTH_FAILED;
      passphrase =
          locked && tries < k_tries
              ? ask(formatted("Enter passphrase for key '{}': ", file), QuestionKind::secret)
                    .value_or("")
              : "";
      if (passphrase.empty()) {
        break;
      }
    }
  }
  return false;
}

bool Libssh2Login::try_password() {
  const std::string prompt = formatted("{}@{}'s password: ", m_config.user, m_config.host);
  const auto password = ask(prompt, QuestionKind::secret);
  if (password) {
    libssh2_userauth_password_ex(session(), m_config.user.c_str(),
                                 static_cast<unsigned>(m_config.user.size()), password->c_str(),
                                 static_cast<unsigned>(password->size()), nullptr);
  }
  return password.has_value();
}

bool Libssh2Login::try_keyboard_interactive() {
  const int answers_before = m_answers;
  libssh2_userauth_keyboard_interactive_ex(session(), m_config.user.c_str(),
                                           static_cast<unsigned>(m_config.user.size()),
                                           answer_prompts);
  return m_answers > answers_before;
}

LIBSSH2_USERAUTH_KBDINT_RESPONSE_FUNC(Libssh2Login::answer_prompts) {
  auto& self = *static_cast<Libssh2Login*>(*abstract);
  std::string preamble = join(words(formatted("{}\n{}", std::string_view(name, name_len),
                                              std::string_view(instruction, instruction_len)),
                                    "\n"),
                              "\n");
  for (int index = 0; index < num_prompts; ++index) {
    const std::string_view text(reinterpret_cast<const char*>(prompts[index].text),
                                prompts[index].length);
    const auto answer =
        self.ask(formatted("{}{}{}", preamble, preamble.empty() ? "" : "\n", text),
                 prompts[index].echo != 0 ? QuestionKind::plain : QuestionKind::secret);
    if (!answer) {
      shutdown(self.socket(), SHUT_RDWR);  // An empty answer would count as a failed login.
      return;
    }
    preamble.clear();
    responses[index].text = strdup(answer->c_str());  // libssh2 frees it.
    responses[index].length = static_cast<unsigned>(std::strlen(responses[index].text));
  }
}

std::optional<std::string> Libssh2Login::ask(const std::string& prompt, QuestionKind kind) {
  auto answer = m_ask(prompt, kind);
  if (answer) {
    ++m_answers;
  } else {
    m_unanswered = prompt;
  }
  return answer;
}

}  // namespace gpurun
