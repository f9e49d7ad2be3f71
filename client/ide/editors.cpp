#include "client/ide/editors.hpp"

#include <numeric>

#include "client/console.hpp"
#include "client/ide/settings_files.hpp"
#include "client/ide/ssh_identity.hpp"
#include "client/table.hpp"
#include "common/home.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_vscode_port = "2345";

constexpr std::string_view k_vscode_readiness = R"json("isBackground": true,
  "problemMatcher": {
    "pattern": {"regexp": "^(?!)"},
    "background": {
      "activeOnStart": true,
      "beginsPattern": "^gpurun: job .* queued",
      "endsPattern": "^gpurun: Listening on port"
    }
  })json";

JsonEntry vscode_task(const std::string& label, const Strings& command,
                      std::string_view more = R"("problemMatcher": [])") {
  return {label, formatted(R"({{
  "label": {},
  "type": "process",
  "command": {},
  "args": {},
  {}
}})",
                           to_json(label), to_json(command[0]),
                           to_json(Strings(command.begin() + 1, command.end())), more)};
}

void add_to_vscode(const char* name, std::string_view version, std::string_view list,
                   const std::vector<JsonEntry>& entries) {
  change_settings(Path(".vscode") / name, [&](std::string text) {
    if (trim(text).empty()) {
      text = formatted("{{\n  \"version\": \"{}\"\n}}\n", version);
    }
    return with_json_entries(std::move(text), list, entries);
  });
}

struct GeanyItem {
  std::string label;
  std::string command;
  /// The first that the user has not filled is taken.
  Strings places;
};

std::string with_geany_item(std::string text, const GeanyItem& item) {
  const auto menu = ini_section(text, "build-menu");
  if (std::ranges::any_of(menu, [&](const auto& entry) { return entry.second == item.label; })) {
    return text;
  }
  const auto place = std::ranges::find_if(item.places, [&](const std::string& name) {
    return std::ranges::none_of(menu,
                                [&](const auto& entry) { return entry.first.starts_with(name); });
  });
  if (place == item.places.end()) {
    console().complain(formatted("Geany's Build menu has no free place for '{}', which is: {}",
                                 item.label, item.command));
    return text;
  }
  return with_ini_lines(std::move(text), "build-menu",
                        formatted("{0}_LB={1}\n{0}_CM={2}\n{0}_WD=%d\n", *place, item.label,
                                  replace_all(item.command, "\\", "\\\\")));
}

/// wsl.exe splits its command line as Windows programs do.
std::string windows_line(const Strings& command) {
  Strings quoted;
  for (const auto& word : command) {
    quoted.push_back(is_word(word, "-_=./") ? word
                                            : formatted("\"{}\"", replace_all(word, "\"", "\\\"")));
  }
  return join(quoted, " ");
}

std::string cmake_list(const Strings& command) {
  std::string list = join(command, "\n");
  for (const char* special : {"\\", "\"", "$", ";"}) {
    list = replace_all(list, special, formatted("\\{}", special));
  }
  return formatted("\"{}\"", replace_all(list, "\n", ";"));
}

}  // namespace

Strings IdeProject::gpurun(const std::string& command, const Strings& more) const {
  Strings words = own_command();
  words.push_back(command);
  if (site) {
    append(words, {"--site", *site});
  }
  append(words, more);
  return words;
}

void set_up_vscode(const IdeProject& project) {
  const std::string program = (Path("${workspaceFolder}") / project.program).native();
  const std::string server = "gpurun: debug server";
  add_to_vscode(
      "tasks.json", "2.0.0", "tasks",
      {vscode_task("gpurun: run", project.gpurun("run", {program})),
       vscode_task("gpurun: profile", project.gpurun("run", {"--profile", program})),
       vscode_task(server, project.gpurun("debug", {"--port", std::string(k_vscode_port), program}),
                   k_vscode_readiness)});
  const std::string name = "gpurun: debug on the cluster";
  const std::string debugger =
      project.debugger && project.debugger->cuda ? project.debugger->path.native() : "cuda-gdb";
  add_to_vscode("launch.json", "0.2.0", "configurations",
                {{name, formatted(R"({{
  "name": {},
  "type": "cuda-gdbserver",
  "request": "launch",
  "program": {},
  "debuggerPath": {},
  "preLaunchTask": {},
  "target": {{"host": "127.0.0.1", "port": "{}"}}
}})",
                                  to_json(name), to_json(program), to_json(debugger),
                                  to_json(server), k_vscode_port)}});
  console().say(
      formatted("with Nsight Visual Studio Code Edition, start '{}' in Run and Debug", name));
}

