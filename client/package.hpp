// The content that travels with a job, and where on this machine each piece is read from.
#pragma once

#include "client/gateway_client.hpp"

namespace gpurun {

class Package {
 public:
  explicit Package(const Home& home) : m_hashes(home.state / "hashes") {}

  /// From `offset` on. The file stays open, so a rebuild meanwhile cannot mix two versions.
  Blob add_open_file(Fd file, uint64_t offset = 0);
  Blob add_hashed_file(const Path& path, Blob blob);
  /// For a file that is large and seldom changes: its hash is remembered between commands.
  Blob add_library(const Path& path);
  Blob add_bytes(std::string bytes);

  /// Sends those that the gateway has asked for.
  Task<> upload(GatewayClient& gateway, Strings hashes) const;

 private:
  /// One of an open file, a path, or bytes.
  struct Source {
    Blob blob;
    Fd file;
    uint64_t offset = 0;
    Path path;
    std::string bytes;

    /// `opened` keeps a path's file open between calls.
    std::string read(uint64_t from, Fd& opened) const;
  };

  Blob add(Source source);
  Blob add_file(const Path& path);

  Path m_hashes;
  std::map<std::string, Source> m_sources;
};

}  // namespace gpurun
