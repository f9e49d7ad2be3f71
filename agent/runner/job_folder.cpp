#include "agent/runner/job_folder.hpp"

#include <unistd.h>

#include "agent/journal.hpp"
#include "common/files.hpp"

namespace gpurun {

bool JobFolder::inputs_are_visible(const std::vector<Blob>& blobs) const {
  refresh_folder(m_allocation.path());
  refresh_folder(m_allocation.inputs());
  // The relay checked each hash before it gave the file its name.
  return std::ranges::all_of(blobs, [&](const Blob& blob) {
    std::error_code missing;
    return file_size(m_allocation.input(blob), missing) == blob.size;
  });
}

void copy_inputs(const AllocationFolder& allocation, const std::vector<InputFile>& files,
                 const Path& folder) {
  make_folders(folder);
  for (const auto& file : files) {
    const Path target = folder / file.path;
    make_folders(target.parent_path());
    NewFile copy(target, file.executable ? k_private_program : k_private_file);
    copy.copy_from(allocation.input(file));
    copy.commit(Durability::cached);
  }
}

void JobFolder::remember(const JobSpec& spec) {
  Strings paths = spec.build ? Strings{spec.program} : Strings();
  std::ranges::transform(spec.files, std::back_inserter(paths), &InputFile::path);
  for (const auto& path : paths) {
    const Path target = m_path / path;
    // Set back, so that even a write within the clock's resolution shows.
    std::error_code missing;
    last_write_time(target, last_write_time(target, missing) - 2s, missing);
    m_inputs[target] = last_write_time(target, missing);
  }
}

bool JobFolder::tidy() const {
  for (const auto& [path, written] : m_inputs) {
    std::error_code missing;
    if (last_write_time(path, missing) == written && unlink(path.c_str()) == 0) {
      for (Path above = path.parent_path(); above != m_path && rmdir(above.c_str()) == 0;) {
        above = above.parent_path();
      }
    }
  }
  return rmdir(m_path.c_str()) == 0 || errno == ENOENT;
}

}  // namespace gpurun
