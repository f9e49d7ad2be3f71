#include "agent/ssh/user_shell.hpp"

#include "agent/debug/gdbserver.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {

void write_start_up_files(const Path& folder, const Path& stand_ins) {
  std::string functions;
  std::string aliases;
  for (const char* name : k_gdbserver_names) {
    const std::string program = shell_quote((stand_ins / name).native());
    functions += formatted("function {} {{ {} \"$@\"; }}\n", name, program);
    aliases += formatted("alias {} {}\n", name, shell_quote(program));
  }
  const auto write = [&](const char* name, const std::string& text) {
    make_folders((folder / name).parent_path());
    write_file(folder / name, text, k_private_file, Durability::cached);
  };
  write("bashrc", functions + "[ ! -r ~/.bashrc ] || . ~/.bashrc\n");
  write("zsh/.zshenv", functions + R"(ZDOTDIR=$GPURUN_OWN_FOLDER; unset GPURUN_OWN_FOLDER
[ ! -r "$ZDOTDIR/.zshenv" ] || . "$ZDOTDIR/.zshenv"
)");
  write("csh/.cshrc", aliases + R"(setenv HOME "$GPURUN_OWN_FOLDER"; unsetenv GPURUN_OWN_FOLDER
if (-r ~/.tcshrc) then
  source ~/.tcshrc
else if (-r ~/.cshrc) then
  source ~/.cshrc
endif
)");
}

Command user_shell(const Path& folder, Environment environment,
                   const std::optional<std::string>& line) {
  Strings argv = {variable(environment, "SHELL").value_or("/bin/sh")};
  const std::string name = Path(argv[0]).filename();
  const std::string home = variable(environment, "HOME").value_or("/");
  if (name == "bash") {
    append(argv, {"--rcfile", folder / "bashrc"});
  } else if (name == "zsh") {
    environment["GPURUN_OWN_FOLDER"] = variable(environment, "ZDOTDIR").value_or(home);
    environment["ZDOTDIR"] = folder / "zsh";
  } else if (name.ends_with("csh")) {
    environment["GPURUN_OWN_FOLDER"] = home;
    environment["HOME"] = folder / "csh";
  }
  if (line) {
    append(argv, {"-c", *line});
  }
  return {.argv = argv, .environment = environment};
}

}  // namespace gpurun
