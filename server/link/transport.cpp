#include "server/link/transport.hpp"

namespace gpurun {

Error unanswered_error(const std::string& destination, std::string_view prompt) {
  return {Problem::login_needed, formatted("{} asks \"{}\"", destination, last_lines(prompt, 1))};
}

Error changed_host_key_error(const std::string& host, const Path& known_hosts) {
  return {Problem::unreachable,
          formatted("the host key of {} has changed, so someone may be listening in. If the site "
                    "confirms a new key, run: {}",
                    host, shell_line({"ssh-keygen", "-f", known_hosts, "-R", host}))};
}

Error unknown_host_key_error(const std::string& destination) {
  return {Problem::login_needed,
          formatted("the host key of {} is not in your known_hosts, and was not accepted",
                    destination)};
}

Error denied_error(const std::string& destination, std::string_view detail) {
  return {Problem::login_needed,
          formatted("{} refused the login ({}); check the user name and your key", destination,
                    detail)};
}

Error unreachable_error(const std::string& destination, std::string_view detail) {
  return {Problem::unreachable,
          formatted("cannot reach {} ({}); check the host name, your network and any VPN",
                    destination, detail)};
}

Error ended_error(const std::string& destination, std::string_view errors) {
  const std::string said = last_lines(errors, 2);
  return {Problem::unreachable, formatted("the connection to {} ended{}", destination,
                                          said.empty() ? "" : " (" + said + ")")};
}

}  // namespace gpurun
