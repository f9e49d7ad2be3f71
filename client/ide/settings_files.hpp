// Adds to settings files that are the user's. Every byte that they have stays as it is.
#pragma once

#include "schema/text.hpp"

namespace gpurun {

struct JsonEntry {
  /// An entry with this name is there already, perhaps edited.
  std::string name;
  std::string json;
};

/// `text` is JSON with comments, as VS Code keeps it, and `list` one of its top members. Throws if
/// it is something else.
std::string with_json_entries(std::string text, std::string_view list,
                              const std::vector<JsonEntry>& entries);

/// The keys in a section of an INI file, with their values.
std::map<std::string, std::string> ini_section(std::string_view text, std::string_view section);
std::string with_ini_lines(std::string text, std::string_view section, const std::string& lines);

/// Calls `change` with the file's text, which is empty for a new one, and says what became of it.
/// A link is followed, and the permissions are kept.
void change_settings(const Path& file, const std::function<std::string(std::string)>& change);
/// For a file that is all gpurun's, until the user edits it.
void write_unless_present(const Path& file, const std::string& text);

}  // namespace gpurun
