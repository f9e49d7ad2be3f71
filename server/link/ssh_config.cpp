#include "server/link/ssh_config.hpp"

#include <pwd.h>
#include <unistd.h>

#include "common/process.hpp"

namespace gpurun {
namespace {

/// OpenSSH takes the home folder from the account, not from HOME.
std::string with_home(const std::string& path) {
  const passwd* account = getpwuid(getuid());
  return path.starts_with("~/") && account != nullptr ? account->pw_dir + path.substr(1) : path;
}

/// `ssh -G` leaves those of an IdentityFile as they are.
std::string with_tokens_filled(const std::string& path, const SshConfig& config) {
  const passwd* account = getpwuid(getuid());
  const Environment tokens = {{"%%", "%"},
                              {"%h", config.host},
                              {"%p", config.port},
                              {"%r", config.user},
                              {"%d", account != nullptr ? account->pw_dir : ""},
                              {"%u", account != nullptr ? account->pw_name : ""}};
  std::string filled;
  for (size_t place = 0; place < path.size(); ++place) {
    const auto token = tokens.find(path.substr(place, 2));
    filled += token == tokens.end() ? path.substr(place, 1) : token->second;
    place += token == tokens.end() ? 0 : 1;
  }
  return filled;
}

/// ssh prints them unquoted, so a space parts two paths only where a new one begins.
Strings paths_in(const std::string& list) {
  Strings paths;
  for (const auto& word : words(list)) {
    if (paths.empty() || word.starts_with('/') || word.starts_with('~')) {
      paths.push_back(with_home(word));
    } else {
      paths.back() += " " + word;
    }
  }
  return paths;
}

}  // namespace

Strings ssh_command(const SshLogin& login) {
  return login.config_file ? Strings{"ssh", "-F", *login.config_file} : Strings{"ssh"};
}

Task<SshConfig> resolve_ssh_config(const SshLogin& login) {
  Command query{.argv = ssh_command(login)};
  query.argv.insert(query.argv.end(), {"-G", "-T", "--", login.destination});
  const CommandResult result = co_await capture(query, "", 30s);
  if (result.status != 0) {
    fail(Problem::invalid, "cannot read your SSH configuration: {}", last_lines(result.err, 2));
  }
  SshConfig config;
  Environment values;
  for (const auto& line : words(result.out, "\n")) {
    const std::string key = split(line, ' ').front();
    values[key] = trim(std::string_view(line).substr(key.size()));
    if (key == "identityfile") {
      config.identity_files.push_back(values[key]);
    }
  }
  config.host = values["hostname"];
  config.port = values["port"];
  config.user = values["user"];
  for (std::string& file : config.identity_files) {
    file = with_tokens_filled(with_home(file), config);
  }
  config.known_name =
      config.port == "22" ? config.host : formatted("[{}]:{}", config.host, config.port);
  if (values.contains("hostkeyalias")) {
    config.known_name = values["hostkeyalias"];
  }
  config.known_hosts_files =
      paths_in(values["userknownhostsfile"] + " " + values["globalknownhostsfile"]);
  const std::string& checking = values["stricthostkeychecking"];
  config.host_key_checking = checking == "false" ? "accept-new" : checking;
  config.identities_only = values["identitiesonly"] == "yes";
  config.identity_agent = login.agent_socket;
  if (values["identityagent"].starts_with('/') || values["identityagent"] == "none") {
    config.identity_agent = values["identityagent"];
  }
  config.has_proxy = values.contains("proxyjump") || values.contains("proxycommand");
  config.master_persists = values["controlpersist"] != "no";
  config.ciphers = values["ciphers"];
  config.for_member = login.for_member;
  co_return config;
}

}  // namespace gpurun
