#include "agent/profile/tracing.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.hpp"
#include "common/fit/profilers.hpp"
#include "common/system.hpp"

extern "C" const char gpurun_tracer_start[];
extern "C" const char gpurun_tracer_end[];

namespace gpurun {
namespace {

constexpr size_t k_trace_pipe_size = k_mib;
constexpr size_t k_trace_read_size = 256 * k_kib;
/// After a shorter read, more is left to gather: the runner may share the program's one core.
constexpr size_t k_worthwhile_read = 32 * k_kib;

Path write_tracer(const Path& folder) {
  const size_t size = reinterpret_cast<uintptr_t>(gpurun_tracer_end) -
                      reinterpret_cast<uintptr_t>(gpurun_tracer_start);
  if (size == 0) {
    fail(Problem::refused, "{}", k_no_tracer);
  }
  Path library = folder / "tracer.so";
  make_folders(folder);
  write_file(library, {gpurun_tracer_start, size}, k_private_program, Durability::cached);
  return library;
}

/// In the job's folder, which a container can see too, unless its file system has no pipes.
Path make_trace_pipe(const Path& folder) {
  for (const Path& path : {folder / "trace", Path("/tmp/gpurun-trace-" + random_hex(8))}) {
    if (mkfifo(path.c_str(), k_private_file) == 0) {
      return path;
    }
  }
  fail_errno("cannot make a pipe for the tracer in {} or /tmp", folder);
}

}  // namespace

// Being a writer too, it sees no end when one of the job's processes closes the pipe.
Tracing::Tracing(const Path& folder, JobReporter reporter)
    : m_library(write_tracer(folder)),
      m_pipe_path(make_trace_pipe(folder)),
      m_pipe(open_file(m_pipe_path, O_RDWR)),
      m_reporter(std::move(reporter)) {
  fcntl(m_pipe.get(), F_SETPIPE_SZ, static_cast<int>(k_trace_pipe_size));
}

void Tracing::add_to(Environment& environment, const Strings& cuptis) const {
  environment["CUDA_INJECTION64_PATH"] = m_library;
  environment["NVTX_INJECTION64_PATH"] = m_library;
  environment[k_trace_variable] = m_pipe_path;
  environment[k_cupti_variable] = join(cuptis, "\n");
}

void Tracing::start() {
  m_has_started = true;
  report();
  spawn(keep_reading(), shared_from_this());
  spawn(keep_reporting(), shared_from_this());
}

void Tracing::finish() {
  for (size_t taken = 0, count = 1; count > 0 && taken <= k_trace_pipe_size; taken += count) {
    count = read_some();
  }
  m_pipe.close();
  unlink(m_pipe_path.c_str());
  m_digest.finish();
  if (m_has_started) {
    report();
  }
}

Task<> Tracing::keep_reading() {
  while (m_pipe.get() >= 0) {
    const size_t count = read_some();
    if (count == 0) {
      co_await m_pipe.readable();
    } else if (count < k_worthwhile_read) {
      co_await sleep_for(1ms);
    } else {
      co_await yield();
    }
  }
}

Task<> Tracing::keep_reporting() {
  while (m_pipe.get() >= 0) {
    if (m_has_news) {
      report();
    }
    co_await sleep_for(m_reporter.pause());
  }
}

size_t Tracing::read_some() {
  static std::array<char, k_trace_read_size> buffer;
  const size_t count = std::max<ssize_t>(read(m_pipe.get(), buffer.data(), buffer.size()), 0);
  m_has_news = m_has_news || count > 0;
  m_digest.take({buffer.data(), count});
  send_events(k_events_in_piece);
  return count;
}

void Tracing::send_events(size_t at_least) {
  std::vector<TraceRecord>& events = m_digest.events();
  while (events.size() >= at_least) {
    const auto end = events.begin() + std::min<ptrdiff_t>(std::ssize(events), k_events_in_piece);
    const std::string piece = pack_events({events.begin(), end});
    events.erase(events.begin(), end);
    m_reporter.send(TimelinePiece{.offset = m_timeline_size}, piece);
    m_timeline_size += piece.size();
  }
}

void Tracing::report() {
  m_has_news = false;
  send_events(1);
  m_reporter.send(m_digest.totals());
}

}  // namespace gpurun
