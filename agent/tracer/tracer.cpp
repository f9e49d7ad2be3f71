// The tracer: a library that the CUDA driver loads into each process, through
// CUDA_INJECTION64_PATH. It only passes CUPTI's records on; the runner adds them up.
//
// It uses nothing of libstdc++ but headers, and nothing of libc that glibc 2.17 lacks.
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "agent/tracer/activities.hpp"

namespace gpurun {
namespace {

constexpr long k_ns_per_ms = 1'000'000;
constexpr long k_ns_per_second = 1'000'000'000;
constexpr long k_flush_interval = 100 * k_ns_per_ms;
/// A process that crashes while it holds a lock of CUPTI's or malloc's cannot be flushed.
constexpr int k_last_flush_ms = 1000;

constexpr size_t k_smallest_buffer = size_t{16} << 10U;
constexpr size_t k_largest_buffer = size_t{1} << 20U;
/// Beyond this, CUPTI drops records and counts them.
constexpr size_t k_most_buffered = size_t{48} << 20U;

constexpr std::array k_fatal_signals = {SIGHUP, SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,
                                        SIGFPE, SIGSEGV, SIGPIPE, SIGTERM, SIGUSR2, SIGXCPU};

class Locked {
 public:
  explicit Locked(pthread_mutex_t& mutex) : m_mutex(mutex) { pthread_mutex_lock(&m_mutex); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { pthread_mutex_unlock(&m_mutex); }

 private:
  pthread_mutex_t& m_mutex;
};

struct Tracer {
  Cupti cupti;
  /// Set once it traces. A forked child has the same state, but none of the threads.
  std::atomic<pid_t> process;
  std::atomic<bool> was_started;

  pthread_mutex_t pipe_mutex = PTHREAD_MUTEX_INITIALIZER;
  RecordPipe pipe;

  std::atomic<size_t> buffered;
  std::atomic<size_t> buffer_size;
  std::atomic<long> last_request;

  pthread_mutex_t flush_mutex = PTHREAD_MUTEX_INITIALIZER;
  sem_t dying{};
  std::atomic<bool> has_ended;
};

constinit Tracer tracer;

long now(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (time.tv_sec * k_ns_per_second) + time.tv_nsec;
}

void tell(RecordKind kind, const char* text = nullptr) {
  const Locked locked(tracer.pipe_mutex);
  tracer.pipe.add({.name = text == nullptr ? 0 : tracer.pipe.passing_name(text), .kind = kind});
  tracer.pipe.flush();
}

/// CUPTI keeps a buffer for as long as any of its records is under way. Small ones keep the profile
/// of a slow program up to date, and large ones keep a fast program fast.
size_t next_buffer_size() {
  const long time = now(CLOCK_MONOTONIC);
  const bool is_busy = time - tracer.last_request.exchange(time) < k_flush_interval / 2;
  const size_t last = tracer.buffer_size;
  return tracer.buffer_size =
             std::clamp(is_busy ? last * 2 : last / 2, k_smallest_buffer, k_largest_buffer);
}

void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  const size_t wanted = next_buffer_size();
  *buffer =
      tracer.buffered < k_most_buffered ? static_cast<uint8_t*>(std::malloc(wanted)) : nullptr;
  *size = *buffer == nullptr ? 0 : wanted;
  *most_records = 0;
  tracer.buffered += *size;
}

void take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t size,
                 size_t filled) {
  const Locked locked(tracer.pipe_mutex);
  CUpti_Activity* activity = nullptr;
  while (filled > 0 && !tracer.has_ended &&
         tracer.cupti.next_record(buffer, filled, &activity) == CUPTI_SUCCESS) {
    pass_on(*activity, tracer.cupti, tracer.pipe);
  }
  tracer.pipe.flush();
  std::free(buffer);
  tracer.buffered -= size;
}

void flush(bool is_last) {
  const Locked flushing(tracer.flush_mutex);
  if (tracer.has_ended) {
    return;
  }
  tracer.cupti.flush(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  size_t dropped = 0;
  if (tracer.cupti.count_dropped(nullptr, 0, &dropped) == CUPTI_SUCCESS && dropped > 0) {
    const Locked locked(tracer.pipe_mutex);
    tracer.pipe.add({.bytes = dropped, .kind = RecordKind::dropped});
    tracer.pipe.flush();
  }
  tracer.has_ended = is_last;
}

void* keep_flushing(void* /*nothing*/) {
  while (!tracer.has_ended) {
    const long due = now(CLOCK_REALTIME) + k_flush_interval;
    const timespec deadline{due / k_ns_per_second, due % k_ns_per_second};
    flush(sem_timedwait(&tracer.dying, &deadline) == 0);
  }
  return nullptr;
}

void at_exit(int /*status*/, void* /*nothing*/) {
  if (tracer.process == getpid()) {
    flush(true);
    tell(RecordKind::exited);
  }
}

/// A handler may not call CUPTI, so it waits while the flushing thread does.
void at_fatal_signal(int number) {
  if (tracer.process == getpid()) {
    sem_post(&tracer.dying);
    const timespec pause{0, k_ns_per_ms};
    for (int waited = 0; waited < k_last_flush_ms && !tracer.has_ended; ++waited) {
      nanosleep(&pause, nullptr);
    }
  }
  (void)std::signal(number, SIG_DFL);
  (void)std::raise(number);
}

void arrange_flushes() {
  sem_init(&tracer.dying, 0, 0);
  // The program's signals must go to the program's threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  pthread_create(&thread, nullptr, keep_flushing, nullptr);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  on_exit(at_exit, nullptr);
  for (const int number : k_fatal_signals) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
      action.sa_handler = at_fatal_signal;
      sigaction(number, &action, nullptr);
    }
  }
}

