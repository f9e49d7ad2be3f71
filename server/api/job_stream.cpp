#include "server/api/job_stream.hpp"

#include <cstring>

namespace gpurun {
namespace {

/// Each client reads the log at its own pace, so a slow one holds up nobody.
class JobStream {
 public:
  JobStream(std::shared_ptr<HttpConnection> client, std::shared_ptr<LiveJob> job)
      : m_client(std::move(client)), m_job(std::move(job)) {}

  /// Sends the output from `offset` to `end`, or to the job's end, and every change of the job.
  Task<> send(uint64_t offset, std::optional<uint64_t> end) {
    std::optional<uint64_t> revision;
    while (m_client_present) {
      const uint64_t available = std::min(end.value_or(UINT64_MAX), m_job->output().size());
      const bool complete = offset >= available && (end || has_ended(m_job->state()));
      if (complete || revision != m_job->revision()) {
        revision = m_job->revision();
        const std::string update =
            to_json(JobUpdate{m_job->status(), m_job->input().start(), complete});
        co_await m_client->send_text(update);
      } else if (offset < available) {
        const OutputLog::Run run = m_job->output().run_at(offset);
        const size_t size = std::min(k_chunk_size, std::min(run.end, available) - offset);
        const std::string message =
            static_cast<char>(run.stream) + m_job->output().read(offset, size);
        offset += size;
        co_await m_client->send_binary(message);
      } else {
        co_await m_job->changed().wait();
      }
      if (complete) {
        co_await m_client->send_close();
        co_return;
      }
    }
  }

  Task<> receive(bool is_owner, bool is_remote) {
    const Finally leave([this, is_owner, is_remote] {
      m_client_present = false;
      m_client->close();
      if (is_owner) {
        m_job->owner_left(is_remote);
      }
      m_job->changed().notify();
    });
    while (true) {
      const auto message = co_await m_client->receive();
      if (!message || !is_owner || message->data.size() < sizeof(InputOffset)) {
        co_return;
      }
      if (!message->binary) {
        m_job->resize(from_json<TerminalSize>(message->data));
        continue;
      }
      InputOffset offset = 0;
      std::memcpy(&offset, message->data.data(), sizeof offset);
      m_job->add_input(offset, std::string_view(message->data).substr(sizeof offset));
    }
  }

 private:
  std::shared_ptr<HttpConnection> m_client;
  std::shared_ptr<LiveJob> m_job;
  bool m_client_present = true;
};

}  // namespace

Task<> stream_job(Call& call) {
  const auto job = call.gateway().jobs.get(call.subject());
  const uint64_t offset = call.number("offset", 0, 0, INT64_MAX);
  const auto end = call.flag("follow", true) ? std::nullopt : std::optional(job->output().size());
  const bool is_owner = call.flag("owner", false);
  co_await call.start_websocket();
  if (is_owner) {
    job->owner_arrived();
  }
  const auto stream = std::make_shared<JobStream>(call.connection(), job);
  spawn(stream->receive(is_owner, call.gateway().member != nullptr), stream);
  co_await stream->send(offset, end);
}

}  // namespace gpurun
