#include "schema/site.hpp"

namespace gpurun {

std::string fill_template(std::string_view pattern, const Environment& values) {
  const Strings parts = split(pattern, '{');
  std::string text = parts[0];
  for (const auto& part : std::span(parts).subspan(1)) {
    const size_t end = part.find('}');
    const std::string name = part.substr(0, end);
    if (end == std::string::npos || !is_word(name, "_") || text.ends_with('$')) {
      text += "{" + part;
    } else if (const auto value = values.find(name); value != values.end()) {
      text += value->second + part.substr(end + 1);
    } else {
      Strings names;
      std::ranges::transform(values, std::back_inserter(names), &Environment::value_type::first);
      fail(Problem::invalid, "'{}' in the site's file has an unknown placeholder; use one of: {}",
           pattern, join(names, ", "));
    }
  }
  return text;
}

void validate(const SiteSettings& settings) {
  validate(static_cast<const Resources&>(settings));
  validate({.cpus = settings.cpus_per_gpu, .mem = settings.mem_per_gpu});
  for (const DescribedNode& node : settings.nodes) {
    validate({.gpu_type = node.gpu_type, .partition = node.partition});
  }
  validate_modules(settings.modules);
  validate_environment(settings.env);
  if (settings.ssh && (!is_word(*settings.ssh, "_-.@:/[]%\\") || settings.ssh->starts_with('-'))) {
    fail(Problem::invalid,
         "'{}' is not an SSH destination; give user@host, ssh://user@host:port or a Host of "
         "your ssh config",
         *settings.ssh);
  }
  if (!settings.ssh && (settings.ssh_config || settings.transport)) {
    fail(Problem::invalid, "an SSH config or transport needs a destination; add --ssh USER@HOST");
  }
  for (const auto& interval : {settings.query_interval, settings.file_delay}) {
    if (interval && (*interval < 1s || *interval > 24h)) {
      fail(Problem::invalid, "query_interval and file_delay must be from 1s to 24h");
    }
  }
}

void validate_site_name(std::string_view name) {
  constexpr size_t k_max_length = 64;
  if (!is_word(name, "_-.") || !is_word(name.substr(0, 1), "") || name.size() > k_max_length) {
    fail(Problem::invalid,
         "'{}' is not a valid site name; use up to {} letters, digits and _-. and start with a "
         "letter or digit",
         name, k_max_length);
  }
}

}  // namespace gpurun
