#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "tests/unit/transfer/transfer_fixture.hpp"

namespace gpurun {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Cache : TransferTest {
  uint64_t received() const { return cache.find({{large.blob}}).blobs.at(0).received; }

  static void last_used(const Path& path, Duration ago) {
    const timespec then{.tv_sec = time(nullptr) - ago.count()};
    ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), std::array{then, then}.data(), 0), 0);
  }

  Blob blob_used(Duration ago) const {
    const Blob blob = shared(noise(100 * k_kib, ago.count())).blob;
    last_used(cache.path_of(blob.sha256), ago);
    return blob;
  }

  LocalBlob large = local(noise(4 * k_max_body, 0));
  std::vector<BlobMessage> pieces = messages_for({{large}});
};

TEST_F(Cache, NamesABlobOnlyWhenItIsWholeAndTakesRepeats) {
  for (const BlobMessage& piece : pieces) {
    EXPECT_EQ(cache.find({{large.blob, large.blob}}).blobs.size(), 1);
    EXPECT_THAT(list_folder(folder), testing::Not(testing::Contains(large.blob.sha256)));
    cache.take(piece.frame());
    cache.take(piece.frame());
  }
  EXPECT_THAT(cache.find({{large.blob}}).blobs, IsEmpty());
  EXPECT_EQ(status(cache.path_of(large.blob.sha256)).permissions(), std::filesystem::perms(0500));
  EXPECT_THAT(PartialBlob::list(folder), IsEmpty());
}

TEST_F(Cache, ResumesWhatAnotherProcessBegan) {
  BlobCache(folder).take(pieces[0].frame());
  EXPECT_EQ(received(), pieces[0].progress);
  EXPECT_LT(send({{.target = large, .offset = received()}}), (3 * k_max_body) + k_kib);
}

TEST_F(Cache, ResumesADelta) {
  const std::string before = noise(9 * k_mib, 1);
  OutgoingBlob delta{local("new" + before), shared(before)};
  BlobCache(folder).take(messages_for({delta})[0].frame());
  delta.offset = cache.find({{delta.target.blob}}).blobs.at(0).received;
  EXPECT_GT(delta.offset, 0);
  EXPECT_LT(send({delta}), 4 * k_kib);
}

TEST_F(Cache, TwoWritersTakeOnePartialFileInTurn) {
  BlobCache other(folder);
  cache.take(pieces[0].frame());
  other.take(pieces[1].frame());
  cache.take(pieces[1].frame());
  cache.take(pieces[2].frame());
  EXPECT_EQ(PartialBlob::list(folder).size(), 1);
  other.take(pieces[3].frame());
  EXPECT_TRUE(read_file(cache.path_of(large.blob.sha256)) == read_file(large.path));
}

TEST_F(Cache, AsksAgainAfterAGapAndKeepsTheStart) {
  cache.take(pieces[0].frame());
  EXPECT_EQ(problem_from([&] { cache.take(pieces[2].frame()); }), Problem::missing_blobs);
  EXPECT_EQ(received(), pieces[0].progress);
}

TEST_F(Cache, StartsOverIfAPowerCutSpoiltThePartialFile) {
  BlobCache(folder).take(pieces[0].frame());
  write_file(PartialBlob::list(folder).at(0).path, std::string(large.blob.size, '\0'));
  EXPECT_EQ(problem_from([&] { send({{.target = large, .offset = received()}}); }),
            Problem::missing_blobs);
  EXPECT_EQ(received(), 0);
}

TEST_F(Cache, AsksAgainIfTheBaseIsMissingOrDamaged) {
  const OutgoingBlob delta{local(noise(large.blob.size, 0) + "more"), large};
  EXPECT_EQ(problem_from([&] { send({delta}); }), Problem::missing_blobs);
  write_file(cache.path_of(large.blob.sha256), noise(large.blob.size, 1));
  EXPECT_EQ(problem_from([&] { send({delta}); }), Problem::missing_blobs);
  EXPECT_FALSE(cache.has(large.blob));
}

