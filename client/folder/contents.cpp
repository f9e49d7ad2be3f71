#include "client/folder/contents.hpp"

#include <fcntl.h>

#include "client/folder/pack_groups.hpp"
#include "common/parallel.hpp"
#include "common/sha256.hpp"

namespace gpurun {
namespace {

/// Lets the index remember a pack like a file: it is known by its first member, and its version is
/// 128 bits of a hash over all its members' hashes.
FileStamp stamp_of_pack(const Pack& pack, const Selection& selection, const Contents& contents) {
  Sha256 members;
  for (const uint32_t place : pack.files) {
    members.add(contents.files[place].blob.sha256);
  }
  const std::string version = members.finish();
  const auto number_at = [&](size_t start) {
    return static_cast<int64_t>(std::stoull(version.substr(start, 16), nullptr, 16));
  };
  const FileStamp& first = selection.files[pack.files.front()].stamp;
  return {.device = ~first.device,
          .inode = first.inode,
          .size = pack.size,
          .modified_ns = number_at(0),
          .changed_ns = number_at(16)};
}

std::string read_known(const SelectedFile& file, const Blob& blob) {
  std::string bytes = read_at(open_file(file.source, O_RDONLY).get(), 0, blob.size);
  if (hash_bytes(bytes).sha256 != blob.sha256) {
    fail(Problem::conflict, "{} is being written to; submit again when that has ended", file.path);
  }
  return bytes;
}

/// Fills in the contents of the group's files.
Pack make_pack(const std::vector<uint32_t>& group, const Selection& selection, HashIndex& index,
               Contents& contents) {
  Pack pack;
  std::vector<std::optional<std::string>> just_read;
  for (const uint32_t place : group) {
    const SelectedFile& file = selection.files[place];
    std::optional<std::string> bytes;
    const FileContent& content = contents.files[place] = index.content_of(file, &bytes);
    if (content.kind != FileKind::script && content.blob.size == file.stamp.size) {
      pack.files.push_back(place);
      pack.size += content.blob.size;
      just_read.push_back(std::move(bytes));
    }
  }
  if (pack.files.empty()) {
    return pack;
  }
  const FileStamp stamp = stamp_of_pack(pack, selection, contents);
  if (const auto known = index.find(stamp)) {
    pack.sha256 = known->blob.sha256;
    return pack;
  }
  Sha256 hash;
  for (size_t member = 0; const uint32_t place : pack.files) {
    const auto& bytes = just_read[member++];
    hash.add(bytes ? *bytes : read_known(selection.files[place], contents.files[place].blob));
  }
  pack.sha256 = hash.finish();
  index.learn(stamp, {.blob = {pack.sha256, pack.size}});
  return pack;
}

}  // namespace

Contents hash_selection(const Selection& selection, HashIndex& index) {
  const auto groups = group_for_packs(selection.files, selection.program);
  Contents contents{std::vector<FileContent>(selection.files.size()),
                    std::vector<Pack>(groups.size())};
  in_parallel(groups.size(), [&](size_t number) {
    contents.packs[number] = make_pack(groups[number], selection, index, contents);
  });
  std::erase_if(contents.packs, [](const Pack& pack) { return pack.files.size() < 2; });

  std::vector<size_t> rest;
  for (size_t place = 0; place < contents.files.size(); ++place) {
    if (contents.files[place].blob.sha256.empty()) {
      rest.push_back(place);
    }
  }
  in_parallel(rest.size(), [&](size_t number) {
    contents.files[rest[number]] = index.content_of(selection.files[rest[number]]);
  });
  return contents;
}

}  // namespace gpurun
