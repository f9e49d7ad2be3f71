#include "client/follower.hpp"

#include "client/console.hpp"
#include "client/prompter.hpp"
#include "client/stdin_feed.hpp"

namespace gpurun {
namespace {

/// In a row, with nothing heard in between.
constexpr int k_max_reconnections = 5;

class Follower {
 public:
  Follower(const GatewayClient& gateway, std::string id, FollowOptions options)
      : m_gateway(gateway),
        m_id(std::move(id)),
        m_options(std::move(options)),
        m_offset(m_options.show_output ? 0 : INT64_MAX),
        m_stdin(m_options.feed_stdin ? StdinFeed::start() : nullptr) {}

  Task<Job> run() {
    while (!m_done) {
      if (m_failures++ > k_max_reconnections) {
        fail(Problem::disconnected,
             "the gateway keeps dropping job {0}; see the log that 'gpurun gateway status' names, "
             "then try 'gpurun logs -f {0}'",
             m_id);
      }
      try {
        co_await follow_one_connection();
      } catch (const Error& error) {
        if (error.problem() != Problem::disconnected) {
          throw;
        }
      }
      if (!m_done) {
        co_await sleep_for(m_failures * 50ms);
      }
    }
    co_return m_job;
  }

 private:
  Task<> follow_one_connection() {
    const std::string target = formatted("{}/stream?offset={}&follow={}&owner={}", job_path(m_id),
                                         m_offset, m_options.until_end, m_options.as_owner);
    const auto connection = co_await m_gateway.open_websocket(target);
    const Finally hang_up([&] { connection->close(); });
    if (m_stdin) {
      m_stdin->send_on(connection);
    }
    while (!m_done) {
      const auto message = co_await connection->receive();
      if (!message) {
        co_return;
      }
      m_failures = 0;
      if (message->binary) {
        co_await take_output(message->data);
      } else {
        take_update(from_json<JobUpdate>(message->data));
      }
    }
  }

  Task<> take_output(std::string_view message) {
    const auto stream = static_cast<OutputStream>(message.at(0));
    const bool read = co_await console().write_output(stream, message.substr(1));
    if (!read) {
      throw OutputClosed();
    }
    m_offset += message.size() - 1;
  }

  void take_update(const JobUpdate& update) {
    m_job = update.job;
    help_with_login(m_job);
    m_id = m_job.id;  // "last" may mean another job by the next connection.
    if (m_stdin) {
      m_stdin->taken_up_to(update.input_taken);
    }
    const bool wanted = !m_options.on_update || m_options.on_update(m_job);
    if (m_job.started_at && std::exchange(m_options.full_terminal, false)) {
      console().make_raw();
      m_stdin->report_size();
    }
    m_done = update.last || !wanted;
  }

  const GatewayClient& m_gateway;
  std::string m_id;
  FollowOptions m_options;
  uint64_t m_offset;
  std::shared_ptr<StdinFeed> m_stdin;
  Job m_job;
  int m_failures = 0;
  bool m_done = false;
};

}  // namespace

Task<Job> follow_job(const GatewayClient& gateway, std::string id, FollowOptions options) {
  const Finally restore([] { console().show_typing(); });
  Follower follower(gateway, std::move(id), std::move(options));
  co_return co_await follower.run();
}

}  // namespace gpurun
