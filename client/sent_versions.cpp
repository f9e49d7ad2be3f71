#include "client/sent_versions.hpp"

#include "common/files.hpp"

namespace gpurun {
namespace {

constexpr uint64_t k_sent_cache_size = 2 * k_gib;
constexpr uint64_t k_largest_kept = k_sent_cache_size / 2;

}  // namespace

SentVersions::SentVersions(const Path& folder, std::map<std::string, Strings> names)
    : m_links(folder / "names"), m_blobs(folder / "blobs"), m_names(std::move(names)) {
  make_folders(m_links);
}

std::vector<OutgoingBlob> SentVersions::prepare(const BlobSources& sources) const {
  std::vector<OutgoingBlob> blobs;
  BlobSources fresh;
  uint64_t kept_size = 0;
  for (const BlobSource* source : sources) {
    const Blob& blob = source->blob;
    const bool fits = blob.size <= k_largest_kept && kept_size + blob.size <= k_sent_cache_size;
    const bool is_kept = fits || source->path.empty();
    kept_size += is_kept ? blob.size : 0;
    blobs.push_back(
        {{blob, is_kept ? m_blobs.path_of(blob.sha256) : source->path}, base_for(blob)});
    m_blobs.touch({blob});
    if (is_kept && !m_blobs.has(blob)) {
      fresh.push_back(source);
    }
  }
  std::ranges::for_each(in_batches(fresh), std::bind_front(&SentVersions::copy_in, this));
  return blobs;
}

void SentVersions::copy_in(const BlobSources& batch) const {
  if (batch.size() == 1) {
    std::string piece;
    m_blobs.store(batch[0]->blob,
                  [&, next = batch[0]->reader()]() -> std::string_view { return piece = next(); });
    return;
  }
  const Strings contents = read_all(batch);
  const auto stored =
      m_blobs.store_all(std::vector<std::string_view>(contents.begin(), contents.end()));
  if (!std::ranges::equal(stored, batch, {}, &Blob::sha256,
                          [](const BlobSource* source) { return source->blob.sha256; })) {
    fail(Problem::conflict, "a file changed while it was being sent; submit again");
  }
}

std::vector<Path> SentVersions::links_of(const Blob& blob) const {
  std::vector<Path> links;
  if (const auto names = m_names.find(blob.sha256); names != m_names.end()) {
    for (const std::string& name : names->second) {
      links.push_back(m_links / hash_bytes(name).sha256);
    }
  }
  return links;
}

std::optional<LocalBlob> SentVersions::base_for(const Blob& blob) const {
  for (const Path& link : links_of(blob)) {
    std::error_code gone;
    const Path path = canonical(link, gone);
    const uint64_t size = file_size(path, gone);
    if (!gone && path.filename() != blob.sha256) {
      return LocalBlob{{path.filename(), size}, path};
    }
  }
  return std::nullopt;
}

void SentVersions::remember(const std::vector<OutgoingBlob>& blobs) const {
  // A link that is lost, to a failure or to another command, costs only a larger upload.
  std::error_code ignored;
  for (const OutgoingBlob& blob : blobs) {
    for (const Path& link : links_of(blob.target.blob)) {
      remove(link, ignored);
      if (m_blobs.has(blob.target.blob)) {
        create_symlink(Path("../blobs") / blob.target.blob.sha256, link, ignored);
      }
    }
  }
  if (!m_blobs.trim(k_sent_cache_size, [] { return std::set<std::string>(); }).empty()) {
    for (const std::string& name : list_folder(m_links)) {
      if (!file_exists(m_links / name)) {
        remove(m_links / name, ignored);
      }
    }
  }
}

}  // namespace gpurun