/// Null if it traces; else why not.
const char* try_cupti(const char* path) {
  if (const char* problem = tracer.cupti.load(path)) {
    return problem;
  }
  CUptiResult result = tracer.cupti.register_callbacks(give_buffer, take_buffer);
  for (const CUpti_ActivityKind kind : k_traced_kinds) {
    result = result == CUPTI_SUCCESS ? tracer.cupti.enable(kind) : result;
  }
  if (result != CUPTI_SUCCESS) {
    return tracer.cupti.describe(result);
  }
  tracer.cupti.skip_name_lookups();
  return nullptr;
}

bool start_cupti() {
  // Two of them cannot serve one process.
  const char* own = cupti_of_program();
  const char* list = own != nullptr ? own : std::getenv(k_cupti_variable);
  char* paths = strdup(list != nullptr ? list : "");
  std::array<char, k_atomic_write> first_problem{};
  char* rest = nullptr;
  const char* path = strtok_r(paths, "\n", &rest);
  for (; path != nullptr; path = strtok_r(nullptr, "\n", &rest)) {
    const char* problem = try_cupti(path);
    if (problem == nullptr) {
      break;
    }
    if (first_problem[0] == 0) {
      (void)std::snprintf(first_problem.data(), first_problem.size(), "%s", problem);
    }
  }
  const bool traces = path != nullptr;
  std::free(paths);
  if (!traces) {
    tracer.has_ended = true;
    tell(RecordKind::failed, first_problem.data());
  }
  return traces;
}

/// Starting CUPTI may start the driver, which then calls this again.
void start() {
  const char* path = std::getenv(k_trace_variable);
  if (tracer.was_started.exchange(true) || path == nullptr || !tracer.pipe.open(path)) {
    return;
  }
  tell(RecordKind::started);
  if (start_cupti()) {
    tracer.process = getpid();
    arrange_flushes();
  }
}

}  // namespace
}  // namespace gpurun

// NOLINTBEGIN(readability-identifier-naming): the driver and NVTX look these names up.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  gpurun::start();
  return 1;
}

/// A program's first range may come before its first CUDA call.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(void* export_table) {
  gpurun::start();
  return gpurun::tracer.process == 0 ? 0 : gpurun::tracer.cupti.attach_to_nvtx(export_table);
}
// NOLINTEND(readability-identifier-naming)
