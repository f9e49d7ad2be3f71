// The options of login, and of the administrator's commands.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

struct GroupOptions {
  std::optional<std::string> url;
  std::optional<std::string> ca_file;
  /// Each `ACCOUNT` or `SITE=ACCOUNT`.
  Strings accounts;
  std::optional<ByteSize> quota;
  std::optional<std::string> label;
};

}  // namespace gpurun
