#include "server/link/known_hosts.hpp"

#include <fcntl.h>

#include "common/files.hpp"
#include "common/process.hpp"

namespace gpurun {

HostKey HostKey::from_wire(std::string_view blob) {
  // It starts with its type, as a string with a 32-bit big-endian length.
  return {.type = std::string(blob.substr(4, static_cast<unsigned char>(blob.at(3)))),
          .base64 = to_base64(blob)};
}

Task<std::vector<HostKey>> find_known_keys(const SshConfig& config) {
  std::vector<HostKey> keys;
  for (const auto& file : config.known_hosts_files) {
    if (!file_exists(file)) {
      continue;
    }
    const Command search{.argv = {"ssh-keygen", "-F", config.known_name, "-f", file}};
    const CommandResult result = co_await capture(search, "", 30s);
    for (const auto& line : words(result.out, "\n")) {
      // "[@MARKER] HOSTS TYPE KEY [COMMENT]"
      const Strings fields = words(line);
      const bool revoked = line.starts_with("@revoked");
      const size_t type = revoked ? 2 : 1;
      if (fields.size() > type + 1 && !line.starts_with('#') && !line.starts_with("@cert")) {
        keys.push_back({fields[type], fields[type + 1], revoked});
      }
    }
  }
  co_return keys;
}

void remember_key(const SshConfig& config, const HostKey& key) {
  const Path file = config.known_hosts_files.at(0);
  make_folders(file.parent_path());
  const std::string old = read_file(file).value_or("");
  Fd end = open_file(file, O_WRONLY | O_CREAT | O_APPEND);
  write_all(end.get(),
            formatted("{}{} {} {}\n", old.empty() || old.ends_with('\n') ? "" : "\n",
                      config.known_name, key.type, key.base64),
            file);
  close_written(std::move(end), file);
}

Strings preferred_algorithms(const std::vector<HostKey>& known) {
  Strings algorithms = {"ssh-ed25519",
                        "ecdsa-sha2-nistp256",
                        "ecdsa-sha2-nistp384",
                        "ecdsa-sha2-nistp521",
                        "rsa-sha2-512",
                        "rsa-sha2-256",
                        "ssh-rsa"};
  std::ranges::stable_partition(algorithms, [&](const std::string& algorithm) {
    const std::string type = algorithm.starts_with("rsa-") ? "ssh-rsa" : algorithm;
    return std::ranges::count(known, type, &HostKey::type) > 0;
  });
  return algorithms;
}

}  // namespace gpurun
