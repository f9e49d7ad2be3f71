#include "schema/job.hpp"

#include <algorithm>
#include <set>

#include "schema/encoding.hpp"

namespace gpurun {
namespace {

constexpr int k_max_gpus = 64;
constexpr int k_max_cpus = 4096;
constexpr size_t k_max_name_length = 200;
constexpr Duration k_max_time = 366 * 24h;

void validate_range(std::string_view what, std::optional<int> value, int least, int most) {
  if (value && (*value < least || *value > most)) {
    fail(Problem::invalid, "{} {} is out of range; give a number from {} to {}", what, *value,
         least, most);
  }
}

void validate_name(std::string_view what, const std::optional<std::string>& name,
                   std::string_view punctuation) {
  if (name && (!is_word(*name, punctuation) || name->starts_with('-'))) {
    fail(Problem::invalid, "'{}' is not a valid {}; use letters, digits and {}", *name, what,
         punctuation);
  }
}

void validate_c_string(std::string_view what, const std::string& text) {
  if (text.find('\0') != std::string::npos) {
    fail(Problem::invalid, "{} holds a NUL byte, which no program can be given; remove it", what);
  }
}

void validate_path(const std::string& path) {
  validate_c_string("a file's path", path);
  if (!is_plain_path(path)) {
    fail(Problem::invalid, "'{}' is not a plain path below the job's folder", path);
  }
}

void validate_files(const std::vector<InputFile>& files) {
  if (files.size() > k_max_files) {
    fail(Problem::too_large, "the job has {} files; send at most {}", files.size(), k_max_files);
  }
  std::set<std::string_view> seen;
  for (const auto& file : files) {
    validate_path(file.path);
    if (!seen.insert(file.path).second) {
      fail(Problem::invalid, "two of the job's files are called '{}'; rename one", file.path);
    }
  }
}

void validate_packs(const JobSpec& spec) {
  std::vector<bool> is_packed(spec.files.size());
  for (const Pack& pack : spec.packs) {
    uint64_t size = 0;
    for (const uint32_t place : pack.files) {
      if (place >= is_packed.size() || is_packed[place]) {
        fail(Problem::invalid, "a pack lists file {}; list each place in 'files' once at most",
             place);
      }
      is_packed[place] = true;
      size += std::min(spec.files[place].size, k_max_pack_size + 1);
    }
    if (pack.files.empty() || size != pack.size || size > k_max_pack_size) {
      fail(Problem::invalid, "a pack must be as large as its files together, and {} at most",
           format_size(k_max_pack_size));
    }
  }
}

void validate_program(const JobSpec& spec) {
  if (spec.program.empty()) {
    fail(Problem::invalid, "the job names no program; set 'program'");
  }
  validate_c_string("the program's name", spec.program);
  if (spec.build) {
    validate_path(spec.program);
    validate_files(spec.build->files);
    if (!spec.build->folder.empty()) {
      validate_path(spec.build->folder);
    }
  } else if (!spec.remote && std::ranges::count(spec.files, spec.program, &InputFile::path) == 0) {
    fail(Problem::invalid, "the program '{}' is not among the job's files; add it or set 'remote'",
         spec.program);
  }
}

void validate_profile(const ProfileRequest& profile) {
  for (const auto& argument : profile.args) {
    validate_c_string("a tool's argument", argument);
  }
  if (profile.tool == ProfileTool::tracer && !profile.args.empty()) {
    fail(Problem::invalid,
         "--tool-arg is for NVIDIA's tools; add --profile=nvprof, nsys or ncu, or --sanitize");
  }
  if (profile.cupti) {
    validate_name("name for CUPTI", profile.cupti->soname, ".");
  }
}

}  // namespace

Resources with_defaults(Resources wanted, const Resources& defaults) {
  boost::mp11::mp_for_each<detail::Members<Resources>>([&](auto member) {
    if (!(wanted.*member.pointer)) {
      wanted.*member.pointer = defaults.*member.pointer;
    }
  });
  return wanted;
}

std::string describe(const Resources& resources) {
  const int gpus = resources.gpus.value_or(0);
  Strings facts = {formatted("{} GPU{}{}", gpus, gpus == 1 ? "" : "s",
                             resources.gpu_type ? " (" + *resources.gpu_type + ")" : "")};
  if (resources.cpus) {
    facts.push_back(formatted("{} CPU{}", *resources.cpus, resources.cpus == 1 ? "" : "s"));
  }
  if (resources.mem) {
    facts.push_back(format_size(resources.mem->bytes));
  }
  if (resources.partition) {
    facts.push_back("partition " + *resources.partition);
  }
  if (resources.account) {
    facts.push_back("account " + *resources.account);
  }
  facts.push_back("time limit " + format_duration(resources.time.value_or(0s)));
  return join(facts, ", ");
}

std::vector<Blob> blobs_of(const JobSpec& spec, const std::optional<Strings>& libraries) {
  std::vector<Blob> blobs;
  std::set<std::string_view> seen;
  const auto add = [&](const Blob& blob) {
    if (seen.insert(blob.sha256).second) {
      blobs.push_back(blob);
    }
  };
  std::vector<bool> is_packed(spec.files.size());
  for (const Pack& pack : spec.packs) {
    add(pack);
    for (const uint32_t place : pack.files) {
      is_packed.at(place) = true;
    }
  }
  for (size_t place = 0; place < spec.files.size(); ++place) {
    if (!is_packed[place]) {
      add(spec.files[place]);
    }
  }
  if (spec.stdin_file) {
    add(*spec.stdin_file);
  }
  if (spec.build) {
    std::ranges::for_each(spec.build->files, add);
  }
  if (spec.profile && spec.profile->cupti && spec.profile->cupti->blob) {
    add(*spec.profile->cupti->blob);
  }
  if (spec.needs) {
    for (const Library& library : spec.needs->libraries) {
      if (library.blob && (!libraries || std::ranges::count(*libraries, library.soname) > 0)) {
        add(*library.blob);
        std::ranges::for_each(library.companions, add, &Companion::blob);
      }
    }
  }
  return blobs;
}

void validate(const Resources& resources) {
  validate_range("--gpus", resources.gpus, 0, k_max_gpus);
  validate_range("--cpus", resources.cpus, 1, k_max_cpus);
  validate_name("GPU type", resources.gpu_type, "_-.+");
  validate_name("partition", resources.partition, "_-.+,@*");
  validate_name("account", resources.account, "_-.+@/");
  if (resources.time && (*resources.time < 1s || *resources.time > k_max_time)) {
    fail(Problem::invalid, "the time limit is out of range; give one from 1s to 366d");
  }
  if (resources.mem && resources.mem->bytes < k_mib) {
    fail(Problem::invalid, "the memory request is too small; ask for 1M or more");
  }
}

void validate_modules(const Strings& modules) {
  for (const auto& name : modules) {
    validate_name("module name", name, "_-.+/@:");
  }
}

void validate_environment(const Environment& environment) {
  for (const auto& [name, value] : environment) {
    validate_name("environment variable name", name, "_.");
    validate_c_string(name, value);
  }
}

void validate_sha256(std::string_view hash) {
  if (hash.size() != 64 || hash.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    fail(Problem::invalid, "'{}' is not a SHA-256 hash; give 64 lower-case hex digits", hash);
  }
}

void validate(const JobSpec& spec) {
  validate_program(spec);
  validate_c_string("the terminal type", spec.terminal.type);
  for (const auto* list : {&spec.args, &spec.scheduler_args}) {
    for (const auto& argument : *list) {
      validate_c_string("an argument", argument);
    }
  }
  validate_files(spec.files);
  validate_packs(spec);
  std::ranges::for_each(spec.folders, validate_path);
  for (const auto& [name, target] : spec.links) {
    validate_path(name);
    if (printable(name) != name) {
      fail(Problem::invalid, "the link '{}' needs a name in UTF-8, with no control characters",
           printable(name));
    }
    validate_c_string("a link's target", target);
  }
  validate_c_string("the working directory", spec.workdir.value_or(""));
  if (spec.hold) {
    validate({.time = spec.hold->idle});
    validate({.time = spec.hold->time});
  }
  for (const auto& blob : blobs_of(spec)) {
    validate_sha256(blob.sha256);
  }
  if (spec.name && spec.name->size() > k_max_name_length) {
    fail(Problem::invalid, "the job's name is too long; keep it to {} bytes", k_max_name_length);
  }
  if (spec.profile) {
    validate_profile(*spec.profile);
  }
  if (spec.debug && !is_word(spec.debug->meeting, "")) {
    fail(Problem::invalid, "debug.meeting must be letters and digits");
  }
  if (spec.debug && spec.profile) {
    fail(Problem::invalid, "a program under a debugger cannot be profiled; ask for one of them");
  }
  validate_environment(spec.env);
  validate_modules(spec.modules);
  validate(spec.resources);
}

}  // namespace gpurun
