#include "client/fetch.hpp"

#include "client/console.hpp"
#include "client/folder/delivery.hpp"
#include "client/job_narrator.hpp"
#include "common/files.hpp"
#include "common/system.hpp"
#include "schema/results.hpp"

namespace gpurun {
namespace {

/// "3 files (1.2 MiB): a, b, c"
std::string describe_files(const Strings& paths, uint64_t size) {
  constexpr size_t k_most_named = 5;
  const Strings named(paths.begin(),
                      paths.begin() + std::min<ptrdiff_t>(std::ssize(paths), k_most_named));
  return formatted("{} file{} ({}): {}{}", paths.size(), paths.size() == 1 ? "" : "s",
                   format_size(size), join(named, ", "),
                   paths.size() > named.size() ? ", ..." : "");
}

/// Cuts the stream of all files' bytes into files.
class Receiver {
 public:
  Receiver(const Path& folder, const Job& job, std::vector<ListedResult> files)
      : m_delivery(folder, job.id), m_files(std::move(files)) {
    for (const ResultFile& file : m_files) {
      m_progress.total += file.size;
    }
    console().on_interrupt([this] {
      m_delivery.abandon();
      console().exit_interrupted();
    });
  }
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver() { console().on_interrupt({}); }

  void take(std::string_view bytes) {
    m_progress.done += bytes.size();
    console().set_status("fetching: " + describe(m_progress));
    while (m_next < m_files.size()) {
      const ListedResult& file = m_files[m_next];
      if (!m_left) {
        m_is_taken = m_delivery.begin(file, file.replaces);
        m_left = file.size;
      }
      const std::string_view part = bytes.substr(0, *m_left);
      if (m_is_taken) {
        m_delivery.write(part);
      }
      bytes.remove_prefix(part.size());
      *m_left -= part.size();
      if (*m_left > 0) {
        return;
      }
      note(file, m_delivery.commit());
      m_left.reset();
      ++m_next;
    }
  }

  /// The files that have not come, for a new stream. Any that is half here starts over.
  ResultRequest rest() {
    m_left.reset();
    return {{m_files.begin() + static_cast<ptrdiff_t>(m_next), m_files.end()}};
  }
  size_t position() const { return m_next; }
  bool is_done() const { return m_next == m_files.size(); }
  void skip() { ++m_next; }

  /// What is safe on the disk.
  FetchReceipt finish() {
    m_delivery.finish();
    return m_receipt;
  }

  const Strings& paths() const { return m_paths; }
  uint64_t size() const { return m_size; }

 private:
  void note(const ResultFile& file, const Delivered& delivered) {
    if (delivered.arrival == Arrival::refused) {
      console().complain(formatted("{} was not brought back: {}", file.path, delivered.reason));
      return;
    }
    if (delivered.arrival == Arrival::kept_beside) {
      console().complain(formatted("kept your {} ({}); the job's is {}", file.path,
                                   delivered.reason, delivered.path));
    }
    m_receipt.files.push_back({file, delivered.sha256});
    m_paths.push_back(delivered.path);
    m_size += file.size;
  }

