#include "server/sites/sites.hpp"

#include "common/files.hpp"
#include "common/system.hpp"
#include "common/toml.hpp"
#include "server/link/ssh_config.hpp"
#include "server/log.hpp"
#include "server/sites/discovery.hpp"
#include "server/sites/presets.hpp"

namespace gpurun {
namespace {

bool scheduler_is_installed() {
  const std::string path = own_variable("PATH").value_or("") + ":/usr/bin";
  return std::ranges::any_of(std::array{"sbatch", "qsub", "bsub"}, [&](const char* name) {
    return find_program(name, path).has_value();
  });
}

/// `destination` is `[USER@]HOST` or `ssh://[USER@]HOST[:PORT]`.
std::string under_account(const std::string& destination, const std::string& account) {
  const std::string scheme = destination.starts_with("ssh://") ? "ssh://" : "";
  return formatted("{}{}@{}", scheme, account,
                   split(destination.substr(scheme.size()), '@').back());
}

}  // namespace

Sites::Sites(Home home, Questions& questions, NodeCatalog& nodes,
             std::shared_ptr<const Member> member)
    : m_home(std::move(home)),
      m_nodes(nodes),
      m_login{.state_folder = m_home.state,
              .ssh_agent = member ? std::nullopt : own_variable("SSH_AUTH_SOCK"),
              .questions = questions,
              .member = std::move(member)} {}

Strings Sites::configured_names() const {
  Strings names;
  for (const Path file : list_folder(m_home.sites())) {
    // Editors leave files such as ".#hpc.toml".
    if (file.extension() == ".toml" && !file.native().starts_with('.') &&
        file.stem() != k_local_site) {
      names.push_back(file.stem());
    }
  }
  return names;
}

bool Sites::exists(const std::string& name) const {
  return name == k_local_site ? !m_login.member : file_exists(file_of(name));
}

SiteSettings Sites::load(const std::string& name) const {
  validate_site_name(name);
  const Path file = file_of(name);
  SiteSettings settings;
  if (m_login.member && !exists(name)) {
    fail(name == k_local_site ? Problem::forbidden : Problem::not_found,
         "this gateway offers no site {}; see 'gpurun site ls', or ask its administrator", name);
  }
  if (name == k_local_site) {
    settings = {.scheduler = SchedulerKind::local, .work_dir = m_home.state / "local"};
  } else if (!exists(name)) {
    Strings names = configured_names();
    names.emplace_back(k_local_site);
    fail(Problem::not_found,
         "there is no site {}; use one of: {}; or add it with 'gpurun site add {} --ssh USER@HOST'",
         name, join(names, ", "), name);
  }
  load_toml(file, settings);
  try {
    settings = with_preset(settings);
    validate(settings);
  } catch (const Error& error) {
    fail(Problem::invalid, "{}: {}", file, error.what());
  }
  if (settings.preset) {
    load_toml(file, settings);  // Once more, so that an empty list replaces the preset's too.
  }
  if (!settings.scheduler) {
    fail(Problem::invalid, R"({}: add a line scheduler = "slurm", "sge" or "local")", file);
  }
  return m_login.member ? as_member(name, std::move(settings)) : settings;
}

SiteSettings Sites::as_member(const std::string& name, SiteSettings settings) const {
  if (!settings.ssh) {
    fail(Problem::forbidden,
         "site {} would run your jobs under the gateway's own account; its administrator has to "
         "give it an SSH destination",
         name);
  }
  settings.ssh = under_account(*settings.ssh, m_login.member->account_at(name));
  settings.transport = TransportKind::libssh2;
  return settings;
}

std::shared_ptr<Site> Sites::get(const std::string& name) {
  SiteSettings settings = load(name);
  auto& site = m_sites[name];
  if (!site) {
    site = std::make_shared<Site>(name, m_login);
  }
  site->configure(std::move(settings));
  return site;
}

std::string Sites::default_name() const {
  const Strings names = configured_names();
  if (names.size() == 1) {
    return names[0];
  }
  if (m_login.member && names.empty()) {
    fail(Problem::invalid, "this gateway has no site yet; ask its administrator to add one");
  }
  for (const auto& name : names) {
    if (load(name).is_default.value_or(false)) {
      return name;
    }
  }
  if (!names.empty()) {
    fail(Problem::invalid,
         R"(no site is the default; give --site ({}), or put site = "NAME" in {})",
         join(names, ", "), m_login.member ? Path("your config.toml") : m_home.settings_file());
  }
  if (scheduler_is_installed()) {
    fail(
        Problem::invalid,
        "no site is set up, and this looks like a cluster's login node; run 'gpurun site add NAME' "
        "to use its scheduler, or give --site local to run right here");
  }
  return std::string(k_local_site);
}

SiteInfo Sites::info(const std::string& name) {
  const auto site = get(name);
  SiteInfo info{.name = name,
                .link = site->link_state(),
                .link_problem = site->link_problem(),
                .settings_file = file_of(name),
                .settings = site->settings(),
                .kinds = m_nodes.kinds(name, site->settings())};
  if (m_login.member) {
    info.settings_file.reset();
    info.settings.ssh_config.reset();
  }
  try {
    info.is_default = default_name() == name;
  } catch (const Error&) {
    info.is_default = false;
  }
  return info;
}

std::vector<SiteInfo> Sites::list() {
  std::vector<SiteInfo> sites;
  for (const auto& name : configured_names()) {
    try {
      sites.push_back(info(name));
    } catch (const Error& error) {
      if (error.problem() != Problem::forbidden) {
        throw;
      }
    }
  }
  if (!m_login.member) {
    sites.push_back(info(std::string(k_local_site)));
  }
  return sites;
}

void Sites::refuse_if_taken(const std::string& name) const {
  if (name == k_local_site) {
    fail(Problem::conflict, "the name local is this machine's; choose another");
  }
  if (file_exists(file_of(name))) {
    fail(Problem::conflict, "site {} exists; edit {}, or first run 'gpurun site rm {}'", name,
         file_of(name), name);
  }
}

Task<bool> Sites::offer_preset(Site& site, SiteSettings& settings, Strings hosts, Strings& notes) {
  std::optional<std::string> name;
  for (const auto& host : hosts) {
    name = name ? name : preset_for_host(host);
  }
  if (settings.preset || !name) {
    co_return false;
  }
  const std::string title = load_preset(*name).title;
  const Question question{site.name(),
                          formatted("This looks like {}. Use its preset? [Y/n]", title),
                          QuestionKind::plain};
  const auto answer = co_await m_login.questions.ask(question);
  if (!answer) {
    notes.push_back(
        formatted(R"(this looks like {}; for its ready settings, add the line preset = "{}" to {})",
                  title, *name, file_of(site.name())));
  } else if (!lowercase(trim(*answer)).starts_with('n')) {
    settings.preset = name;
    site.configure(with_preset(settings));
  }
  co_return true;
}

Task<Strings> Sites::add(NewSite request) {
  validate_site_name(request.name);
  validate(request.settings);
  refuse_if_taken(request.name);
  SiteSettings settings = request.settings;
  const auto site = std::make_shared<Site>(request.name, m_login);
  site->configure(with_preset(settings));
  Strings notes;
  try {
    // Before the login if possible: a preset's work folder would cost a second one.
    Strings hosts;
    if (settings.ssh) {
      const SshLogin login{*settings.ssh, settings.ssh_config};
      const SshConfig config = co_await resolve_ssh_config(login);
      hosts = {config.host, *settings.ssh};
    }
    const bool was_offered = co_await offer_preset(*site, settings, hosts, notes);
    co_await site->connect();
    if (!was_offered) {
      hosts = {site->welcome().host};
      co_await offer_preset(*site, settings, hosts, notes);
    }
    m_nodes.forget(request.name);
    settings = co_await discover_settings(*site, settings, m_nodes);
    refuse_if_taken(request.name);
    if (none_configured()) {
      settings.is_default = true;
    }
    make_folders(m_home.sites());
    write_file(file_of(request.name), to_toml(settings));
  } catch (const Error& error) {
    site->disconnect();
    // There is no site to log in to yet.
    throw Error(error.problem(),
                replace_all(error.what(), formatted("run 'gpurun site login {}'", request.name),
                            "run this again; later logins are made with 'gpurun site login'"));
  }
  m_sites[request.name] = site;
  log::info("site {} added", request.name);
  if (settings.preset && settings.preset != k_no_preset) {
    append(notes, preset_notes(*settings.preset, load_preset(*settings.preset)));
  }
  co_return notes;
}

Task<> Sites::survey(std::shared_ptr<Site> site) {
  const Survey found = co_await survey_site(*site, site->settings().scheduler.value());
  m_nodes.take_survey(site->name(), site->settings(), found);
}

void Sites::remove(const std::string& name) {
  validate_site_name(name);
  if (name == k_local_site || !file_exists(file_of(name))) {
    fail(Problem::not_found, "there is no added site {}; see 'gpurun site ls'", name);
  }
  remove_tree(file_of(name));
  forget(name);
  log::info("site {} removed", name);
}

void Sites::forget(const std::string& name) {
  m_nodes.forget(name);
  if (const auto site = m_sites.extract(name)) {
    site.mapped()->disconnect();
  }
}

void Sites::disconnect_all() {
  for (const auto& [name, site] : m_sites) {
    site->disconnect();
  }
}

}  // namespace gpurun
