#include "client/folder/contents.hpp"

#include <set>
#include <thread>

#include "client/folder/pack_groups.hpp"
#include "common/sha256.hpp"
#include "tests/unit/folder/project.hpp"

namespace gpurun {
namespace {

std::vector<SelectedFile> numbered_files(int count, uint64_t size) {
  std::vector<SelectedFile> files(count);
  for (int number = 0; SelectedFile& file : files) {
    file = {.path = formatted("data/{:05}", number++), .stamp = {.size = size}};
  }
  return files;
}

std::set<Strings> grouped_paths(const std::vector<SelectedFile>& files) {
  std::set<Strings> groups;
  for (const auto& group : group_for_packs(files, "")) {
    Strings paths;
    uint64_t size = 0;
    for (const uint32_t place : group) {
      paths.push_back(files[place].path);
      size += files[place].stamp.size;
    }
    EXPECT_LE(size, k_max_pack_size);
    groups.insert(paths);
  }
  return groups;
}

TEST(PackGroups, AreOnlyForManySmallFiles) {
  EXPECT_EQ(grouped_paths(numbered_files(32, 100)).size(), 0);
  EXPECT_EQ(grouped_paths(numbered_files(33, 100)).size(), 1);
  EXPECT_EQ(grouped_paths(numbered_files(100, k_max_packed_size + 1)).size(), 0);
  EXPECT_LT(grouped_paths(numbered_files(5000, 2000)).size(), 50);
}

TEST(PackGroups, MostStayWhenAFileGoes) {
  for (const uint64_t size : {uint64_t{0}, uint64_t{2000}, k_max_packed_size}) {
    std::vector<SelectedFile> files = numbered_files(5000, size);
    const auto before = grouped_paths(files);
    files.erase(files.begin() + 7);
    const auto is_new = [&](const Strings& group) { return !before.contains(group); };
    EXPECT_LE(std::ranges::count_if(grouped_paths(files), is_new), 2) << size;
  }
}

class ContentsTest : public ProjectTest {
 protected:
  void add(const std::string& name, std::string_view content) {
    const Path source = put(name, content);
    selection.files.push_back({source, name, *stamp_of(source)});
  }

  Contents in_new_command() const {
    HashIndex index(home / "hashes", "project");
    Contents contents = hash_selection(selection, index);
    index.save();
    return contents;
  }

  Selection selection{.program = "main"};
};

TEST_F(ContentsTest, APackIsItsFilesEndToEndAndIsRemembered) {
  std::string joined;
  for (int number = 10; number < 50; ++number) {
    add(std::to_string(number), std::to_string(number));
    joined += std::to_string(number);
  }
  add("main", "the program");
  add("script", "#!/bin/sh\r\n");
  std::this_thread::sleep_for(150ms);
  EXPECT_EQ(in_new_command().packs.at(0).sha256, hash_bytes(joined).sha256);

  selection.files[0].stamp = *stamp_of(put("10", "XY"));
  joined.replace(0, 2, "XY");
  std::this_thread::sleep_for(150ms);
  EXPECT_EQ(in_new_command().packs.at(0).sha256, hash_bytes(joined).sha256);

  for (const SelectedFile& file : selection.files) {
    remove_tree(file.source);
  }
  const Contents remembered = in_new_command();
  EXPECT_EQ(remembered.packs.at(0).sha256, hash_bytes(joined).sha256);
  EXPECT_EQ(remembered.files.back().kind, FileKind::script);
}

}  // namespace
}  // namespace gpurun
