#include "server/jobs/upload.hpp"

namespace gpurun {
namespace {

/// SSH's own window is 2 MiB; more would only queue in front of other jobs' frames.
constexpr size_t k_chunks_under_way = 2 * k_mib / k_chunk_size;

}  // namespace

Task<bool> Upload::send(std::vector<Blob> blobs) {
  for (const Blob& blob : blobs) {
    m_progress.total += blob.size;
  }
  m_wanted = m_on_progress(m_progress);
  for (const Blob& blob : blobs) {
    const Fd file = m_store.open(blob.sha256);
    for (uint64_t offset = 0; m_wanted && (offset == 0 || offset < blob.size);
         offset += k_chunk_size) {
      const std::string chunk = read_at(file.get(), offset, k_chunk_size);
      if (chunk.size() != std::min(k_chunk_size, blob.size - offset)) {
        fail(Problem::system,
             "the gateway's copy of a file is damaged; remove the job and submit again");
      }
      m_under_way.emplace_back(m_link.send(BlobChunk{blob}, chunk), chunk.size());
      if (m_under_way.size() > k_chunks_under_way) {
        co_await await_oldest();
      }
    }
  }
  co_return m_wanted;
}

Task<> Upload::acknowledged() {
  while (!m_under_way.empty()) {
    co_await await_oldest();
  }
}

Task<> Upload::await_oldest() {
  const auto [call, size] = m_under_way.front();
  m_under_way.pop_front();
  co_await m_link.reply_to(call);
  m_progress.done += size;
  m_wanted = m_on_progress(m_progress);
}

}  // namespace gpurun
