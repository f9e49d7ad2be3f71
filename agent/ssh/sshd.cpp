#include "agent/ssh/sshd.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "common/files.hpp"
#include "common/system.hpp"
#include "schema/site.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_sshd_folders = "/usr/sbin:/usr/local/sbin:/sbin";
constexpr std::string_view k_sftp_folders =
    "/usr/lib/openssh:/usr/libexec/openssh:/usr/libexec/ssh:/usr/lib/ssh:/usr/libexec";

// StrictModes would judge the folders above gpurun's own, which is private whatever they are.
constexpr std::string_view k_sshd_settings = R"(HostKey {folder}/host_key
AuthorizedKeysFile {folder}/authorized_keys
AuthenticationMethods publickey
PermitUserEnvironment yes
StrictModes no
UsePAM no
UseDNS no
PrintMotd no
PrintLastLog no
LogLevel ERROR
MaxSessions 64
PermitTTY {terminals}
Subsystem sftp {sftp}
ForceCommand exec {agent} ssh-session {folder}
)";

/// sshd ends the whole connection if it cannot give a new terminal to the group `tty`.
bool terminals_suit_sshd() {
  const Fd master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  struct stat terminal{};
  if (!master || stat(ptsname(master.get()), &terminal) != 0) {
    return false;
  }
  // The static agent cannot look groups up.
  for (const auto& line : split(read_file("/etc/group").value_or(""), '\n')) {
    if (const Strings fields = split(line, ':'); fields.size() > 2 && fields[0] == "tty") {
      return geteuid() == 0 || parse_integer(fields[2]) == terminal.st_gid;
    }
  }
  return true;
}

Path find_sshd() {
  const auto sshd = find_program(
      "sshd", formatted("{}:{}", k_sshd_folders, own_variable("PATH").value_or("/usr/bin")));
  if (!sshd) {
    fail(Problem::refused,
         "{} has no sshd; 'gpurun debug' still works, and 'gpurun run --tty --remote bash' gives a "
         "shell there",
         host_name());
  }
  return *sshd;
}

}  // namespace

Task<Command> prepare_sshd(const TunnelRequest& request, Path folder, Strings& notes) {
  const Path sshd = find_sshd();
  const bool terminals = terminals_suit_sshd();
  if (!terminals) {
    notes.push_back(formatted(
        "sshd can give no terminal on {}, whose /dev/pts lacks gid=5; commands and SFTP work, and "
        "so does 'gpurun run --tty --remote bash'",
        host_name()));
  }
  // By this process's descriptors, the paths need no quoting for sshd or for the user's shell.
  const int handle = open_file(folder, O_PATH | O_DIRECTORY).release();
  const std::string plain_folder = formatted("/proc/{}/fd/{}", getpid(), handle);
  const Environment values = {{"folder", plain_folder},
                              {"agent", formatted("/proc/{}/exe", getpid())},
                              {"terminals", terminals ? "yes" : "no"},
                              {"sftp", std::string(k_sftp_command)}};
  const auto write = [&](const char* name, const std::string& text) {
    write_file(folder / name, text, k_private_file, Durability::cached);
  };
  write("host_key", request.host_key);
  // The shell that starts a session then finds no start-up files, whose output would break SFTP.
  write("authorized_keys",
        formatted("environment=\"HOME={}\" {}\n", plain_folder, request.user_key));
  write("sshd_config", fill_template(k_sshd_settings, values));

  Command command{.argv = {sshd, "-f", plain_folder + "/sshd_config", "-e", "-t"}};
  const CommandResult check = co_await capture(command, "", 30s);
  if (check.status != 0) {
    fail(Problem::refused, "sshd will not run on {} ({}); 'gpurun debug' still works", host_name(),
         last_lines(check.err, 2));
  }
  command.argv.back() = "-i";
  co_return command;
}

Path find_sftp_server() {
  const auto server = find_program("sftp-server", k_sftp_folders);
  if (!server) {
    fail(Problem::refused, "{} has no sftp-server; copy files with 'scp -O'", host_name());
  }
  return *server;
}

}  // namespace gpurun
