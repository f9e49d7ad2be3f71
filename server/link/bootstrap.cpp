#include "server/link/bootstrap.hpp"

#include <fcntl.h>

#include "common/files.hpp"
#include "common/home.hpp"
#include "common/sha256.hpp"
#include "common/system.hpp"
#include "schema/link.hpp"

namespace gpurun {
namespace {

// tcsh takes no `!` and no line break between single quotes, and fish no backslash. The script
// speaks before each read, so nothing is ever on its way that a start-up file or `head` could eat.
constexpr std::string_view k_script = R"sh(
say() { echo; echo "MARKER$*"; };
say hello;
read -r release names || exit;
d="$HOME/.gpurun/agents/$release";
own="PREFIX$(uname -m)";
case " $names " in *" $own "*) ;; *) say unsupported "$(uname -m)"; exit;; esac;
for name in $names; do
  [ -x "$d/$name" ] && continue;
  say send "$name";
  read -r size && (umask 077; mkdir -p "$d" && head -c "$size" >"$d/.$$" &&
    [ $(wc -c <"$d/.$$") -eq "$size" ] && chmod 700 "$d/.$$" && mv -f "$d/.$$" "$d/$name") ||
  { rm -f "$d/.$$"; echo "cannot install gpurun in $d" >&2; exit 1; };
done;
exec "$d/$own" relay
)sh";

constexpr size_t k_max_chatter = k_mib;

/// The words after the next marker; none if the stream ends first. `text` gets all that was read.
Task<Strings> next_message(Stream& stream, std::string& text) {
  std::array<char, 4096> buffer{};
  while (text.size() < k_max_chatter) {
    const size_t count = co_await stream.read_some(buffer);
    if (count == 0) {
      co_return Strings();
    }
    text.append(buffer.data(), count);
    const size_t marker = text.find(k_link_marker);
    if (const size_t end = text.find('\n', marker); end != std::string::npos) {
      const size_t start = marker + k_link_marker.size();
      co_return words(text.substr(start, end - start));
    }
  }
  fail(Problem::unreachable,
       "your start-up files on the login node print without end; quieten them");
}

Task<> send_file(Stream& stream, Path path) {
  const Fd file = open_file(path, O_RDONLY);
  std::string piece = formatted("{}\n", size_of(file.get()));
  for (uint64_t offset = 0; !piece.empty(); offset += k_chunk_size) {
    co_await stream.write(piece);
    piece = read_at(file.get(), offset, k_chunk_size);
  }
}

}  // namespace

AgentRelease AgentRelease::installed() {
  AgentRelease release{.folder = installation() / "libexec/gpurun"};
  Sha256 hash;
  for (const auto& name : list_folder(release.folder)) {
    if (name.starts_with(k_agent_prefix)) {
      release.names.push_back(name);
      hash.add(hash_file(open_file(release.folder / name, O_RDONLY).get()).sha256);
    }
  }
  if (release.names.empty()) {
    fail(Problem::system, "{} holds no agent; install gpurun again", release.folder);
  }
  release.id = hash.finish().substr(0, 16);
  return release;
}

Path AgentRelease::native() const {
  return folder / formatted("{}{}", k_agent_prefix, machine_architecture());
}

std::string bootstrap_command() {
  const std::string script = replace_all(
      replace_all(join(words(k_script), " "), "MARKER", k_link_marker), "PREFIX", k_agent_prefix);
  return formatted("exec /bin/sh -c '{}'", script);
}

Task<std::optional<std::string>> await_relay(Stream& stream, const AgentRelease& agents,
                                             std::function<void()> logged_in) {
  while (true) {
    std::string text;
    const Strings message = co_await next_message(stream, text);
    if (message.empty() || message[0] == "ready") {
      co_return message.empty() ? std::optional(last_lines(text, 2)) : std::nullopt;
    }
    if (message[0] == "hello") {
      logged_in();
      const std::string line = formatted("{} {}\n", agents.id, join(agents.names, " "));
      co_await stream.write(line);
    } else if (message[0] == "send" && std::ranges::count(agents.names, message.back()) > 0) {
      const Path agent = agents.folder / message.back();
      co_await send_file(stream, agent);
    } else {
      fail(Problem::refused, "the login node's processor is {}, and this gpurun has only {}; {}",
           message.back(), join(agents.names, " and "),
           message.back() == "aarch64" ? "build the Arm agent with 'deploy/setup.sh --arm'"
                                       : "only x86_64 and aarch64 are supported");
    }
  }
}

}  // namespace gpurun
