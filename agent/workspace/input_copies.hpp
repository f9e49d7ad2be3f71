// Copies a job's files out of the site's blobs, checking each against its hash.
#pragma once

#include <span>

#include "common/tree.hpp"
#include "schema/job.hpp"

namespace gpurun {

/// The files that are wanted from one blob: a pack, or a single file's content.
struct InputSource {
  struct Part {
    const InputFile* file = nullptr;
    uint64_t offset = 0;
    /// Of the copy, once it is made.
    FileStamp stamp;
  };
  Path blob;
  std::vector<Part> parts;
};

/// Throws Problem::missing_blobs for a damaged blob, and removes it so that it is sent again.
void copy_inputs(std::span<InputSource> sources, const Fd& root, const Path& root_path);

/// Opens the folder, making what is missing. Throws unless `path` is empty or plain.
Fd make_folder_below(const Fd& root, const Path& root_path, std::string_view path);
void require_plain(std::string_view path);

/// In seconds. Inputs are no newer, so that a write shows even on a clock that counts in seconds.
int64_t latest_input_time();
std::array<timespec, 2> modified_at(int64_t seconds);

}  // namespace gpurun
