#include "server/sites/presets.hpp"

#include "common/files.hpp"
#include "common/fit/lists.hpp"
#include "common/fit/nvidia.hpp"
#include "common/home.hpp"
#include "common/toml.hpp"

namespace gpurun {
namespace {

Path preset_folder() {
  return installation() / "share/gpurun/presets";
}

Strings preset_names() {
  Strings names;
  for (const Path file : list_folder(preset_folder())) {
    if (file.extension() == ".toml") {
      names.push_back(file.stem());
    }
  }
  return names;
}

template <class T>
void fill_in(std::optional<T>& own, const std::optional<T>& preset) {
  own = own ? own : preset;
}

template <class T>
void fill_in(std::vector<T>& own, const std::vector<T>& preset) {
  own = own.empty() ? preset : own;
}

void fill_in(Environment& own, const Environment& preset) {
  own.insert(preset.begin(), preset.end());
}

}  // namespace

Preset load_preset(const std::string& name) {
  const Strings names = preset_names();
  if (!lists(names, name)) {
    fail(Problem::invalid, "there is no preset {}; use one of: {}", name, join(names, ", "));
  }
  Preset preset;
  load_toml(preset_folder() / (name + ".toml"), preset);
  return preset;
}

std::optional<std::string> preset_for_host(const std::string& destination) {
  const std::string bare = replace_all(lowercase(destination), "ssh://", "");
  const std::string host = split(split(bare, '@').back(), ':').front();
  for (const auto& name : preset_names()) {
    for (const auto& known : load_preset(name).hosts) {
      if (host == known || host.ends_with(known.starts_with('.') ? known : "." + known)) {
        return name;
      }
    }
  }
  return std::nullopt;
}

Strings preset_notes(const std::string& name, const Preset& preset) {
  Strings notes = {formatted(
      "preset {} ({}) was written from documentation of {}, and is untried on the live site", name,
      preset.title, preset.documented)};
  for (const DescribedNode& node : preset.nodes) {
    if (const auto cuda = driver_cuda({.driver = node.driver})) {
      add_new(notes, {formatted("its driver was then {}, for CUDA up to {}: a program from a newer "
                                "toolkit may not run "
                                "there; 'gpurun site probe' finds out what it is now",
                                *node.driver, format_version(*cuda))});
    }
  }
  append(notes, preset.advice);
  return notes;
}

SiteSettings with_preset(const SiteSettings& own) {
  SiteSettings settings = own;
  if (own.preset && own.preset != k_no_preset) {
    const Preset preset = load_preset(*own.preset);
    boost::mp11::mp_for_each<detail::Members<SiteSettings>>(
        [&](auto member) { fill_in(settings.*member.pointer, preset.*member.pointer); });
  }
  return settings;
}

}  // namespace gpurun
