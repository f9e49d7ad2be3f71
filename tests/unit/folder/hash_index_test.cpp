#include "client/folder/hash_index.hpp"

#include <thread>

#include "common/sha256.hpp"
#include "tests/unit/folder/project.hpp"

namespace gpurun {
namespace {

class HashIndexTest : public ProjectTest {
 protected:
  SelectedFile settled(const std::string& name, std::string_view content) const {
    const Path source = put(name, content);
    std::this_thread::sleep_for(150ms);
    return {source, name, *stamp_of(source)};
  }

  FileContent in_new_command(const SelectedFile& file, const Path& key = "project") const {
    HashIndex index(state, key);
    FileContent content = index.content_of(file);
    index.save();
    return content;
  }

  Path state = home / "hashes";
};

TEST_F(HashIndexTest, DoesNotOpenAKnownFile) {
  const SelectedFile file = settled("run", "#!/bin/sh\n");
  in_new_command(file);
  in_new_command(settled("other", "data"));
  remove_tree(file.source);
  EXPECT_EQ(in_new_command(file).blob.sha256, hash_bytes("#!/bin/sh\n").sha256);
  EXPECT_EQ(in_new_command(file).kind, FileKind::script);
}

TEST_F(HashIndexTest, ReadsAgainAfterAChangeOrDamage) {
  SelectedFile file = settled("data", "one");
  in_new_command(file);
  put("data", "two");
  SelectedFile changed = file;
  ++changed.stamp.changed_ns;
  EXPECT_EQ(in_new_command(changed).blob.sha256, hash_bytes("two").sha256);
  std::filesystem::resize_file(state / list_folder(state).front(), 40);
  EXPECT_EQ(in_new_command(file).blob.sha256, hash_bytes("two").sha256);
}

TEST_F(HashIndexTest, KeepsTheIndexesOfRecentProjectsOnly) {
  const SelectedFile file = settled("data", "one");
  for (int number = 0; number < 70; ++number) {
    in_new_command(file, std::to_string(number));
  }
  EXPECT_EQ(list_folder(state).size(), 64);
}

}  // namespace
}  // namespace gpurun
