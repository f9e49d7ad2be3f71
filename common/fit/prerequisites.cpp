#include <algorithm>
#include <array>
#include <cctype>

#include "common/fit/lists.hpp"
#include "common/fit/modules.hpp"

namespace gpurun {
namespace {

/// Each costs a module load to try.
constexpr size_t k_max_alternatives = 8;

/// The module names in a list of any syntax. They go on to a shell, so nothing else may pass.
Strings names_in(std::string_view text) {
  Strings names;
  bool in_range = false;
  for (const auto& word : words(text, " \t\r\n\"',(){}")) {
    // Lmod's atleast("gcc","12") gives a name and then versions; its default is the best guess.
    const bool is_range = lists({"atleast", "between", "latest"}, word);
    const bool is_bound = in_range && is_word(word, ".") && std::isdigit(word.front()) != 0;
    in_range |= is_range;
    if (!is_range && !is_bound && is_word(word, "/._+-@:") && !word.starts_with('-')) {
      names.push_back(word);
    }
  }
  return names;
}

enum class Meaning { all_of, one_of, unload };

struct Phrase {
  std::string_view before;
  std::string_view after;
  Meaning meaning;
};

constexpr auto k_phrases = std::to_array<Phrase>({
    // Environment Modules 3.2
    {"depends on one of the module(s) '", "'", Meaning::one_of},
    {"conflicts with the currently loaded module(s) '", "'", Meaning::unload},
    // Environment Modules 4 and 5
    {"must be loaded first:", "\n", Meaning::one_of},
    {"Load of requirement ", " failed", Meaning::one_of},
    {"Might try \"module unload ", "\"", Meaning::unload},
    // Lmod
    {"without these module(s) loaded:", "\n", Meaning::all_of},
    {"of these module(s) must be loaded:", "\n", Meaning::one_of},
    {"because these module(s) are loaded:", "\n", Meaning::unload},
});

/// Each line is one paragraph: messages are wrapped to the terminal, at any word.
std::string unwrapped(std::string_view output) {
  std::string text;
  for (const auto& line : split(output, '\n')) {
    const Strings parts = words(line);
    const bool new_message = parts.empty() || lists({"ERROR:", "WARNING:", "HINT:"}, parts.front());
    text.append(new_message ? "\n" : " ").append(join(parts, " "));
  }
  return text;
}

class Findings {
 public:
  void add(Meaning meaning, const Strings& names) {
    if (meaning == Meaning::unload) {
      add_new(m_result.unload, names);
    } else if (meaning == Meaning::all_of) {
      require({names});
    } else {
      std::vector<Strings> choices;
      for (const auto& name : names) {
        if (name != "or") {
          choices.push_back({name});
        }
      }
      require(choices);
    }
  }

  /// One of the choices is needed, on top of what was needed so far.
  void require(const std::vector<Strings>& choices) {
    if (choices.empty() || choices.front().empty()) {
      return;
    }
    std::vector<Strings> combined;
    for (const auto& earlier : m_result.load.empty() ? std::vector<Strings>(1) : m_result.load) {
      for (const auto& choice : choices) {
        Strings both = earlier;
        add_new(both, choice);
        if (combined.size() < k_max_alternatives && std::ranges::count(combined, both) == 0) {
          combined.push_back(std::move(both));
        }
      }
    }
    m_result.load = std::move(combined);
  }

  const Prerequisites& result() const { return m_result; }

 private:
  Prerequisites m_result;
};

void read_messages(std::string_view output, Findings& findings) {
  const std::string text = unwrapped(output);
  for (const auto& [before, after, meaning] : k_phrases) {
    for (size_t at = text.find(before); at != std::string::npos; at = text.find(before, at)) {
      const size_t start = at + before.size();
      at = text.find(after, start);
      findings.add(meaning, names_in(std::string_view(text).substr(start, at - start)));
    }
  }
}

/// `module spider NAME`: a heading, a blank line, and one line for each way to reach the module.
void read_hierarchy(std::string_view output, Findings& findings) {
  const size_t heading = output.find("You will need to load all module(s)");
  if (heading == std::string_view::npos) {
    return;
  }
  std::vector<Strings> choices;
  bool in_list = false;
  for (const auto& line : split(output.substr(heading), '\n')) {
    if (trim(line).empty()) {
      if (in_list) {
        break;
      }
      in_list = true;
    } else if (in_list) {
      choices.push_back(names_in(line));
    }
  }
  // Lmod lists the oldest software stack first.
  std::ranges::reverse(choices);
  findings.require(choices);
}

}  // namespace

Prerequisites read_prerequisites(std::string_view output) {
  Findings findings;
  read_hierarchy(output, findings);
  read_messages(output, findings);
  return findings.result();
}

}  // namespace gpurun
