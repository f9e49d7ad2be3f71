#include "agent/allocation_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/journal.hpp"
#include "common/files.hpp"

namespace gpurun {
namespace {

int64_t inbox_number(const Path& inbox) {
  return parse_integer(inbox.extension().native().substr(1)).value_or(-1);
}

}  // namespace

Path AllocationFolder::claim_on(const std::optional<std::string>& job) const {
  return job ? m_path / ("claim." + *job) : records();
}

Claim AllocationFolder::claim(const std::optional<std::string>& job) const {
  if (!job) {
    refresh_folder(m_path.parent_path());
  }
  if (mkdir(claim_on(job).c_str(), S_IRWXU) == 0) {
    return Claim::won;
  }
  if (errno == EEXIST) {
    return Claim::taken;
  }
  if (errno != ENOENT && errno != ESTALE) {
    fail_errno("cannot write in {}", m_path);
  }
  return Claim::no_folder;
}

bool AllocationFolder::withdraw(const std::optional<std::string>& job) const {
  const Path mark = claim_on(job) / "withdrawn";
  if (claim(job) != Claim::won) {
    return file_exists(mark);
  }
  mkdir(mark.c_str(), S_IRWXU);
  return true;
}

void AllocationFolder::drop_claim(const std::string& job) const {
  rmdir(claim_on(job).c_str());
}

std::string AllocationFolder::log() const {
  constexpr size_t k_tail = 4 * k_kib;
  refresh_folder(site().logs());
  const Fd file = try_open_file(site().log_of(m_path), O_RDONLY);
  const uint64_t size = file ? size_of(file.get()) : 0;
  return file ? read_at(file.get(), size - std::min(size, k_tail), k_tail) : "";
}

std::vector<Path> AllocationFolder::inboxes() const {
  std::vector<Path> found;
  for (const auto& entry : list_folder(m_path)) {
    if (entry.starts_with("in.")) {
      found.push_back(m_path / entry);
    }
  }
  std::ranges::sort(found, {}, inbox_number);
  return found;
}

Path AllocationFolder::new_inbox() const {
  const auto existing = inboxes();
  for (int64_t number = existing.empty() ? 0 : inbox_number(existing.back()) + 1;; ++number) {
    Path inbox = m_path / formatted("in.{}", number);
    if (mkdir(inbox.c_str(), S_IRWXU) == 0) {
      return inbox;
    }
    if (errno != EEXIST) {
      fail_errno("cannot write in {}", m_path);
    }
  }
}

std::optional<Path> AllocationFolder::inbox_after(const std::optional<Path>& current) const {
  for (const auto& inbox : inboxes()) {
    if ((!current || inbox_number(inbox) > inbox_number(*current)) &&
        !read_journal(inbox, 0).empty()) {
      return inbox;
    }
  }
  return std::nullopt;
}

void AllocationFolder::remove() const {
  // Orders before the claim: a runner that starts just now must not find one without the other.
  for (const auto& inbox : inboxes()) {
    remove_tree(inbox);
  }
  remove_tree(site().log_of(m_path));
  remove_tree(m_path);
}

}  // namespace gpurun
