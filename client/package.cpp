#include "client/package.hpp"

#include <fcntl.h>

#include "client/console.hpp"
#include "client/job_narrator.hpp"
#include "common/binary/file_kind.hpp"
#include "common/files.hpp"
#include "common/sha256.hpp"
#include "common/system.hpp"
#include "schema/frame.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_byte_order_mark = "\xef\xbb\xbf";

/// A bare name is looked for here, and then as a shell would.
Path locate_program(const std::string& typed) {
  if (file_exists(typed)) {
    return typed;
  }
  const auto on_path = find_program(typed, own_variable("PATH").value_or(""));
  if (!on_path || !file_exists(*on_path)) {
    fail(Problem::invalid,
         "{}: no such file; build it first, or add --remote if it is on the cluster", typed);
  }
  return *on_path;
}

/// A script as a Windows editor saves it, made fit for the kernel and the shell.
Blob add_script(Fd file, Package& package) {
  const std::string start = read_at(file.get(), 0, 512);
  const bool has_mark = start.starts_with(k_byte_order_mark);
  if (!split(start, '\n').front().ends_with('\r')) {
    return package.add_file(std::move(file), has_mark ? k_byte_order_mark.size() : 0);
  }
  const std::string text = read_to_end(file.get());
  return package.add_bytes(
      replace_all(text.substr(has_mark ? k_byte_order_mark.size() : 0), "\r\n", "\n"));
}

}  // namespace

Blob Package::add_file(Fd file, uint64_t offset) {
  const Blob blob = hash_file(file.get(), offset);
  m_sources[blob.sha256] = {.blob = blob, .file = std::move(file), .offset = offset};
  return blob;
}

Blob Package::add_bytes(std::string bytes) {
  const Blob blob = hash_bytes(bytes);
  m_sources[blob.sha256] = {.blob = blob, .bytes = std::move(bytes)};
  return blob;
}

Task<> Package::upload(GatewayClient& gateway, Strings hashes) const {
  Progress progress;
  for (const auto& hash : hashes) {
    if (!m_sources.contains(hash)) {
      fail(Problem::not_found,
           "the gateway no longer has that job's files; submit the program anew");
    }
    progress.total += m_sources.at(hash).blob.size;
  }
  for (const auto& hash : hashes) {
    const Source& source = m_sources.at(hash);
    const std::function<std::string(uint64_t)> read = [&](uint64_t offset) {
      console().set_status("uploading: " +
                           describe(Progress{progress.done + offset, progress.total}));
      return source.file ? read_at(source.file.get(), source.offset + offset, 4 * k_chunk_size)
                         : source.bytes.substr(offset, 4 * k_chunk_size);
    };
    co_await gateway.put_blob(source.blob, read);
    progress.done += source.blob.size;
  }
}

void package_program(JobSpec& spec, Package& package) {
  const Path path = locate_program(spec.program);
  if (is_directory(path)) {
    fail(Problem::invalid, "{} is a directory; name the program in it", spec.program);
  }
  const FileKind kind = classify(path);
  if (kind != FileKind::elf_program && kind != FileKind::script) {
    fail(Problem::invalid,
         "{} is not a Linux program; give a compiled one, or a script that starts with #!",
         spec.program);
  }
  Fd file = open_file(path, O_RDONLY);
  spec.program = path.filename();
  spec.files.push_back({kind == FileKind::script ? add_script(std::move(file), package)
                                                 : package.add_file(std::move(file)),
                        spec.program, true});
}

}  // namespace gpurun