  Delivery m_delivery;
  std::vector<ListedResult> m_files;
  size_t m_next = 0;
  std::optional<uint64_t> m_left;
  bool m_is_taken = false;
  Progress m_progress;
  FetchReceipt m_receipt;
  Strings m_paths;
  uint64_t m_size = 0;
};

/// A stream that is cut short is asked for again, from the file that it stopped at: the refusal
/// then says why. Returns the reasons for which files were passed over.
Task<Strings> receive_all(GatewayClient& gateway, std::string target, Receiver& receiver) {
  const std::function<void(std::string_view)> take = [&](std::string_view bytes) {
    receiver.take(bytes);
  };
  Strings failures;
  for (std::optional<size_t> cut_at; !receiver.is_done();) {
    const std::string request = to_json(receiver.rest());
    try {
      co_await gateway.post_for_bytes(target, request, take);
    } catch (const Error& error) {
      if (error.problem() == Problem::not_found || error.problem() == Problem::system) {
        receiver.skip();
        failures.emplace_back(error.what());
      } else if (error.problem() != Problem::disconnected ||
                 std::exchange(cut_at, receiver.position()) == receiver.position()) {
        throw;
      }
    }
  }
  co_return failures;
}

/// The smallest first, so that one huge file does not keep the others back.
std::vector<ListedResult> choose(std::vector<ListedResult> files, const Strings& patterns,
                                 uint64_t limit) {
  std::erase_if(files,
                [&](const ListedResult& file) { return !matches_outputs(file.path, patterns); });
  std::ranges::stable_sort(files, {}, &ResultFile::size);
  uint64_t total = 0;
  std::erase_if(files, [&](const ListedResult& file) { return (total += file.size) > limit; });
  std::ranges::sort(files, {}, &ResultFile::path);
  return files;
}

void report_remaining(const Job& job, const ResultList& list, const Strings& patterns,
                      const FetchReceipt& receipt, FetchReport& report) {
  std::set<std::string_view> fetched;
  std::ranges::transform(receipt.files, std::inserter(fetched, fetched.end()),
                         &FetchedResult::path);
  uint64_t size = 0;
  for (const ResultFile& file : list.files) {
    if (!fetched.contains(file.path)) {
      report.remaining.push_back(file.path);
      size += file.size;
    }
  }
  if (!report.remaining.empty()) {
    const bool narrowed = std::ranges::any_of(report.remaining, [&](const std::string& path) {
      return !matches_outputs(path, patterns);
    });
    console().say(formatted(
        "left at {} in {}, {}: {}; use 'gpurun fetch {}{}' or 'gpurun rm {}'", job.site,
        *list.folder, narrowed ? "as --out says" : "as they are refused or past 1 GiB",
        describe_files(report.remaining, size), job.id, narrowed ? " --out \"*\"" : "", job.id));
  } else if (list.has_more) {
    console().say(formatted(
        "symlinks, or more files than can be listed, are left at {} in {} until 'gpurun rm {}'",
        job.site, *list.folder, job.id));
  }
  if (!report.remaining.empty() || list.has_more || !has_ended(job.state)) {
    report.site_folder = list.folder;
  }
}

}  // namespace

Task<FetchReport> fetch_results(GatewayClient& gateway, const Job& job, FetchOptions options) {
  const std::string target = job_path(job.id) + "/results";
  const auto list = co_await gateway.get<ResultList>(target);
  if (!options.folder) {
    options.folder =
        list.origin && file_exists(*list.origin) ? Path(*list.origin) : current_folder();
  }
  const Path& folder = *options.folder;
  FetchReport report{.folder = folder};
  const Strings& patterns = options.patterns.empty() ? list.outputs : options.patterns;
  const auto wanted = choose(list.files, patterns, options.limit);
  FetchReceipt receipt;
  Strings passed_over;
  std::optional<Error> failure;
  if (!wanted.empty()) {
    if (std::error_code error; create_directories(folder, error), error) {
      fail(Problem::invalid, "cannot make the folder {} ({}); name another with --to", folder,
           error.message());
    }
    Receiver receiver(folder, job, wanted);
    try {
      passed_over = co_await receive_all(gateway, target + "/read", receiver);
    } catch (const Error& error) {
      failure = error;
    }
    receipt = receiver.finish();
    co_await gateway.request("POST", target + "/receipt", to_json(receipt));
    report.fetched = receiver.paths();
    if (!report.fetched.empty()) {
      std::error_code gone;
      console().say(formatted("brought back {}{}", describe_files(report.fetched, receiver.size()),
                              equivalent(folder, ".", gone) ? "" : formatted("; in {}", folder)));
    }
  }
  if (failure) {
    fail(failure->problem(),
         "not all of job {}'s files came back ({}); they are safe at {}, so try 'gpurun fetch {}'",
         job.id, failure->what(), job.site, job.id);
  }
  if (!passed_over.empty()) {
    fail(Problem::not_found, "{} of job {}'s files did not come back ({}); look in {} at {}",
         passed_over.size(), job.id, passed_over.front(), *list.folder, job.site);
  }
  report_remaining(job, list, patterns, receipt, report);
  co_return report;
}

}  // namespace gpurun
