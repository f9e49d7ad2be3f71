#include "server/group/audit_log.hpp"

#include <fcntl.h>

#include "common/fd.hpp"
#include "schema/json.hpp"
#include "server/log.hpp"

namespace gpurun {

void AuditLog::record(AuditEntry entry) {
  constexpr int k_strangers_per_minute = 60;
  constexpr size_t k_max_action_length = 300;
  if (Clock::now() >= m_minute_ends) {
    m_minute_ends = Clock::now() + 1min;
    m_strangers = 0;
  }
  if (!entry.user && ++m_strangers > k_strangers_per_minute) {
    if (m_strangers > k_strangers_per_minute + 1) {
      return;
    }
    entry = {.action = "further refusals in this minute are left out"};
  }
  entry.at = wall_clock();
  entry.action = printable(entry.action.substr(0, k_max_action_length));
  // Opened each time, so that it can be rotated under a running gateway.
  const Fd file = try_open_file(m_file, O_WRONLY | O_CREAT | O_APPEND);
  if (!file || !try_write_all(file.get(), to_json(entry) + "\n")) {
    const std::string cause = describe_errno(errno);
    log::warning("cannot write to {} ({}): {}", m_file, cause, to_json(entry));
  }
}

}  // namespace gpurun
