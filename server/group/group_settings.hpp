// group.toml, which makes a gateway serve a group. docs/group.md describes each setting.
#pragma once

#include "common/home.hpp"
#include "schema/codec.hpp"

namespace gpurun {

struct GroupSettings {
  std::string listen;
  std::string url;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  ByteSize quota{20 * k_gib};
};
BOOST_DESCRIBE_STRUCT(GroupSettings, (), (listen, url, certificate, key, quota))

/// With absolute paths. Nothing if there is no such file.
std::optional<GroupSettings> load_group_settings(const Home& home);

}  // namespace gpurun
