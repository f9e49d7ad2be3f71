// Ready settings for known clusters, as data in share/gpurun/presets.
#pragma once

#include "schema/site.hpp"

namespace gpurun {

struct Preset : SiteSettings {
  /// "Stanage, University of Sheffield"
  std::string title;
  /// The month of the documentation that it was written from.
  std::string documented;
  /// The login nodes' names; one that starts with a dot stands for all in that domain.
  Strings hosts;
  /// What its user has to know or add.
  Strings advice;
};
BOOST_DESCRIBE_STRUCT(Preset, (SiteSettings), (title, documented, hosts, advice))

/// Stands for a refusal of the offer.
constexpr std::string_view k_no_preset = "none";

/// Throws, naming those that there are, if there is none of that name.
Preset load_preset(const std::string& name);

/// The name of the preset for this SSH destination or host, if there is one.
std::optional<std::string> preset_for_host(const std::string& destination);

/// What to tell a user who has just taken it up.
Strings preset_notes(const std::string& name, const Preset& preset);

/// `own`, with what it leaves open taken from its preset.
SiteSettings with_preset(const SiteSettings& own);

}  // namespace gpurun
