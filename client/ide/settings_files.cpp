#include "client/ide/settings_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "client/console.hpp"
#include "common/files.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_blanks = " \t\r\n";

std::string with_line_ends_of(std::string_view text, const std::string& addition) {
  return contains(text, "\r\n") ? replace_all(addition, "\n", "\r\n") : addition;
}

[[noreturn]] void fail_as_bad_json() {
  fail(Problem::invalid, "it is not the JSON that VS Code writes");
}

size_t string_length(std::string_view text) {
  for (size_t place = 1; place < text.size(); place += text[place] == '\\' ? 2 : 1) {
    if (text[place] == '"') {
      return place + 1;
    }
  }
  fail_as_bad_json();
}

struct JsonToken {
  std::string_view text;
  /// A bracket counts as outside of what it opens or closes.
  size_t depth = 0;
};

/// Strings, and other characters one by one; no blanks and no comments.
std::vector<JsonToken> json_tokens(std::string_view text) {
  std::vector<JsonToken> tokens;
  std::string open;
  for (text = without_bom(text); !text.empty();) {
    size_t length = 1;
    if (text.starts_with("//")) {
      length = std::min(text.find('\n'), text.size());
    } else if (text.starts_with("/*")) {
      length = std::min(text.find("*/", 2), text.size() - 2) + 2;
    } else if (contains("]}", text.substr(0, 1))) {
      if (!open.ends_with(text[0] == ']' ? '[' : '{')) {
        fail_as_bad_json();
      }
      open.pop_back();
      tokens.push_back({text.substr(0, 1), open.size()});
    } else if (!contains(k_blanks, text.substr(0, 1))) {
      length = text[0] == '"' ? string_length(text) : 1;
      tokens.push_back({text.substr(0, length), open.size()});
      open += contains("[{", text.substr(0, 1)) ? text.substr(0, 1) : "";
    }
    text.remove_prefix(length);
  }
  if (!open.empty() || std::ranges::count(tokens, 0, &JsonToken::depth) != 2 ||
      tokens[0].text != "{") {
    fail_as_bad_json();
  }
  return tokens;
}

/// With `item` as the last in the list or object that `tokens[closing]` ends.
std::string with_last_item(const std::string& text, const std::vector<JsonToken>& tokens,
                           size_t closing, const std::string& item) {
  const std::string_view before = tokens[closing - 1].text;
  const size_t comma_at = before.data() + before.size() - text.data();
  const size_t bracket_at = tokens[closing].text.data() - text.data();
  const size_t item_at = text.find_last_not_of(k_blanks, bracket_at - 1) + 1;
  const std::string margin = "\n" + std::string(2 * tokens[closing].depth, ' ');
  const bool has_own_line = contains(text.substr(item_at, bracket_at - item_at), "\n");
  const std::string addition =
      replace_all("\n" + item, "\n", margin + "  ") + (has_own_line ? "" : margin);
  return text.substr(0, comma_at) + (before.size() == 1 && contains("[{,", before) ? "" : ",") +
         text.substr(comma_at, item_at - comma_at) + with_line_ends_of(text, addition) +
         text.substr(item_at);
}

std::string with_json_entry(const std::string& text, std::string_view list,
                            const JsonEntry& entry) {
  const std::vector<JsonToken> tokens = json_tokens(text);
  const std::string key = formatted("\"{}\"", list);
  const auto names_list = [&](size_t at) {
    return tokens[at].depth == 1 && tokens[at].text == key && tokens[at + 1].text == ":";
  };
  size_t place = 1;
  while (place + 2 < tokens.size() && !names_list(place)) {
    ++place;
  }
  if (place + 2 >= tokens.size()) {
    return with_json_entry(with_last_item(text, tokens, tokens.size() - 1, key + ": []"), list,
                           entry);
  }
  if (tokens[place + 2].text != "[") {
    fail_as_bad_json();
  }
  for (place += 3; tokens[place].depth > 1; ++place) {
    const std::string_view member = tokens[place - 2].text;
    if ((member == "\"label\"" || member == "\"name\"") &&
        tokens[place].text == to_json(entry.name)) {
      return text;
    }
  }
  return with_last_item(text, tokens, place, entry.json);
}

}  // namespace

std::string with_json_entries(std::string text, std::string_view list,
                              const std::vector<JsonEntry>& entries) {
  for (const JsonEntry& entry : entries) {
    text = with_json_entry(text, list, entry);
  }
  return text;
}

std::map<std::string, std::string> ini_section(std::string_view text, std::string_view section) {
  std::map<std::string, std::string> values;
  bool is_inside = false;
  for (const auto& whole_line : split(without_bom(text), '\n')) {
    const std::string_view line = trim(whole_line);
    if (line.starts_with('[')) {
      is_inside = line == formatted("[{}]", section);
    } else if (const size_t equals = line.find('='); is_inside && equals != std::string::npos) {
      values[std::string(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
    }
  }
  return values;
}

std::string with_ini_lines(std::string text, std::string_view section, const std::string& lines) {
  const std::string heading = formatted("[{}]", section);
  if (!without_bom(text).empty() && !text.ends_with('\n')) {
    text += with_line_ends_of(text, "\n");
  }
  size_t next = text.size() - without_bom(text).size();
  for (const auto& line : split(without_bom(text), '\n')) {
    next += line.size() + 1;
    if (trim(line) == heading) {
      return text.insert(next, with_line_ends_of(text, lines));
    }
  }
  return text + with_line_ends_of(text, heading + "\n" + lines);
}

void change_settings(const Path& file, const std::function<std::string(std::string)>& change) {
  const Path target =
      is_symlink(file) ? weakly_canonical(file.parent_path() / read_symlink(file)) : file;
  const bool exists = file_exists(target);
  // Opened for writing too: a file that the user has made read-only is not to be replaced.
  const std::string before = exists ? read_to_end(open_file(target, O_RDWR).get()) : "";
  std::string after;
  try {
    if (contains(before, {"\0", 1})) {
      fail(Problem::invalid, "it is not UTF-8 text");
    }
    after = change(before);
  } catch (const Error& error) {
    fail(Problem::invalid, "{} is left as it was, since {}; mend or move it, and try again", file,
         error.what());
  }
  if (after == before) {
    console().say(formatted("{} has the settings already", file));
    return;
  }
  make_folders(absolute(target).parent_path());
  write_file(absolute(target), after,
             exists ? static_cast<mode_t>(status(target).permissions()) : k_private_file);
  console().say(formatted("{} {}", exists ? "added to" : "wrote", file));
}

void write_unless_present(const Path& file, const std::string& text) {
  if (file_exists(file) && read_file(file) != text) {
    console().complain(formatted("{} is left as it is; remove it to get a new one", file));
  } else {
    change_settings(file, [&](const std::string& /*none or the same*/) { return text; });
  }
}

}  // namespace gpurun
