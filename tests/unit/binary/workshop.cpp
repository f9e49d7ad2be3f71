#include "tests/unit/binary/workshop.hpp"

#include <cstdio>

#include "common/system.hpp"
#include "schema/error.hpp"

namespace gpurun {

std::string Workshop::shell(const std::string& commands) const {
  const std::string script = formatted("exec 2>&1; cd {} && ({}\n) || echo status $?",
                                       shell_quote(scratch.path().native()), commands);
  // NOLINTNEXTLINE(bugprone-command-processor): the tests are written in shell.
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(script.c_str(), "r"), pclose);
  return read_to_end(fileno(pipe.get()));
}

Path Workshop::build(const Path& output, const std::string& source,
                     const std::string& flags) const {
  make_folders((scratch / output).parent_path());
  write_file(scratch / "source.c", source, k_private_file, Durability::cached);
  const std::string complaints =
      shell(formatted("cc -w source.c -o {} {}", shell_quote(output.native()), flags));
  if (contains(complaints, "status ")) {
    fail(Problem::system, "cannot build {}: {}", output, complaints);
  }
  return scratch / output;
}

Path Workshop::build_library(const Path& output, const std::string& source,
                             const std::string& flags) const {
  return build(output, source,
               formatted("-shared -fPIC -Wl,-soname,{} {}", output.filename(), flags));
}

Path Workshop::build_constant(const Path& output, const std::string& name, int value,
                              const std::string& flags) const {
  return build_library(output, formatted("int {}(void) {{ return {}; }}", name, value), flags);
}

Path Workshop::build_printer(const Path& output, const std::string& name,
                             const std::string& flags) const {
  constexpr std::string_view k_source = R"(
    int printf(const char*, ...), NAME(void);
    int main(void) { printf("%d", NAME()); })";
  return build(output, replace_all(std::string(k_source), "NAME", name), flags);
}

std::vector<Library> Workshop::ship(const Inspection& inspection) const {
  make_folders(scratch / "blobs");
  std::vector<Library> libraries;
  for (const auto& [soname, kind, path] : inspection.libraries) {
    Library& library = libraries.emplace_back(Library{soname, kind});
    if (path) {
      library.blob = Blob{random_hex(8)};
      write_file(scratch / "blobs" / library.blob->sha256, *read_file(*path), 0400,
                 Durability::cached);
    }
  }
  return libraries;
}

ShippedPath Workshop::blobs_in(const Path& folder) {
  return [folder](const Blob& blob) {
    return file_exists(folder / blob.sha256) ? std::optional(folder / blob.sha256) : std::nullopt;
  };
}

const FoundLibrary& library_named(const Inspection& inspection, const std::string& soname) {
  const auto found = std::ranges::find(inspection.libraries, soname, &FoundLibrary::soname);
  if (found == inspection.libraries.end()) {
    fail(Problem::not_found, "{} is not among the libraries", soname);
  }
  return *found;
}

}  // namespace gpurun
