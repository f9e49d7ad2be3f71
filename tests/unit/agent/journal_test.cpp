#include "agent/journal.hpp"

#include <future>

#include "agent/allocation_folder.hpp"
#include "common/files.hpp"
#include "schema/journal.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::ElementsAre;

/// Exactly `size` bytes long.
std::string frame_of(size_t size, char fill) {
  return make_frame(Output{}, std::string(size - make_frame(Output{}).size(), fill));
}

std::string read_all(const Path& journal, uint64_t offset = 0) {
  std::string all;
  for (std::string more; !(more = read_journal(journal, offset + all.size())).empty();) {
    all += more;
  }
  return all;
}

TEST(Journal, IsWholeWhereverASegmentEnds) {
  // In the next frame's body, in its header, between two frames, and two segments on.
  for (const size_t first :
       {k_segment_size - 100, k_segment_size - 1, k_segment_size, 2 * k_segment_size + 1}) {
    const Scratch journal;
    JournalWriter writer(journal.path());
    const std::string rest = frame_of(200, 'b') + frame_of(100, 'c');
    writer.append(frame_of(first, 'a'));
    writer.append(rest);
    EXPECT_TRUE(read_all(journal.path()) == frame_of(first, 'a') + rest) << first;
    EXPECT_EQ(read_journal(journal.path(), first), rest) << first;
    EXPECT_EQ(file_size(journal / "0"), k_segment_size);
  }
}

TEST(Journal, HoldsBackATornOrZeroFilledFrameUntilItIsWhole) {
  const Scratch journal;
  const std::string first = frame_of(100, 'a');
  const std::string second = frame_of(100, 'b');
  for (size_t arrived = 0; arrived < second.size(); ++arrived) {
    std::string seen = first + second.substr(0, arrived);
    for (const std::string& tail : {std::string(), std::string(100 - arrived, '\0') + first}) {
      write_file(journal / "0", seen + tail, k_private_file, Durability::cached);
      EXPECT_EQ(read_all(journal.path()), first) << arrived;
    }
  }
  write_file(journal / "0", first + second);
  EXPECT_EQ(read_journal(journal.path(), first.size()), second);
}

TEST(Journal, TrimsOnlySegmentsThatWereReadToTheirEnd) {
  const Scratch journal;
  JournalWriter writer(journal.path());
  writer.append(frame_of(2 * k_segment_size, 'a'));
  writer.append(frame_of(100, 'b'));
  trim_journal(journal.path(), k_segment_size - 1);
  EXPECT_THAT(list_folder(journal.path()), ElementsAre("0", "1", "2"));
  trim_journal(journal.path(), 2 * k_segment_size);
  EXPECT_THAT(list_folder(journal.path()), ElementsAre("2"));
  EXPECT_EQ(read_all(journal.path(), 2 * k_segment_size), frame_of(100, 'b'));
  EXPECT_EQ(writer.read(0), "");
}

TEST(Journal, KeepsWhatItCannotWriteAndWritesItLater) {
  const Scratch journal;
  make_folders(journal / "1");  // Stands in the way of the second segment.
  JournalWriter writer(journal.path());
  const std::string frames = frame_of(k_segment_size + 2 * k_mib, 'a') + frame_of(100, 'b');
  writer.append(frames);
  EXPECT_THAT(writer.failure().value_or(""), testing::HasSubstr("cannot write"));

  std::string mirrored;
  for (std::string more; !(more = writer.read(mirrored.size())).empty();) {
    mirrored += more;
  }
  EXPECT_TRUE(mirrored == frames);

  remove_tree(journal / "1");
  writer.append({});
  EXPECT_FALSE(writer.failure());
  EXPECT_TRUE(read_all(journal.path()) == frames);
  EXPECT_EQ(writer.take_unsynced().files.size(), 2);
  EXPECT_EQ(writer.take_unsynced().files.size(), 0);
}

