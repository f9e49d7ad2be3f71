// Opens an address that holds a secret in the user's browser.
//
// Every user of the machine can read a browser's command line. So the browser is sent to a port of
// this process, which passes the address on to the first caller that is this user.
#pragma once

#include "common/async.hpp"

namespace gpurun {

/// Returns once the browser has the address, or else with what stood in the way.
Task<std::optional<std::string>> open_in_browser(std::string url);

}  // namespace gpurun
