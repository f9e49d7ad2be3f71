// Settings for the tools that simply call gpurun.
#pragma once

#include "client/ide/debugger.hpp"

namespace gpurun {

struct IdeProject {
  /// Relative to the current folder.
  Path program;
  /// Only if the user has named one.
  std::optional<std::string> site;
  std::optional<Debugger> debugger;

  /// The words that start `gpurun COMMAND` for this project.
  Strings gpurun(const std::string& command, const Strings& more) const;
};

void set_up_vscode(const IdeProject& project);
void set_up_geany(const IdeProject& project);
void set_up_visual_studio(const IdeProject& project);
void set_up_cmake(const IdeProject& project);

std::string xml_text(std::string_view text);

}  // namespace gpurun
