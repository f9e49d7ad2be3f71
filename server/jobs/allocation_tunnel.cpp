// Tunnels into an allocation.
#include "server/jobs/allocation.hpp"
#include "server/jobs/plan.hpp"

namespace gpurun {
namespace {

/// For an allocation to move to a link that has just been opened.
constexpr Interval k_relink_patience = 10s;

}  // namespace

void require_tunnels(const Site& site, TunnelTarget target) {
  if (target == TunnelTarget::sshd && site.settings().sshd == false) {
    fail(Problem::refused,
         "site {} has sshd = false; 'gpurun debug' still works, and 'gpurun run --tty --remote "
         "bash' gives a shell on the node",
         site.name());
  }
  if (site.settings().direct == false) {
    fail(Problem::refused, "this needs the direct connection, and site {} has direct = false; {}",
         site.name(), k_without_tunnels);
  }
}

StartJob Allocation::login_order(const TunnelRequest& request) const {
  JobDetail login;
  login.resources = m_record.resources;
  login.spec.env = request.env;
  login.spec.modules = request.modules;
  if (request.modules.empty() && m_latest_job) {
    login.spec.modules = m_latest_job->status().modules;
  }
  const AssignmentRecord assignment{.learn = true};
  return start_order(login, *m_site, assignment);
}

Task<std::shared_ptr<Stream>> Allocation::open_tunnel(TunnelRequest request) {
  require_tunnels(*m_site, request.to);
  if (!m_record.node || is_over()) {
    fail(Problem::conflict, "the {} {}; see 'gpurun ls'", request.hold ? "hold" : "job",
         is_over() ? "has ended" : "is still in the queue");
  }
  const auto link = co_await m_site->connect();
  const Deadline deadline = Clock::now() + k_relink_patience;
  while (m_link != link && Clock::now() < deadline) {
    co_await m_changed.wait(deadline);
  }
  OpenTunnel opening{.folder = m_record.folder};
  if (request.to == TunnelTarget::sshd) {
    opening.order.login = login_order(request);
  }
  opening.order.request = std::move(request);
  const auto [number, tunnel] = link->new_tunnel();
  opening.number = number;
  co_await link->call(opening);
  co_return tunnel;
}

}  // namespace gpurun
