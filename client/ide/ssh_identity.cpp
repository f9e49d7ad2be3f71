#include "client/ide/ssh_identity.hpp"

#include "common/files.hpp"
#include "common/process.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// ECDSA P-256 in PEM form is what both JSch 0.1.55 and today's OpenSSH accept.
Task<> make_key(Path file) {
  const Command keygen{.argv = {"ssh-keygen", "-q", "-t", "ecdsa", "-b", "256", "-m", "PEM", "-N",
                                "", "-C", "gpurun", "-f", file}};
  const CommandResult result = co_await capture(keygen, "", 30s);
  if (result.status != 0) {
    fail(Problem::system, "cannot make an SSH key ({}); install OpenSSH's client",
         last_lines(result.err, 2));
  }
}

/// ssh expands `%` in these settings.
std::string literal(const std::string& text) {
  return replace_all(text, "%", "%%");
}

}  // namespace

Task<SshIdentity> SshIdentity::provide(const Home& home) {
  const SshIdentity identity{home.config / "ssh"};
  if (file_exists(identity.folder)) {
    co_return identity;
  }
  // An IDE opens several connections at once; all must end up with the same keys.
  const SshIdentity draft{home.config / ("ssh." + random_hex(4))};
  const Finally tidy([&] { remove_tree(draft.folder); });
  make_private_folder(draft.folder);
  co_await make_key(draft.host_key());
  co_await make_key(draft.user_key());
  write_file(draft.known_hosts(), formatted("* {}\n", public_part(draft.host_key())));
  if (rename(draft.folder.c_str(), identity.folder.c_str()) != 0 && errno != ENOTEMPTY &&
      errno != EEXIST) {
    fail_errno("cannot make {}", identity.folder);
  }
  co_return identity;
}

std::string SshIdentity::public_part(const Path& key) {
  const Strings fields = words(read_file(key.native() + ".pub").value_or(""));
  if (fields.size() < 2) {
    fail(Problem::invalid, "{}.pub is missing or damaged; remove {}, and new keys are made", key,
         key.parent_path());
  }
  return fields[0] + " " + fields[1];
}

std::string ssh_alias(const std::string& site) {
  return "gpurun-" + site;
}

std::string ssh_quoted(const std::string& text) {
  return formatted("\"{}\"", replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""));
}

Strings own_command() {
  if (own_variable("GPURUN_HOME")) {
    return {"env", "GPURUN_HOME=" + Home::locate().config.native(), own_executable()};
  }
  return {own_executable()};
}

Strings ssh_settings(const SshIdentity& identity, const SiteAccount& account,
                     const Strings& proxy_options) {
  if (!is_word(account.user, "._-@+$\\")) {
    fail(Problem::refused, "ssh cannot be given the account name '{}'", account.user);
  }
  Strings proxy = own_command();
  append(proxy, {"ssh", "--stdio", "--site", account.site});
  append(proxy, proxy_options);
  return {"User " + account.user,
          "ProxyCommand " + literal(shell_line(proxy)),
          "IdentityFile " + ssh_quoted(literal(identity.user_key())),
          "IdentitiesOnly yes",
          "UserKnownHostsFile " + ssh_quoted(literal(identity.known_hosts())),
          "StrictHostKeyChecking yes",
          "UpdateHostKeys no"};
}

std::string ssh_host_block(const SshIdentity& identity, const SiteAccount& account) {
  return formatted("Host {}\n  {}\n", ssh_alias(account.site),
                   join(ssh_settings(identity, account, {}), "\n  "));
}

}  // namespace gpurun
