#include "agent/runner/library_setup.hpp"

#include "common/binary/bind.hpp"
#include "common/binary/file_kind.hpp"
#include "common/binary/library_search.hpp"
#include "common/fit/lists.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

std::string describe(const std::string& program, const std::vector<UnmetNeed>& unmet) {
  Strings needs;
  for (const UnmetNeed& need : unmet) {
    needs.push_back(need.versions.empty()
                        ? need.soname
                        : formatted("{} with {}", need.soname, need.versions.back()));
  }
  const bool only_driver =
      std::ranges::count(unmet, LibraryKind::driver, &UnmetNeed::kind) == std::ssize(unmet);
  return formatted(
      "{} needs {}, which {} lacks; {}", program, join(needs, ", "), host_name(),
      only_driver ? "that is part of the NVIDIA driver, so choose a GPU partition with --partition"
                  : "name a --module that has it, or set LD_LIBRARY_PATH here so that your copy is "
                    "found and sent along");
}

AlwaysShipped always_shipped(const StartJob& order) {
  if (!order.launch_wrapper.empty()) {
    return AlwaysShipped::everything;
  }
  return order.ship_glibc ? AlwaysShipped::glibc : AlwaysShipped::nothing;
}

}  // namespace

LibrarySetup set_up_libraries(const StartJob& order, const AllocationFolder& allocation,
                              const Path& job_folder, const Environment& environment,
                              const Strings& lacking) {
  const ProgramNeeds& needs = order.spec.needs.value();
  std::vector<Library> at_hand;
  Strings left_behind;
  for (Library library : needs.libraries) {
    const bool is_lacking = lists(lacking, library.soname);
    if (lists(order.libraries, library.soname)) {
      // Like the user's own, it then goes before the node's copy.
      library.kind = is_lacking ? LibraryKind::own : library.kind;
      at_hand.push_back(library);
    } else if (library.blob && (is_lacking || library.kind != LibraryKind::toolkit ||
                                !find_library(library.soname, environment))) {
      left_behind.push_back(library.soname);
    }
  }

  LibrarySetup setup;
  const BlobPath blob_path = [&](const Blob& blob) { return allocation.input(blob); };
  for (const InputFile& file : order.spec.files) {
    const Path program = job_folder / file.path;
    const bool was_inspected = file.path == needs.name;
    if (!file.executable || classify(program) != FileKind::elf_program) {
      continue;
    }
    try {
      const Binding binding = bind_program(program, at_hand, blob_path, allocation.path() / "lib",
                                           environment, always_shipped(order));
      add_new(setup.shipped, binding.shipped_loader ? Strings{"glibc"} : Strings());
      add_new(setup.shipped, binding.shipped);
      if (!binding.unmet.empty()) {
        setup.problems.push_back(describe(file.path, binding.unmet));
      }
      if (std::ranges::any_of(binding.unmet, [&](const UnmetNeed& need) {
            return lists(left_behind, need.soname);
          })) {
        setup.wanted = left_behind;
      }
    } catch (const Error&) {
      if (was_inspected) {
        throw;  // Any other may be data, or meant for another machine.
      }
    }
  }
  return setup;
}

}  // namespace gpurun
