// Sends blobs to a site, several chunks ahead of their acknowledgements.
#pragma once

#include "server/link/link.hpp"
#include "server/store/blob_store.hpp"

namespace gpurun {

class Upload {
 public:
  /// `on_progress` hears what the relay has stored; it returns false to give up.
  Upload(Link& link, const BlobStore& store, std::function<bool(Progress)> on_progress)
      : m_link(link), m_store(store), m_on_progress(std::move(on_progress)) {}

  /// Until the last chunk is on its way, so that the next request can follow right behind it.
  /// False if it was given up.
  Task<bool> send(std::vector<Blob> blobs);
  /// Until all of it is stored. Throws if the relay could not store it.
  Task<> acknowledged();

 private:
  Task<> await_oldest();

  Link& m_link;
  const BlobStore& m_store;
  std::function<bool(Progress)> m_on_progress;
  std::deque<std::pair<std::shared_ptr<Link::Call>, size_t>> m_under_way;
  Progress m_progress;
  bool m_wanted = true;
};

}  // namespace gpurun
