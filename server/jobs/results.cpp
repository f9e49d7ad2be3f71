#include "server/jobs/results.hpp"

namespace gpurun {
namespace {

constexpr size_t k_read_window = 2 * k_mib;
constexpr size_t k_most_reads_under_way = 512;

/// Those of `files` that were not fetched in their present state.
std::vector<ListedResult> unfetched(const std::vector<ResultFile>& files,
                                    const std::vector<FetchedResult>& fetched) {
  std::multimap<std::string_view, const FetchedResult*> earlier;
  for (const FetchedResult& file : fetched) {
    earlier.emplace(file.path, &file);
  }
  std::vector<ListedResult> listed;
  for (const ResultFile& file : files) {
    ListedResult entry{file};
    bool is_fetched = false;
    for (auto [version, end] = earlier.equal_range(file.path); version != end; ++version) {
      entry.replaces.push_back(version->second->sha256);
      is_fetched = is_fetched || (version->second->size == file.size &&
                                  version->second->modified_ns == file.modified_ns);
    }
    if (!is_fetched) {
      listed.push_back(std::move(entry));
    }
  }
  return listed;
}

}  // namespace

Task<ResultList> JobResults::list(std::string id) {
  const JobDetail job = m_store.detail(m_jobs.get(id)->status());
  ResultList list{.folder = job.folder, .origin = job.spec.origin, .outputs = job.spec.outputs};
  if (!job.folder) {
    co_return list;
  }
  StoredResults stored = m_store.results(job.id);
  if (!stored.files) {
    const auto site = m_sites.get(job.site);
    const auto link = co_await site->connect();
    const ListResults request{*job.folder};
    ResultListing listing = co_await link->call(request);
    stored.files = std::move(listing.files);
    stored.has_more = listing.has_more;
  }
  list.files = unfetched(*stored.files, stored.fetched);
  list.has_more = stored.has_more;
  std::map<std::string_view, std::string_view> inputs;
  for (const InputFile& input : job.spec.files) {
    inputs[input.path] = input.sha256;
  }
  for (ListedResult& file : list.files) {
    if (const auto input = inputs.find(file.path); input != inputs.end()) {
      file.replaces.emplace_back(input->second);
    }
  }
  co_return list;
}

Task<> JobResults::read(std::string id, std::vector<ResultFile> files,
                        std::function<Task<>()> begin,
                        std::function<Task<>(std::string_view)> write) {
  const Job job = m_jobs.get(id)->status();
  if (!job.folder) {
    fail(Problem::not_found, "job {} has no files at {}", job.id, job.site);
  }
  const auto site = m_sites.get(job.site);
  const auto link = co_await site->connect();
  ReadResult request{.job_folder = *job.folder};
  if (m_store.results(job.id).files) {
    const Timestamp ended = m_store.detail(job).events.back().at;
    request.patience =
        std::clamp(std::chrono::ceil<Duration>(ended + site->file_delay() - wall_clock()), 0s,
                   site->file_delay());
  }

  std::deque<std::pair<std::shared_ptr<Link::Call>, uint64_t>> under_way;
  uint64_t bytes_under_way = 0;
  auto file = files.begin();
  for (bool begun = false; !begun || !under_way.empty() || file != files.end();) {
    while (file != files.end() && bytes_under_way < k_read_window &&
           under_way.size() < k_most_reads_under_way) {
      request.file = *file;
      request.count = std::min(k_chunk_size, file->size - request.offset);
      under_way.emplace_back(link->send(request), request.count);
      bytes_under_way += request.count;
      request.offset += request.count;
      if (request.offset == file->size) {
        request.offset = 0;
        ++file;
      }
    }
    std::string bytes;
    if (!under_way.empty()) {
      const auto [call, count] = under_way.front();
      bytes = co_await link->body_of_reply(call);
      if (bytes.size() != count) {
        fail(Problem::conflict, "the job has just rewritten one of its files; fetch again");
      }
      under_way.pop_front();
      bytes_under_way -= count;
    }
    if (!std::exchange(begun, true)) {
      co_await begin();
    }
    co_await write(bytes);
  }
}

void JobResults::acknowledge(const std::string& id, const FetchReceipt& receipt) {
  const Job job = m_jobs.get(id)->status();
  StoredResults stored = m_store.results(job.id);
  // Only the latest delivery of a file can still be on the user's disk as ours.
  std::set<std::string_view> paths;
  std::ranges::transform(receipt.files, std::inserter(paths, paths.end()), &FetchedResult::path);
  std::erase_if(stored.fetched,
                [&](const FetchedResult& earlier) { return paths.contains(earlier.path); });
  stored.fetched.insert(stored.fetched.end(), receipt.files.begin(), receipt.files.end());
  m_store.save_results(job.id, stored);
  if (job.folder && stored.files && !stored.has_more &&
      unfetched(*stored.files, stored.fetched).empty()) {
    spawn(remove_folder(job));
  }
}

Task<> JobResults::remove_folder(Job job) {
  if (const auto link = m_sites.get(job.site)->link()) {
    const RemoveFiles request{.job_folder = job.folder};
    co_await link->call(request);
    if (m_store.find(job.id)) {
      m_jobs.get(job.id)->update([](Job& status) { status.folder.reset(); });
    }
  }
}

}  // namespace gpurun
