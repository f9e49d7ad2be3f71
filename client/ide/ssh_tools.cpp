#include "client/ide/ssh_tools.hpp"

#include "client/console.hpp"
#include "client/ide/settings_files.hpp"
#include "client/table.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_eclipse_port = "2222";

void add_ssh_host(const IdeLogin& login) {
  const Path block = login.identity.folder / (login.account.site + ".conf");
  write_file(block, ssh_host_block(login.identity, login.account));
  // At the top, since ssh takes the first value that it finds, and below a Host line an Include
  // counts only for that host.
  const std::string include = formatted("Include {}", ssh_quoted(block));
  const Path home = own_variable("HOME").value_or("");
  change_settings(home / ".ssh/config", [&](const std::string& text) {
    const Strings lines = split(text, '\n');
    const bool has_it =
        std::ranges::any_of(lines, [&](const std::string& line) { return trim(line) == include; });
    return has_it ? text : include + (contains(text, "\r\n") ? "\r\n" : "\n") + text;
  });
}

/// The name in the folder's `.project`, which is the first one there; or else the folder's.
std::string eclipse_project() {
  const std::string description = read_file(".project").value_or("");
  const size_t start = description.find("<name>");
  const size_t end = description.find("</name>", start);
  return end == std::string::npos ? xml_text(current_folder().filename().native())
                                  : description.substr(start + 6, end - start - 6);
}

}  // namespace

void set_up_ssh(const IdeProject& /*project*/, const IdeLogin& login) {
  add_ssh_host(login);
  console().say(formatted("after 'gpurun hold', the SSH host {} is a login inside that hold",
                          ssh_alias(login.account.site)));
}

void set_up_nsight_compute(const IdeProject& project, const IdeLogin& login) {
  add_ssh_host(login);
  const std::string alias = ssh_alias(login.account.site);
  const std::string name = project.program.filename();
  console().print(
      format_facts({{"IP/Host Name", alias},
                    {"User Name", login.account.user},
                    {"Authentication Mode", "Private Key"},
                    {"SSH Private Key", login.identity.user_key()},
                    {"Deployment Directory", login.account.folder + "/ncu"},
                    {"Application Executable", login.account.folder + "/ide-" + name}}));
  const Strings copy = {"scp", "." / project.program,
                        formatted("{}:{}/ide-{}", alias, login.account.folder, name)};
  console().say(formatted("add these as a remote connection; then run 'gpurun hold', and: {}",
                          shell_line(copy)));
}

void set_up_nsight_eclipse(const IdeProject& project, const IdeLogin& login) {
  const std::string connection = ssh_alias(login.account.site);
  const std::string name = project.program.filename();
  std::string launch = R"(<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<launchConfiguration type="org.eclipse.cdt.launch.remoteApplicationLaunchType">
)";
  const auto add = [&](std::string_view key, const std::string& xml) {
    launch += formatted("  <stringAttribute key=\"org.eclipse.{}\" value=\"{}\"/>\n", key, xml);
  };
  add("cdt.launch.PROJECT_ATTR", eclipse_project());
  add("cdt.launch.PROGRAM_NAME", xml_text(project.program.native()));
  add("cdt.dsf.gdb.DEBUG_NAME",
      xml_text(project.debugger ? project.debugger->path.native() : "cuda-gdb"));
  add("debug.core.REMOTE_TCP", xml_text(connection));
  // Eclipse makes no folders, and this one is there.
  add("debug.core.ATTR_TARGET_PATH", xml_text(login.account.folder + "/ide-" + name));
  add("debug.core.ATTR_GDBSERVER_COMMAND", "gdbserver");
  add("debug.core.ATTR_GDBSERVER_PORT", "2345");
  write_unless_present(formatted("{} on {}.launch", name, login.account.site),
                       launch + "</launchConfiguration>\n");
  console().print(format_facts({{"Connection name", connection},
                                {"Host", "127.0.0.1"},
                                {"Port", std::string(k_eclipse_port)},
                                {"User", login.account.user},
                                {"Private key", login.identity.user_key()}}));
  console().say(
      formatted("add these as an SSH connection in Eclipse, and leave 'gpurun ssh --site {} --port "
                "{}' running",
                login.account.site, k_eclipse_port));
}

}  // namespace gpurun
