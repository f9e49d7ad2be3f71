// The content that travels with a job, and where on this machine each piece is read from.
#pragma once

#include "client/gateway_client.hpp"

namespace gpurun {

/// One of an open file, a path, the members of a pack, or bytes.
struct BlobSource {
  struct Member {
    std::string path;
    uint64_t size = 0;
  };

  Blob blob;
  Fd file;
  uint64_t offset = 0;
  Path path;
  std::vector<Member> members;
  std::string bytes;

  /// Gives the next piece at each call, and nothing at the end.
  std::function<std::string()> reader() const;
};

using BlobSources = std::vector<const BlobSource*>;

/// Large ones alone, and small ones together, as many as fit in one request.
std::vector<BlobSources> in_batches(const BlobSources& sources);
Strings read_all(const BlobSources& batch);

class Package {
 public:
  explicit Package(const Home& home) : m_indexes(home.state / "indexes") {}

  /// The folder of the hash indexes.
  const Path& indexes() const { return m_indexes; }

  /// From `offset` on. The file stays open, so a rebuild meanwhile cannot mix two versions.
  Blob add_open_file(Fd file, uint64_t offset = 0);
  Blob add_hashed_file(const Path& path, Blob blob);
  /// For a file that is large and seldom changes: its hash is remembered between commands.
  Blob add_library(const Path& path);
  Blob add_bytes(std::string bytes);
  Blob add_pack(Blob pack, std::vector<BlobSource::Member> members);

  /// Throws if it lacks one.
  BlobSources sources_of(const Strings& hashes) const;

 private:
  Blob add(BlobSource source);

  Path m_indexes;
  std::map<std::string, BlobSource> m_sources;
};

}  // namespace gpurun
