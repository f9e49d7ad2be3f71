#include "server/api/browser_passes.hpp"

#include "common/sha256.hpp"
#include "common/system.hpp"
#include "schema/dashboard.hpp"
#include "server/api/call.hpp"

namespace gpurun {
namespace {

constexpr size_t k_pass_bytes = 24;
constexpr Interval k_session_life = 30 * 24h;
/// Of tickets, and of sessions. The oldest gives way to one more.
constexpr size_t k_most_passes_per_identity = 64;
constexpr size_t k_max_ticket_path = 1000;

std::string_view after_prefix(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : "";
}

}  // namespace

std::optional<std::string> BrowserPasses::identify(const HttpHead& request) {
  std::string secret(after_prefix(request.header("Authorization"), "Bearer "));
  std::string path;
  const Strings parts = words(request.target, "?&");
  for (const std::string& parameter : parts) {
    if (const auto ticket = after_prefix(parameter, "ticket="); !ticket.empty()) {
      secret = ticket;
      path = parts.front();
    }
  }
  const auto found = m_passes.find(hash_bytes(secret).sha256);
  if (found == m_passes.end()) {
    return std::nullopt;
  }
  const Pass pass = found->second;
  if (!pass.path.empty()) {
    m_passes.erase(found);
  }
  const bool is_good = pass.path == path && Clock::now() < pass.expiry;
  return is_good ? std::optional(pass.identity) : std::nullopt;
}

std::string BrowserPasses::issue(Pass pass) {
  std::erase_if(m_passes,
                [now = Clock::now()](const auto& entry) { return entry.second.expiry <= now; });
  std::multimap<Deadline, std::string> alike;
  for (const auto& [hash, other] : m_passes) {
    if (other.identity == pass.identity && other.path.empty() == pass.path.empty()) {
      alike.emplace(other.expiry, hash);
    }
  }
  if (alike.size() >= k_most_passes_per_identity) {
    m_passes.erase(alike.begin()->second);
  }
  std::string secret = random_hex(k_pass_bytes);
  m_passes[hash_bytes(secret).sha256] = std::move(pass);
  return secret;
}

Task<bool> BrowserPasses::serve(Call& call, std::string identity) {
  const bool wants_ticket = call.matches(k_tickets_path);
  if (call.head().method != "POST" || !(wants_ticket || call.matches(k_sessions_path))) {
    co_return false;
  }
  Pass pass{std::move(identity), "", Clock::now() + k_session_life};
  if (wants_ticket) {
    const auto request = co_await call.body<TicketRequest>();
    if (!request.path.starts_with("/v1/") || contains(request.path, "?") ||
        request.path.size() > k_max_ticket_path) {
      fail(Problem::invalid, "set 'path' to a path below /v1/, without a query");
    }
    pass.path = request.path;
    pass.expiry = Clock::now() + k_ticket_life;
  }
  const BrowserPass issued{issue(std::move(pass))};
  co_await call.reply(issued, Status::created);
  co_return true;
}

}  // namespace gpurun
