#include "server/store/blob_store.hpp"

#include "common/toml.hpp"
#include "schema/site.hpp"

namespace gpurun {
namespace {

struct GatewaySettings {
  ByteSize cache_size = k_default_cache_size;
};
BOOST_DESCRIBE_STRUCT(GatewaySettings, (), (cache_size))

}  // namespace

bool TrimSchedule::take_turn(ByteSize limit) {
  const bool due = m_added >= limit.bytes / 20;
  m_added = due ? 0 : m_added;
  return due;
}

BlobStore::BlobStore(const Home& home)
    : BlobCache(home.state / "blobs"),
      m_folder(home.state / "blobs"),
      m_settings_file(home.gateway_file()) {
  GatewaySettings settings;
  load_toml(m_settings_file, settings);  // So that a mistake in it is reported at the start.
}

PartialBlob BlobStore::begin(const Blob& blob) {
  validate_sha256(blob.sha256);
  note_added(blob.size);
  return {m_folder, blob};
}

Task<> BlobStore::trim_if_due(std::function<std::set<std::string>()> needed) {
  GatewaySettings settings;
  load_toml(m_settings_file, settings);
  if (m_schedule.take_turn(settings.cache_size)) {
    std::set<std::string> hashes = needed();
    const std::function<void()> work = [&] {
      trim(settings.cache_size.bytes, [&] { return std::move(hashes); });
    };
    co_await offload(work);
  }
}

}  // namespace gpurun
