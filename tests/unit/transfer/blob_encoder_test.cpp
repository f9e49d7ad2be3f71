#include "tests/unit/transfer/transfer_fixture.hpp"

namespace gpurun {
namespace {

using Encoder = TransferTest;

TEST_F(Encoder, SendsEverySizeWithLittleOverhead) {
  for (const size_t size : {size_t{0}, size_t{1}, 128 * k_kib, (128 * k_kib) + 1, k_max_body,
                            k_max_body + 1, k_max_stretch + 1}) {
    EXPECT_LT(send({{local(noise(size, size))}}), size + (size / 1000) + 500) << size;
  }
}

TEST_F(Encoder, CompressesAFileThatHasNoBase) {
  EXPECT_LT(send({{local(std::string(9 * k_mib, 'x') + "end")}}), 4 * k_kib);
}

TEST_F(Encoder, BatchesSmallFilesWithoutTheirHashes) {
  std::vector<OutgoingBlob> files(1200);
  for (int number = 0; OutgoingBlob& file : files) {
    file.target = local(formatted("sample {}\n", ++number));
  }
  files.push_back(files.back());
  EXPECT_EQ(messages_for(files).size(), 2);
  EXPECT_LT(send(files), 10 * files.size());
  EXPECT_THAT(PartialBlob::list(folder), testing::IsEmpty());
}

TEST_F(Encoder, SendsASmallEditAsASmallDelta) {
  std::string content = noise(k_mib, 1);
  const LocalBlob base = shared(content);
  content.insert(1000, "inserted").erase(700'000, 5000);
  EXPECT_LT(send({{local(content), base}}), k_kib);
}

TEST_F(Encoder, FollowsLargeInsertionsAndRemovals) {
  std::string content = noise(24 * k_mib, 1);
  const LocalBlob base = shared(content);
  content.erase(9 * k_mib, 10 * k_mib).insert(k_mib, noise(5 * k_mib, 2));
  EXPECT_LT(send({{local(content), base}}), (5 * k_mib) + (32 * k_kib));
}

TEST_F(Encoder, FollowsSectionsThatHaveMoved) {
  const std::string before = noise(20'000'000, 1);
  std::string after;
  for (const size_t section : {19, 3, 11, 0, 1, 15, 7, 18, 2, 12}) {
    after += before.substr(section * 1'000'000, 1'000'000);
  }
  EXPECT_LT(send({{local(after), shared(before)}}), 32 * k_kib);
}

TEST_F(Encoder, CopesWithABaseThatIsOfNoUse) {
  uint64_t seed = 0;
  for (const std::string& base : {std::string(), noise(10, 100), std::string(3 * k_mib, '\0')}) {
    EXPECT_LT(send({{local(noise(5 * k_mib, ++seed)), shared(base)}}), (5 * k_mib) + (8 * k_kib));
  }
}

TEST_F(Encoder, DoesWithoutABaseThatItHasLost) {
  const LocalBlob base = local(noise(k_mib, 1));
  remove_tree(base.path);
  EXPECT_GT(send({{local(noise(k_mib, 1) + "more"), base}}), k_mib);
}

TEST_F(Encoder, NamesItsOwnDamagedFile) {
  for (const size_t size : {size_t{100}, k_mib}) {
    const LocalBlob file = local(noise(size, 1));
    write_file(file.path, "short");
    EXPECT_THAT(error_from([&] { messages_for({{file}}); }),
                testing::HasSubstr(file.path.string() + " is damaged"));
  }
}

}  // namespace
}  // namespace gpurun
