// inspect and flags.
#include "client/console.hpp"
#include "client/invocation.hpp"
#include "client/local_build.hpp"
#include "client/packer.hpp"
#include "client/settings.hpp"
#include "client/table.hpp"
#include "common/binary/inspect.hpp"
#include "common/fit/nvidia.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

struct LibraryReport {
  std::string soname;
  LibraryKind kind = LibraryKind::own;
  std::optional<std::string> path;
};
BOOST_DESCRIBE_STRUCT(LibraryReport, (), (soname, kind, path))

struct ProgramReport : ProgramFacts {
  std::vector<LibraryReport> libraries;
};
BOOST_DESCRIBE_STRUCT(ProgramReport, (ProgramFacts), (libraries))

struct FlagsReport {
  std::string site;
  /// The nvcc that they are for.
  std::string nvcc;
  Strings flags;
  Strings obstacles;
};
BOOST_DESCRIBE_STRUCT(FlagsReport, (), (site, nvcc, flags, obstacles))

std::string describe_cuda(const ProgramFacts& facts) {
  Strings parts;
  if (facts.cuda_runtime != CudaRuntime::none) {
    parts.push_back(formatted("{} runtime, {}", facts.cuda_version.value_or("unknown"),
                              facts.cuda_runtime == CudaRuntime::shared ? "shared" : "linked in"));
  }
  if (facts.driver_api) {
    parts.emplace_back("driver API");
  }
  return parts.empty() ? facts.cuda_version.value_or("none") : join(parts, "; ");
}

std::string_view whose_copy(LibraryKind kind) {
  switch (kind) {
    case LibraryKind::own:
      return "always sent";
    case LibraryKind::toolkit:
      return "the module's, else sent";
    case LibraryKind::driver:
      return "always the node's";
    default:
      return "the node's, else sent";
  }
}

std::string format_program(const ProgramReport& program) {
  std::string text = format_facts({
      {"architecture", program.architecture + (program.interpreter ? "" : ", static")},
      {"glibc", program.glibc ? *program.glibc + " or later" : ""},
      {"CUDA", describe_cuda(program)},
      {"machine code", join(program.sass, " ")},
      {"PTX", program.ptx.empty() ? "" : join(program.ptx, " ") + " (other GPUs rely on JIT)"},
      {"OpenCL", program.opencl ? "yes" : ""},
  });
  std::vector<Strings> rows;
  for (const auto& [soname, kind, path] : program.libraries) {
    const auto versions = program.symbol_versions.find(soname);
    const bool has_versions =
        versions != program.symbol_versions.end() && !versions->second.empty();
    // The rest of glibc is listed only because it travels together.
    if (kind != LibraryKind::glibc || std::ranges::count(program.needed, soname) > 0) {
      rows.push_back({"  " + soname, std::string(whose_copy(kind)),
                      has_versions ? versions->second.back() : "",
                      path.value_or(kind == LibraryKind::driver ? "" : "not found here")});
    }
  }
  return rows.empty() ? text : text + "libraries\n" + format_table(rows);
}

/// For a laptop that has no toolkit yet.
Compiler newest_that_serves(const std::vector<NodeKind>& kinds) {
  const std::vector<Version> releases = toolkit_releases();
  const auto serves = std::ranges::find_if(releases, [&](Version release) {
    return nvcc_flags(kinds, {release, machine_architecture()}).obstacles.empty();
  });
  return {serves == releases.end() ? releases.front() : *serves, machine_architecture()};
}

}  // namespace

Task<int> inspect_command(const Invocation& invocation) {
  const Path path = locate_program(invocation.subject);
  require_linux_program(path, true);
  const Inspection inspection = inspect_program(path, current_environment());
  ProgramReport report{inspection.facts};
  for (const auto& [soname, kind, found] : inspection.libraries) {
    report.libraries.push_back({soname, kind, found});
  }
  console().report(invocation.json, report, format_program(report));
  co_return 0;
}

Task<int> flags_command(const Invocation& invocation) {
  GatewayClient gateway;
  JobSpec request = invocation.job;
  apply_defaults(request, load_settings(gateway.home(), current_folder()));
  const NodeList nodes = co_await nodes_for(gateway, request);
  const auto nvcc = co_await find_local_nvcc();
  const Compiler compiler = nvcc ? nvcc->compiler() : newest_that_serves(nodes.kinds);
  const BuildFlags flags = nvcc_flags(nodes.kinds, compiler);
  if (flags.flags.empty() && flags.obstacles.empty()) {
    fail(Problem::not_found,
         "nothing is known yet about the GPUs at {}; run 'gpurun site probe {}'", nodes.site,
         nodes.site);
  }
  if (flags.flags.empty()) {
    const Compiler better = newest_that_serves(nodes.kinds);
    fail(Problem::refused, "{}; {}submit the source with 'gpurun submit FILE.cu'",
         join(flags.obstacles, "; "),
         nvcc_flags(nodes.kinds, better).obstacles.empty()
             ? formatted("install CUDA {}, or ", format_version(better.version))
             : "");
  }
  if (!nvcc) {
    console().say(formatted("there is no nvcc here; these flags are for CUDA {}",
                            format_version(compiler.version)));
  }
  for (const auto& obstacle : flags.obstacles) {
    console().say("not for every node: " + obstacle);
  }
  const FlagsReport report{nodes.site, format_version(compiler.version), flags.flags,
                           flags.obstacles};
  console().report(invocation.json, report, join(flags.flags, " ") + "\n");
  co_return 0;
}

}  // namespace gpurun
