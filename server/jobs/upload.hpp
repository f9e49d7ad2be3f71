// Sends a job's blobs to its site: none that is there, and a delta where an older version is.
#pragma once

#include "common/transfer/blob_encoder.hpp"
#include "server/sites/site.hpp"
#include "server/store/job_store.hpp"

namespace gpurun {

class Upload {
 public:
  /// `on_progress` hears what the relay has stored; it returns false to give up.
  Upload(const JobSpec& spec, const Strings& libraries, const Site& site, JobStore& store,
         const BlobStore& blobs, std::function<bool(Progress)> on_progress);

  enum class Route {
    relay,
    /// A small upload goes among the orders, so that it cannot come later than they do.
    orders_if_small,
  };

  /// Until the last piece is on its way, so that the next request can follow right behind it.
  /// `distrust`: ask the site about every blob. False if it was given up.
  Task<bool> send(Route route, bool distrust);
  /// Frames that have to go in front of the job's order.
  const std::string& orders() const { return m_orders; }
  /// Until the relay has stored its part. Throws if it could not.
  Task<> acknowledged();
  /// Notes what was sent as the base for the next delta.
  void remember();

  const std::vector<Blob>& blobs() const { return m_blobs; }

 private:
  struct Piece {
    std::shared_ptr<Link::Call> call;
    size_t size = 0;
    uint64_t progress = 0;
  };

  Task<std::vector<OutgoingBlob>> find_missing(bool distrust);
  std::optional<Blob> base_for(const Blob& blob) const;
  Task<> encode(BlobEncoder& encoder, Route route);
  void send_to_relay(const BlobMessage& message);
  Task<> await_oldest();

  std::string m_site;
  std::shared_ptr<Link> m_link;
  std::shared_ptr<SiteBlobs> m_known;
  JobStore& m_store;
  const BlobStore& m_local;
  std::function<bool(Progress)> m_on_progress;

  std::vector<Blob> m_blobs;
  /// Of the files that are worth a delta: what they are called, by hash.
  std::map<std::string, Strings> m_names;
  std::vector<Blob> m_sent;
  std::string m_orders;
  std::deque<Piece> m_under_way;
  size_t m_bytes_under_way = 0;
  Progress m_progress;
  bool m_wanted = true;
};

}  // namespace gpurun
