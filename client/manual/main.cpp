// write-manual FOLDER: fills FOLDER as share/ of an installed tree.
#include <unistd.h>

#include "client/manual/manual.hpp"
#include "common/files.hpp"

namespace gpurun {
namespace {

void gather(const CommandEntry& entry, Strings words, std::vector<NamedCommand>& all) {
  words.emplace_back(entry.name);
  all.push_back({words, &entry});
  for (const CommandEntry& subcommand : entry.subcommands) {
    gather(subcommand, words, all);
  }
}

void write_manual(const Path& share) {
  const auto put = [&](const Path& name, const std::string& text) {
    make_folders((share / name).parent_path());
    write_file(share / name, text, k_private_file, Durability::cached);
  };
  Invocation unused;
  const CommandEntry table = command_table(unused);
  std::vector<NamedCommand> commands;
  gather(table, {}, commands);
  for (const NamedCommand& command : commands) {
    put(formatted("man/man1/{}.1", join(command.words, "-")), man_page(command));
  }
  put("bash-completion/completions/gpurun", bash_completion(commands));
  put("zsh/site-functions/_gpurun", zsh_completion(commands));
}

}  // namespace

Candidates candidates_for(const NamedCommand& command, const OptionEntry& option) {
  const std::string_view what = is_operand(option) ? option.names : option.placeholder;
  const bool is_known_site =
      is_operand(option) && command.words.at(1) == "site" && command.words.back() != "add";
  if (option.names == "--site" || is_known_site) {
    return {R"($(gpurun site ls 2>/dev/null | sed "1d; s/ .*//"))"};
  }
  if (what == "ID") {
    return {R"(last $(gpurun ls 2>/dev/null | grep -o "^[0-9][0-9]*"))"};
  }
  if (contains(what, "|")) {
    return {replace_all(std::string(what), "|", " ")};
  }
  return {.files = what == "FILE" || what == "DIR" || what == "PATH" || what == "PROGRAM"};
}

}  // namespace gpurun

int main(int argc, char** argv) {
  try {
    gpurun::write_manual(argc == 2 ? argv[1] : "share");
    return 0;
  } catch (const std::exception& error) {
    std::ignore = gpurun::try_write_all(STDERR_FILENO, gpurun::formatted("{}\n", error.what()));
    return 1;
  }
}
