#include "client/folder/exclusions.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "common/files.hpp"
#include "schema/error.hpp"

namespace gpurun {
namespace {

template <class... Texts>
constexpr auto list_of(Texts... texts) {
  return std::array{std::string_view(texts)...};
}

constexpr auto k_key_names =
    list_of(".ssh", ".gnupg", ".aws", ".kube", ".docker", ".netrc", ".pgpass", ".pypirc", ".npmrc",
            ".git-credentials", ".env", "credentials", "credentials.json", "kaggle.json");
constexpr auto k_key_starts = list_of("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".env.");
constexpr auto k_key_ends =
    list_of(".pem", ".key", ".ppk", ".p12", ".pfx", ".jks", ".keystore", ".keytab", ".kdbx");

// Not .obj, which is also a mesh, nor .ptx, .cubin and .so, which programs load.
constexpr auto k_intermediate_names =
    list_of("CMakeFiles", "CMakeCache.txt", "build.ninja", "compile_commands.json", "__pycache__");
constexpr auto k_intermediate_ends =
    list_of(".o", ".o.d", ".a", ".lo", ".gch", ".pch", ".ii", ".pyc");

bool ends_with_any(std::string_view name, const auto& ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return name.ends_with(end); });
}

}  // namespace

bool is_key(std::string_view name) {
  const std::string lower = lowercase(name);
  return std::ranges::count(k_key_names, std::string_view(lower)) > 0 ||
         ends_with_any(lower, k_key_ends) ||
         std::ranges::any_of(k_key_starts, [&](auto start) { return lower.starts_with(start); });
}

bool is_build_intermediate(std::string_view name) {
  return std::ranges::count(k_intermediate_names, name) > 0 ||
         ends_with_any(name, k_intermediate_ends);
}

bool is_profiler_report(std::string_view name) {
  return ends_with_any(name, k_report_ends);
}

bool leads_to_key(std::string_view path) {
  return std::ranges::any_of(split(path, '/'), is_key);
}

IgnoreRules::IgnoreRules(const Path& folder) {
  const Path file = folder / k_ignore_file;
  const std::string text = file_exists(file) ? read_to_end(open_file(file, O_RDONLY).get()) : "";
  if (text.find('\0') != std::string::npos) {
    fail(Problem::invalid, "{} is saved as UTF-16, or is no text; save it as UTF-8", file);
  }
  for (std::string_view line : words(without_bom(text), "\r\n")) {
    while (line.ends_with(' ') && !line.ends_with("\\ ")) {
      line.remove_suffix(1);
    }
    if (!line.empty() && !line.starts_with('#')) {
      const bool is_exception = line.starts_with('!');
      m_rules.push_back({PathPattern(line.substr(is_exception ? 1 : 0)), is_exception});
    }
  }
}

bool IgnoreRules::ignores(const std::string& path, bool is_folder) const {
  const auto last = std::find_if(m_rules.rbegin(), m_rules.rend(), [&](const Rule& rule) {
    return rule.pattern.matches(path, is_folder);
  });
  return last != m_rules.rend() && !last->is_exception;
}

}  // namespace gpurun
