// Submits files that were dropped on the dashboard. A browser can neither inspect a program nor
// call nvcc, so the gateway lays the files out in a folder and runs `gpurun submit` there.
#include "common/files.hpp"
#include "common/process.hpp"
#include "common/system.hpp"
#include "schema/dashboard.hpp"
#include "server/api/browser.hpp"
#include "server/api/call.hpp"

namespace gpurun {
namespace {

/// For compiling, logging in, and a slow upload to the site.
constexpr Interval k_drop_limit = 1h;

/// Checks the names, so that none leads out of the folder.
void validate_drop(const Drop& drop) {
  validate(JobSpec{.program = drop.program, .args = drop.args, .files = drop.files});
  for (const std::string& option : drop.options) {
    if (option == "--" || option.find('\0') != std::string::npos) {
      fail(Problem::invalid, "'{}' is not an option; put the program's arguments in 'args'",
           option);
    }
  }
}

/// Those of a gateway that was killed in mid-drop.
void remove_stale_drops(const Path& drops) {
  const auto limit = std::filesystem::file_time_type::clock::now() - 2 * k_drop_limit;
  for (const std::string& name : list_folder(drops)) {
    std::error_code gone;
    if (last_write_time(drops / name, gone) < limit) {
      remove_tree(drops / name);
    }
  }
}

Command submit_command_for(const Drop& drop, const Path& folder) {
  Command command{
      .argv = {installation() / "bin/gpurun", "submit", "./" + drop.program, "--detach"},
      .environment = current_environment(),
      .folder = folder};
  for (const InputFile& file : drop.files) {
    if (file.path != drop.program) {
      command.argv.push_back("--in=./" + file.path);  // Whatever its size or kind.
    }
  }
  append(command.argv, drop.options);
  command.argv.emplace_back("--");
  append(command.argv, drop.args);
  // The command would offer it for logins, in place of the newer one that the gateway may know.
  command.environment->erase("SSH_AUTH_SOCK");
  return command;
}

Task<> submit_drop(Call& call) {
  const auto drop = co_await call.body<Drop>();
  validate_drop(drop);
  const BlobStore& blobs = call.gateway().blobs;
  ErrorReply lack{Problem::missing_blobs, "upload the listed blobs, then ask again"};
  for (const InputFile& file : drop.files) {
    if (!blobs.has(file)) {
      lack.missing_blobs.push_back(file.sha256);
    }
  }
  if (!lack.missing_blobs.empty()) {
    co_await call.reply_error(std::move(lack));
    co_return;
  }

  const Path folder = call.gateway().home.state / "drops" / random_hex(8);
  const Finally clear_up([&] { remove_tree(folder); });
  const std::function<void()> lay_out = [&] {
    remove_stale_drops(folder.parent_path());
    for (const InputFile& file : drop.files) {
      make_folders((folder / file.path).parent_path());
      link_or_copy(blobs.path_of(file.sha256), folder / file.path);
    }
  };
  co_await offload(lay_out);
  const Command command = submit_command_for(drop, folder);
  const CommandResult result = co_await capture(command, "", k_drop_limit);

  const DropReceipt receipt{std::string(trim(result.out)),
                            printable(trim(replace_all(result.err, folder.native() + "/", "")))};
  if (!parse_integer(receipt.job)) {
    fail(
        Problem::refused, "{}",
        receipt.messages.empty() ? "these options start no job; leave some out" : receipt.messages);
  }
  co_await call.reply(receipt, Status::created);
}

constexpr std::array k_drop_routes = {Route{"POST", "/v1/drops", submit_drop}};

}  // namespace

std::span<const Route> drop_routes() {
  return k_drop_routes;
}

}  // namespace gpurun
