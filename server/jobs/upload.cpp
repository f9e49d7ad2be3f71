#include "server/jobs/upload.hpp"

#include "common/transfer/delta_names.hpp"

namespace gpurun {
namespace {

/// SSH's own window; more would only queue in front of other jobs' frames.
constexpr size_t k_window = 2 * k_mib;
constexpr size_t k_most_pieces_under_way = 16;
constexpr size_t k_most_among_orders = 1536 * k_kib;

uint64_t total_size(const std::vector<Blob>& blobs) {
  uint64_t total = 0;
  for (const Blob& blob : blobs) {
    total += blob.size;
  }
  return total;
}

}  // namespace

Upload::Upload(const JobSpec& spec, const Strings& libraries, const Site& site, JobStore& store,
               const BlobStore& blobs, std::function<bool(Progress)> on_progress)
    : m_site(site.name()),
      m_link(site.link()),
      m_known(site.blobs()),
      m_store(store),
      m_local(blobs),
      m_on_progress(std::move(on_progress)),
      m_blobs(blobs_of(spec, libraries)),
      m_names(delta_names(spec)) {
  if (!m_link) {
    fail(Problem::disconnected, "the link to {} broke", m_site);
  }
}

std::optional<Blob> Upload::base_for(const Blob& blob) const {
  if (const auto names = m_names.find(blob.sha256); names != m_names.end()) {
    for (const auto& name : names->second) {
      if (auto base = m_store.last_version(m_site, name);
          base && base->sha256 != blob.sha256 && m_local.has(*base)) {
        return base;
      }
    }
  }
  return std::nullopt;
}

Task<std::vector<OutgoingBlob>> Upload::find_missing(bool distrust) {
  std::set<std::string>& present = m_known->present;
  const auto is_present = [&](const Blob& blob) { return present.contains(blob.sha256); };
  if (distrust) {
    present.clear();
  }
  FindBlobs question;
  std::ranges::remove_copy_if(m_blobs, std::back_inserter(question.blobs), is_present);
  const std::vector<Blob> unknown = question.blobs;
  std::map<std::string, Blob> bases;
  for (const Blob& blob : unknown) {
    // After a failure, the base may be what was wrong.
    if (const auto base = distrust ? std::nullopt : base_for(blob)) {
      bases[blob.sha256] = *base;
      if (!is_present(*base)) {
        question.blobs.push_back(*base);
      }
    }
  }

  // What this link has not seen at the site is taken for new, once it has seen anything.
  std::map<std::string, uint64_t> received;
  const bool asks = present.empty() || question.blobs.size() > unknown.size() ||
                    total_size(unknown) > k_ask_above;
  if (asks && !unknown.empty()) {
    const MissingBlobs answer = co_await m_link->call(question);
    for (const MissingBlob& missing : answer.blobs) {
      received[missing.blob.sha256] = missing.received;
    }
    for (const Blob& blob : question.blobs) {
      if (!received.contains(blob.sha256)) {
        present.insert(blob.sha256);
      }
    }
  }

  std::vector<OutgoingBlob> outgoing;
  for (const Blob& blob : unknown) {
    if (!is_present(blob)) {
      OutgoingBlob& next = outgoing.emplace_back(OutgoingBlob{
          .target = {blob, m_local.path_of(blob.sha256)}, .offset = received[blob.sha256]});
      if (const auto base = bases.find(blob.sha256);
          base != bases.end() && is_present(base->second)) {
        next.base = {base->second, m_local.path_of(base->second.sha256)};
      }
    }
  }
  co_return outgoing;
}

Task<bool> Upload::send(Route route, bool distrust) {
  // Jobs that share a blob take turns, and all but the first then find it sent.
  const auto is_taken = [this](const Blob& blob) { return m_known->sending.contains(blob.sha256); };
  while (std::ranges::any_of(m_blobs, is_taken)) {
    co_await m_known->sent.wait();
  }
  Strings mine;
  for (const Blob& blob : m_blobs) {
    if (!m_known->present.contains(blob.sha256)) {
      mine.push_back(blob.sha256);
    }
  }
  m_known->sending.insert(mine.begin(), mine.end());
  const Finally next_turn([&] {
    std::ranges::for_each(mine, [this](const std::string& hash) { m_known->sending.erase(hash); });
    m_known->sent.notify();
  });

  const std::vector<OutgoingBlob> outgoing = co_await find_missing(distrust);
  if (!outgoing.empty()) {
    BlobEncoder encoder(outgoing);
    m_progress.total = encoder.total();
    m_wanted = m_on_progress(m_progress);
    co_await encode(encoder, distrust ? Route::relay : route);
  }
  for (const OutgoingBlob& blob : m_wanted ? outgoing : std::vector<OutgoingBlob>()) {
    m_known->present.insert(blob.target.blob.sha256);
    m_known->trim_schedule.add(blob.target.blob.size);
    m_sent.push_back(blob.target.blob);
  }
  co_return m_wanted;
}

Task<> Upload::encode(BlobEncoder& encoder, Route route) {
  // The runner unpacks on its only thread, so only a small upload may go to it.
  bool among_orders = route == Route::orders_if_small && encoder.total() <= k_ask_above;
  std::vector<BlobMessage> held_back;
  size_t held_back_size = 0;
  while (m_wanted && !encoder.done()) {
    std::optional<BlobMessage> message;
    const std::function<void()> next = [&] { message = encoder.next(); };
    co_await offload(next);
    held_back_size += message.value().body.size();
    held_back.push_back(std::move(*message));
    among_orders = among_orders && held_back_size <= k_most_among_orders;
    if (!among_orders) {
      std::ranges::for_each(std::exchange(held_back, {}),
                            std::bind_front(&Upload::send_to_relay, this));
    }
    while (m_bytes_under_way > k_window || m_under_way.size() > k_most_pieces_under_way) {
      co_await await_oldest();
    }
  }
  for (const BlobMessage& message : held_back) {
    m_orders += encode_frame(message.frame());
  }
}

void Upload::send_to_relay(const BlobMessage& message) {
  m_under_way.push_back(
      {m_link->send_frame(message.frame()), message.body.size(), message.progress});
  m_bytes_under_way += message.body.size();
  m_known->last_written = Clock::now();
}

Task<> Upload::acknowledged() {
  while (!m_under_way.empty()) {
    co_await await_oldest();
  }
}

Task<> Upload::await_oldest() {
  const Piece piece = m_under_way.front();
  m_under_way.pop_front();
  m_bytes_under_way -= piece.size;
  try {
    co_await m_link->await_reply(piece.call);
  } catch (const Error&) {
    m_known->present.clear();
    throw;
  }
  m_progress.done += piece.progress;
  m_wanted = m_on_progress(m_progress);
}

void Upload::remember() {
  const auto note_versions = [this] {
    for (const Blob& blob : m_sent) {
      for (const auto& name : m_names[blob.sha256]) {
        m_store.set_last_version(m_site, name, blob);
      }
    }
  };
  m_store.together(note_versions, Durability::cached);  // Losing them costs only a larger delta.
}

}  // namespace gpurun
