#include "agent/runner/library_setup.hpp"

#include "agent/runner/job_paths.hpp"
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

/// The loader takes a relative folder from where the program starts, which is not where we are.
Environment with_library_path_from(const Path& start, Environment environment) {
  if (const auto list = variable(environment, "LD_LIBRARY_PATH")) {
    Strings folders = split(*list, ':');
    for (std::string& folder : folders) {
      folder = folder.starts_with('$') ? folder : (start / folder).native();
    }
    environment["LD_LIBRARY_PATH"] = join(folders, ":");
  }
  return environment;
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
  if (std::ranges::find_first_of(left_behind, lacking) != left_behind.end()) {
    // The loader might take the node's copy, which the fit check has found too old.
    setup.problems = {formatted("{} needs {}, which {} lacks; submit it again", needs.name,
                                join(lacking, ", "), host_name())};
    setup.wanted = left_behind;
    return setup;
  }
  const ShippedPath blob_path = [&](const Blob& blob) { return allocation.blob(blob); };
  const auto bind = [&](const std::string& name) {
    const auto bind_in = [&](const Environment& variables) {
      return bind_program(job_folder / name, at_hand, blob_path, allocation.scratch() / "lib",
                          variables, always_shipped(order));
    };
    Binding binding = bind_in(environment);
    if (!binding.unmet.empty()) {
      // Only as a last resort: a script may start the program from another folder.
      binding =
          bind_in(with_library_path_from(working_folder(order.spec, job_folder), environment));
    }
    add_new(setup.shipped, binding.shipped_loader ? Strings{"glibc"} : Strings());
    add_new(setup.shipped, binding.shipped);
    return binding.unmet;
  };
  if (const auto unmet = bind(needs.name); !unmet.empty()) {
    setup.problems = {describe(needs.name, unmet)};
    if (std::ranges::any_of(
            unmet, [&](const UnmetNeed& need) { return lists(left_behind, need.soname); })) {
      setup.wanted = left_behind;
    }
  }
  // A node too old for one of the laptop's programs is too old for any other that it may start.
  const bool binds_all = lists(setup.shipped, "glibc");
  for (const InputFile& file : order.spec.files) {
    try {
      if (file.path != needs.name && file.executable &&
          (binds_all || lists(needs.programs, file.path)) &&
          classify(job_folder / file.path) == FileKind::elf_program) {
        bind(file.path);
      }
    } catch (const Error&) {
      continue;  // It may be data, or meant for another machine.
    }
  }
  return setup;
}

}  // namespace gpurun