TEST(Journal, WritesAgainWhatAFailedSyncHasDropped) {
  const Scratch journal;
  JournalWriter writer(journal.path());
  const std::string first = frame_of(100, 'a');
  writer.append(first);
  writer.note_sync(writer.take_unsynced().end, 0);
  writer.append(frame_of(2 * k_mib, 'b'));
  resize_file(journal / "0", first.size());
  writer.note_sync(writer.take_unsynced().end, EDQUOT);
  EXPECT_THAT(writer.failure().value_or(""), testing::HasSubstr("quota"));

  writer.append(frame_of(4 * k_mib, 'c'));
  resize_file(journal / "0", first.size());
  writer.note_sync(writer.take_unsynced().end, EDQUOT);
  writer.append({});
  writer.note_sync(writer.take_unsynced().end, 0);
  EXPECT_FALSE(writer.failure());
  EXPECT_TRUE(read_all(journal.path()) ==
              first + frame_of(2 * k_mib, 'b') + frame_of(4 * k_mib, 'c'));
}

TEST(Journal, StaysFailedIfAFailedSyncHasDroppedMoreThanItKeeps) {
  const Scratch journal;
  JournalWriter writer(journal.path());
  writer.append(frame_of(16 * k_mib, 'a'));
  writer.note_sync(writer.take_unsynced().end, EDQUOT);
  writer.append(frame_of(100, 'b'));
  writer.note_sync(writer.take_unsynced().end, 0);
  EXPECT_THAT(writer.failure().value_or(""), testing::HasSubstr("quota"));
  EXPECT_TRUE(writer.has_gap());
  EXPECT_EQ(writer.synced(), writer.size());
}

class Allocations : public testing::Test {
 protected:
  Allocations() { make_folders(folder.path()); }

  Scratch site;
  AllocationFolder folder{site / "allocations/gpurun-1"};
};

TEST_F(Allocations, AreClaimedByOneOfManyRunners) {
  std::vector<std::future<Claim>> runners(16);
  for (auto& runner : runners) {
    runner = std::async(std::launch::async, &AllocationFolder::claim, folder, std::nullopt);
  }
  std::map<Claim, int> results;
  for (auto& runner : runners) {
    ++results[runner.get()];
  }
  EXPECT_EQ(results, (std::map<Claim, int>{{Claim::won, 1}, {Claim::taken, 15}}));
  EXPECT_FALSE(folder.withdraw());
}

TEST_F(Allocations, StayWithdrawnForEveryRunnerAndRelay) {
  EXPECT_TRUE(folder.withdraw());
  EXPECT_EQ(folder.claim(), Claim::taken);
  EXPECT_TRUE(folder.withdraw());
  folder.remove();
  EXPECT_EQ(folder.claim(), Claim::no_folder);
  EXPECT_FALSE(file_exists(folder.path()));
}

TEST_F(Allocations, GiveEachJobToTheRunnerOrBackToTheGateway) {
  EXPECT_EQ(folder.claim("begun"), Claim::won);
  EXPECT_FALSE(folder.withdraw("begun"));
  EXPECT_TRUE(folder.withdraw("waiting"));
  EXPECT_EQ(folder.claim("waiting"), Claim::taken);
  EXPECT_TRUE(folder.withdraw("waiting"));
  folder.remove();
  EXPECT_FALSE(folder.withdraw("unheard of"));
}

TEST_F(Allocations, GiveEachRelayAnInboxOfItsOwn) {
  std::set<Path> inboxes;
  for (int relay = 0; relay < 12; ++relay) {
    inboxes.insert(folder.new_inbox());
  }
  EXPECT_EQ(inboxes.size(), 12);
  const Path old = folder.path() / "in.9";
  JournalWriter(old).append(make_frame(Dial{}));
  EXPECT_FALSE(folder.inbox_after(old)) << "the newer ones are still empty";
  JournalWriter(folder.path() / "in.10").append(make_frame(Dial{}));
  EXPECT_EQ(folder.inbox_after(old), folder.path() / "in.10");
}

}  // namespace
}  // namespace gpurun
