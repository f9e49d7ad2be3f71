#include "common/build/build_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.hpp"
#include "common/sha256.hpp"
#include "common/system.hpp"
#include "schema/json.hpp"

namespace gpurun {
namespace {

constexpr size_t k_builds_kept = 32;
/// A build this young may be about to be used, however many others have come since.
constexpr auto k_least_age = 10min;

std::string key_of(const SourceBuild& build, const Strings& compiler, const Strings& targets) {
  if (!build.cacheable) {
    return random_hex(16);
  }
  return hash_bytes(to_json(build) + to_json(compiler) + to_json(targets)).sha256;
}

void drop_oldest(const Path& cache) {
  using FileTime = std::filesystem::file_time_type;
  std::vector<std::pair<FileTime, Path>> builds;
  for (const auto& name : list_folder(cache)) {
    std::error_code gone;
    builds.emplace_back(last_write_time(cache / name, gone), cache / name);
  }
  std::ranges::sort(builds, std::greater());
  for (size_t index = k_builds_kept; index < builds.size(); ++index) {
    if (builds[index].first < FileTime::clock::now() - k_least_age) {
      unlink(builds[index].second.c_str());
    }
  }
}

}  // namespace

CachedBuild::CachedBuild(Path cache, const SourceBuild& build, const Strings& compiler,
                         const Strings& targets)
    : m_cache(std::move(cache)),
      m_program(m_cache / key_of(build, compiler, targets)),
      m_output(m_cache / ("partial-" + random_hex(8))) {
  make_folders(m_cache);
}

CachedBuild::~CachedBuild() {
  unlink(m_output.c_str());
}

std::optional<Path> CachedBuild::find() const {
  const bool touched = utimensat(AT_FDCWD, m_program.c_str(), nullptr, 0) == 0;
  return touched ? std::optional(m_program) : std::nullopt;
}

Path CachedBuild::keep() const {
  const Fd output = try_open_file(m_output, O_RDONLY);
  if (!output) {
    fail(Problem::invalid,
         "nvcc made no program; leave out options such as --version and --dryrun");
  }
  if (fdatasync(output.get()) != 0 || rename(m_output.c_str(), m_program.c_str()) != 0) {
    fail_errno("cannot write in {}", m_cache);
  }
  drop_oldest(m_cache);
  return m_program;
}

}  // namespace gpurun
