#include "common/transfer/delta_names.hpp"

#include "common/tree.hpp"

namespace gpurun {
namespace {

constexpr uint64_t k_least_for_delta = 16 * k_kib;

}  // namespace

std::map<std::string, Strings> delta_names(const JobSpec& spec) {
  std::map<std::string, Strings> names;
  const std::string origin = spec.origin.value_or("");
  // This project's file of that name is the best base; another project's is better than none.
  const auto name = [&](const Blob& blob, const std::string& path) {
    if (blob.size >= k_least_for_delta) {
      names[blob.sha256] = {formatted("{}/{}", origin, path), std::string(last_part(path))};
    }
  };
  for (const InputFile& file : spec.files) {
    name(file, file.path);
  }
  for (const Library& library : spec.needs ? spec.needs->libraries : std::vector<Library>()) {
    name(library.blob.value_or(Blob()), library.soname);
  }
  // Both ends, so that either half of a pack that has split finds it. No path holds "//".
  for (const Pack& pack : spec.packs) {
    if (pack.size >= k_least_for_delta) {
      names[pack.sha256] = {
          formatted("{}//from/{}", origin, spec.files.at(pack.files.front()).path),
          formatted("{}//to/{}", origin, spec.files.at(pack.files.back()).path)};
    }
  }
  return names;
}

}  // namespace gpurun