void set_up_geany(const IdeProject& project) {
  const auto line = [&](const std::string& command, const Strings& more) {
    return shell_line(project.gpurun(command, more));
  };
  const std::array items = {
      GeanyItem{"_Compile for the cluster",
                formatted(R"(nvcc $({}) -o "%e" "%f")", line("flags", {})),
                {"FT_00", "FT_01", "FT_02"}},
      GeanyItem{"_Run on the cluster", line("run", {}) + R"( "./%e")", {"EX_00", "EX_01", "FT_02"}},
      GeanyItem{"_Profile on the cluster",
                line("run", {"--profile"}) + R"( "./%e")",
                {"EX_01", "FT_02", "FT_01"}}};
  const Path config =
      own_variable("XDG_CONFIG_HOME").value_or(own_variable("HOME").value_or("") + "/.config");
  change_settings(config / "geany/filedefs/filetypes.CUDA.conf", [&](std::string text) {
    return std::accumulate(items.begin(), items.end(), std::move(text), with_geany_item);
  });
  console().say("start Geany anew; the Build menu has them when a .cu file is open");
}

void set_up_visual_studio(const IdeProject& project) {
  std::string tools;
  int index = 0;
  for (const auto& [title, options] : {std::pair("Run on the cluster", Strings()),
                                       std::pair("Profile on the cluster", Strings{"--profile"})}) {
    // The dot keeps the folder's last backslash from escaping the quote.
    Strings arguments = {"--cd", "$(ItemDir).", "--exec"};
    if (const auto distribution = own_variable("WSL_DISTRO_NAME")) {
      arguments.insert(arguments.begin(), {"--distribution", *distribution});
    }
    append(arguments, project.gpurun("run", options));
    arguments.emplace_back("./$(ItemFileName)$(ItemExt)");
    console().print(format_facts({{"Title", title},
                                  {"Command", "wsl.exe"},
                                  {"Arguments", windows_line(arguments)},
                                  {"Use Output window", "yes"}}) +
                    "\n");
    tools += formatted(R"(        <UserCreatedTool>
          <Index>{}</Index>
          <Title>{}</Title>
          <Command>wsl.exe</Command>
          <Arguments>{}</Arguments>
          <InitialDirectory></InitialDirectory>
          <UseOutputWindow>true</UseOutputWindow>
          <SaveAllDocs>true</SaveAllDocs>
          <CloseOnExit>true</CloseOnExit>
          <IsGUIapp>false</IsGUIapp>
          <NameID>0</NameID>
          <Package>{{00000000-0000-0000-0000-000000000000}}</Package>
          <PromptForArguments>false</PromptForArguments>
          <Unicode>false</Unicode>
          <UseTaskList>false</UseTaskList>
        </UserCreatedTool>
)",
                       index++, title, xml_text(windows_line(arguments)));
  }
  write_unless_present("gpurun.vssettings", formatted(R"(<UserSettings>
  <ApplicationIdentity version="17.0"/>
  <ToolsOptions/>
  <Category name="Environment_Group" RegisteredName="Environment_Group">
    <Category name="Environment_ExternalTools" Category="{{E8FAE9E8-FBA2-4474-B134-AB0FFCFB291D}}" Package="{{DA9FB551-C724-11d0-AE1F-00A0C90FFFC3}}" RegisteredName="Environment_ExternalTools" PackageName="Visual Studio Environment Package">
      <ExternalTools>
{}      </ExternalTools>
    </Category>
  </Category>
</UserSettings>
)",
                                                      tools));
  console().say(
      "add these in Tools > External Tools; or, if you have none of your own there, import "
      "gpurun.vssettings in Tools > Import and Export Settings");
}

void set_up_cmake(const IdeProject& project) {
  write_unless_present(
      "gpurun.cmake",
      formatted(
          R"(# Makes ctest run its tests on the cluster, in one hold: cmake -C gpurun.cmake -B build
set(launcher {})
if(CMAKE_VERSION VERSION_LESS 3.29)
  set(CMAKE_CROSSCOMPILING_EMULATOR "${{launcher}}" CACHE STRING "Runs each test" FORCE)
else()
  set(CMAKE_TEST_LAUNCHER "${{launcher}}" CACHE STRING "Runs each test" FORCE)
endif()
)",
          cmake_list(project.gpurun("run", {"--quiet", "--hold", "2m"}))));
  console().say("configure with 'cmake -C gpurun.cmake -B build', and run ctest as usual");
}

std::string xml_text(std::string_view text) {
  std::string escaped = replace_all(printable(text), "&", "&amp;");
  return replace_all(replace_all(escaped, "<", "&lt;"), "\"", "&quot;");
}

}  // namespace gpurun
