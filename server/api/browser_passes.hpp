// How a browser shows who it is without ever holding a token.
//
// A ticket is good once, at one path, for a few minutes, so it may stand in an address: that is how
// a page logs in, opens a WebSocket and starts a download. A session is what logging in gives; the
// page sends it as a bearer token. Cookies would not do, since all ports of a host share them.
//
// Neither is stored: once the gateway has gone, its port may be another user's, who then gets to
// see what an open page sends.
#pragma once

#include "common/http.hpp"

namespace gpurun {

class Call;

class BrowserPasses {
 public:
  /// The identity that the request's session or ticket was given to. Uses the ticket up.
  std::optional<std::string> identify(const HttpHead& request);

  /// Answers a request for a ticket or a session; false if it is for something else.
  Task<bool> serve(Call& call, std::string identity);

 private:
  struct Pass {
    std::string identity;
    /// Empty for a session, which is good everywhere.
    std::string path;
    Deadline expiry;
  };

  std::string issue(Pass pass);

  /// By the secret's hash, so that the time of a look-up gives nothing away.
  std::map<std::string, Pass> m_passes;
};

}  // namespace gpurun