TEST_F(Cache, KeepsItsBaseIfTheSendersIsDamaged) {
  send({{large}});
  write_file(large.path, noise(large.blob.size, 1));
  const OutgoingBlob delta{local(noise(large.blob.size, 1) + "more"), large};
  EXPECT_EQ(problem_from([&] { send({delta}); }), Problem::missing_blobs);
  EXPECT_TRUE(cache.has(large.blob));
}

TEST_F(Cache, RefusesMalformedMessagesAndKeepsNothing) {
  const Blob blob = hash_bytes("right");
  const std::string body = Compressor().compress("wrong").body;
  for (const std::string& frame : {
           make_frame(BlobPiece{blob, 0, 5}, body),
           make_frame(BlobPiece{blob, 0, 5}, "not zstd"),
           make_frame(BlobPiece{blob, 1, 5}, body),
           make_frame(BlobPiece{{"../name", 5}, 0, 5}, body),
           make_frame(BlobPiece{{blob.sha256, 64 * k_gib}, 0, 64 * k_gib}, body),
           make_frame(BlobPiece{blob, 0, 5, BaseRange{large.blob, large.blob.size, 1}}, body),
           make_frame(BlobBatch{{2, 4}}, body),
           make_frame(FindBlobs{}),
       }) {
    EXPECT_EQ(problem_from([&] { cache.take(parse_frame(frame).value()); }), Problem::invalid);
  }
  EXPECT_THAT(list_folder(folder), ElementsAre("partial"));
  EXPECT_THAT(PartialBlob::list(folder), IsEmpty());
}

TEST_F(Cache, NamesTheFolderAndCauseWhenItCannotWrite) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{k_mib, before.rlim_max};
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = error_from([&] { send({{large}}); });
  setrlimit(RLIMIT_FSIZE, &before);
  std::ignore = signal(SIGXFSZ, handler);
  EXPECT_EQ(message, formatted("cannot write in {}: {}", folder, describe_errno(EFBIG)));
  EXPECT_THAT(PartialBlob::list(folder), IsEmpty());
}

TEST_F(Cache, StoresOnlyTheAnnouncedBytes) {
  const Blob blob = hash_bytes("one two");
  const auto store = [&](std::array<std::string_view, 3> parts) {
    size_t next = 0;
    return problem_from([&] { cache.store(blob, [&] { return parts.at(next++); }); });
  };
  EXPECT_EQ(store({"one "}), Problem::invalid);
  EXPECT_EQ(store({"one ", "two three"}), Problem::invalid);
  EXPECT_FALSE(cache.has(blob));
  EXPECT_EQ(store({"one ", "two"}), std::nullopt);
  EXPECT_EQ(read_file(cache.path_of(blob.sha256)), "one two");
  cache.remove({blob.sha256});
  EXPECT_FALSE(cache.has(blob));
}

TEST_F(Cache, TrimsTheOldestButNothingNeededOrRecent) {
  const Blob needed = blob_used(5h);
  const Blob touched = blob_used(4h);
  const Blob oldest = blob_used(3h);
  const Blob old = blob_used(2h);
  blob_used(9min);
  cache.touch({touched});
  int asked = 0;
  const auto ask = [&] {
    ++asked;
    return std::set{needed.sha256};
  };
  EXPECT_THAT(cache.trim(500 * k_kib, ask), IsEmpty());
  EXPECT_EQ(asked, 0);
  EXPECT_THAT(cache.trim(400 * k_kib, ask), ElementsAre(oldest.sha256));
  EXPECT_EQ(asked, 1);
  EXPECT_FALSE(cache.has(oldest));
  EXPECT_THAT(cache.trim(0, ask), ElementsAre(old.sha256));
}

TEST_F(Cache, TrimsAnAbandonedUploadButNotALiveOne) {
  const auto none = [] { return std::set<std::string>(); };
  cache.take(pieces[0].frame());
  cache.trim(0, none);
  last_used(PartialBlob::list(folder).at(0).path, 1h);
  EXPECT_THAT(cache.trim(0, none), IsEmpty());
  EXPECT_EQ(received(), 0);
}

}  // namespace
}  // namespace gpurun
