#include "server/state_folder.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr int64_t k_wsl1_drive_magic = 0x53464846;
constexpr size_t k_token_bytes = 32;

bool is_windows_drive(const Path& folder) {
  struct statfs mount{};
  return statfs(folder.c_str(), &mount) == 0 && own_variable("WSL_DISTRO_NAME") &&
         (mount.f_type == V9FS_MAGIC || mount.f_type == k_wsl1_drive_magic);
}

}  // namespace

StateFolder::StateFolder(Home home) : m_home(std::move(home)) {
  make_private_folder(m_home.state);
  if (is_windows_drive(m_home.state)) {
    fail(Problem::invalid,
         "{} is on a Windows drive, which has neither sockets nor safe databases; set GPURUN_HOME "
         "to a folder in your Linux home",
         m_home.state);
  }
  const std::string owner(trim(read_file(owner_file()).value_or("")));
  if (!owner.empty() && owner != host_name()) {
    fail(Problem::invalid,
         "{} is in use on {}, and its database cannot be shared between hosts; work there, run "
         "'gpurun gateway stop' there, or set GPURUN_HOME. If that host was renamed or is gone, "
         "delete {}",
         m_home.state, owner, owner_file());
  }
  m_lock = open_file(m_home.state / "lock", O_RDWR | O_CREAT);
  if (flock(m_lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      fail_errno("cannot lock {}", m_home.state);
    }
    fail(Problem::conflict, "a gateway is running already; see 'gpurun gateway status'");
  }
  if (owner.empty()) {
    write_file(owner_file(), host_name() + "\n");
  }
}

std::string StateFolder::token() const {
  std::string token(trim(read_file(m_home.token_file()).value_or("")));
  if (token.size() < 2 * k_token_bytes) {
    token = random_hex(k_token_bytes);
    write_file(m_home.token_file(), token + "\n");
  }
  return token;
}

void StateFolder::release() const {
  remove_tree(m_home.socket());
  remove_tree(owner_file());
}

}  // namespace gpurun
