#include "server/store/blob_store.hpp"

#include "common/files.hpp"
#include "server/gateway_settings.hpp"

namespace gpurun {
namespace {

constexpr uint64_t k_disk_block = 4 * k_kib;

}  // namespace

bool TrimSchedule::take_turn(ByteSize limit) {
  const bool due = m_added >= limit.bytes / 20;
  m_added = due ? 0 : m_added;
  return due;
}

BlobStore::BlobStore(const Home& home)
    : BlobCache(home.state / "blobs"),
      m_folder(home.state / "blobs"),
      m_settings_file(home.gateway_file()),
      m_quota(home.state) {
  GatewaySettings::load(m_settings_file);  // So that a mistake in it is reported at the start.
}

PartialBlob BlobStore::begin(const Blob& blob) {
  validate_sha256(blob.sha256);
  m_quota.require(blob.size);
  admit(0, 1);
  return {m_folder, blob};
}

void BlobStore::admit(uint64_t bytes, size_t files) {
  m_quota.claim(bytes + (files * k_disk_block));
  m_schedule.add(bytes);
}

Task<> BlobStore::write_durably(std::function<void()> write) const {
  return offload([this, write = std::move(write)] {
    write();
    sync_folder(m_folder);
  });
}

Task<> BlobStore::trim_if_due(std::function<std::set<std::string>()> needed) {
  GatewaySettings settings = GatewaySettings::load(m_settings_file);
  if (const auto& quota = m_quota.limit()) {
    settings.cache_size.bytes = std::min(settings.cache_size.bytes, quota->bytes / 2);
  }
  if (m_schedule.take_turn(settings.cache_size)) {
    std::set<std::string> hashes = needed();
    const std::function<void()> work = [&] {
      trim(settings.cache_size.bytes, [&] { return std::move(hashes); });
    };
    co_await offload(work);
  }
}

}  // namespace gpurun
