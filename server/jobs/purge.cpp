#include "server/jobs/purge.hpp"

#include "schema/json.hpp"
#include "server/log.hpp"

namespace gpurun {
namespace {

constexpr size_t k_files_named = 5;

// The folder first gets another name, since NFS keeps the relay's own program until the relay has
// ended. Where the user has made the root a link, only gpurun's folders in it go. The home folder
// holds the agents, and may be another site's work folder besides.
constexpr std::string_view k_purge_script = R"sh(
cd /
purge() {
  doomed=$1.purged.$$
  mv "$1" "$doomed" || exit
  chmod -R u+rwX "$doomed"
  rm -rf "$doomed" ||
    { (while kill -0 $PPID; do sleep 1; done; rm -rf "$doomed") </dev/null >/dev/null 2>&1 & }
}
if [ -L "$1" ]; then shift; else set -- "$1"; fi
for folder; do [ ! -e "$folder" ] || purge "$folder"; done
[ "$(ls -A "$HOME/.gpurun")" != agents ] || purge "$HOME/.gpurun"
)sh";

std::vector<Job> jobs_at(const Jobs& jobs, const std::string& site) {
  return jobs.list({.site = site, .limit = INT32_MAX - 1}).jobs;
}

std::string name_results(const Job& job, const ResultList& results) {
  Strings names;
  for (const ListedResult& file : results.files) {
    if (names.size() < k_files_named) {
      names.push_back(file.path);
    }
  }
  if (results.files.size() > names.size()) {
    names.push_back(formatted("and {} more", results.files.size() - names.size()));
  }
  if (results.has_more) {
    names.push_back("files in " + job.folder.value_or(""));
  }
  return printable(formatted("job {} ({}): {}", job.id, job.name, join(names, ", ")));
}

/// One line for each job that still has something at the site.
Task<Strings> list_losses(Gateway& gateway, Site& site, Link& link) {
  Strings losses;
  std::set<std::string> own_folders;
  for (const Job& job : jobs_at(gateway.jobs, site.name())) {
    co_await gateway.jobs.allocations().await_cleared_up(job.id);
    if (job.folder) {
      own_folders.insert(*job.folder);
      const ResultList results = co_await gateway.results.list(job.id);
      if (!results.files.empty() || results.has_more) {
        losses.push_back(name_results(job, results));
      }
    }
  }
  const SiteLayout layout{site.welcome().root};
  const Strings search = {"find",      layout.jobs(), layout.allocations(),
                          "-mindepth", "1",           "-maxdepth",
                          "1",         "-type",       "d"};
  const CommandResult found = co_await link.execute(search);
  for (const auto& folder : words(found.out, "\n")) {
    if (!own_folders.contains(folder)) {
      losses.push_back(printable("a job from another machine or site: " + folder));
    }
  }
  co_return losses;
}

}  // namespace

Task<Purged> purge_site(Gateway& gateway, std::string name, bool force) {
  if (name == k_local_site) {
    fail(Problem::invalid, "site local is this machine; remove its jobs with 'gpurun rm'");
  }
  gateway.require_idle(name);
  const auto site = gateway.sites.get(name);
  const auto link = co_await site->connect();
  Purged purged{.folder = site->welcome().root};
  purged.lost = co_await list_losses(gateway, *site, *link);
  if (!purged.lost.empty() && !force) {
    fail(Problem::conflict,
         "nothing was removed, since {} holds results that have not been fetched:\n  {}\nget them "
         "with 'gpurun fetch ID', or give --force to lose them",
         purged.folder, join(purged.lost, "\n  "));
  }
  gateway.require_idle(name);
  const SiteLayout layout{purged.folder};
  const Strings command = {"/bin/sh",
                           "-c",
                           std::string(k_purge_script),
                           "sh",
                           layout.root,
                           layout.agents(),
                           layout.blobs(),
                           layout.allocations(),
                           layout.builds(),
                           layout.jobs(),
                           layout.logs(),
                           layout.root / "ncu"};
  const CommandResult result = co_await link->execute(command);
  site->disconnect();
  if (result.status != 0) {
    fail(Problem::system, "cannot remove {}: {}", purged.folder, last_lines(result.err, 2));
  }
  gateway.store.together([&] {
    for (const Job& job : jobs_at(gateway.jobs, name)) {
      if (job.folder) {
        gateway.jobs.get(job.id)->update([](Job& status) { status.folder.reset(); });
      }
    }
  });
  log::info("site {} purged", name);
  co_return purged;
}

}  // namespace gpurun
