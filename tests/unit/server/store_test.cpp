// The gateway's state on disk, across upgrades and crashes.
#include "common/files.hpp"
#include "server/store/job_store.hpp"
#include "server/store/migrations.hpp"
#include "server/store/output_log.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Migrations : public testing::Test {
 protected:
  Migrations() { rows({k_create}, "INSERT INTO notes VALUES ('kept')"); }

  std::vector<Strings> rows(const std::vector<const char*>& steps, const std::string& sql) const {
    return Database(scratch / "gpurun.db", steps).execute(sql);
  }

  static constexpr const char* k_create = "CREATE TABLE notes (text TEXT)";
  static constexpr const char* k_widen = "ALTER TABLE notes ADD COLUMN size INTEGER DEFAULT 7";
  Scratch scratch;
};

TEST_F(Migrations, RunOnceEachAndKeepTheData) {
  for (int start = 0; start < 2; ++start) {
    EXPECT_THAT(rows({k_create, k_widen}, "SELECT * FROM notes"),
                ElementsAre(Strings{"kept", "7"}));
  }
  EXPECT_THAT(rows({k_create, k_widen}, "PRAGMA journal_mode"), ElementsAre(Strings{"wal"}));
}

TEST_F(Migrations, RefuseADatabaseFromANewerGpurun) {
  rows({k_create, k_widen}, "SELECT 1");
  EXPECT_THAT(error_from([&] { rows({k_create}, "SELECT 1"); }), HasSubstr("upgrade gpurun"));
}

TEST_F(Migrations, UndoAllOfAStepThatFailsAndKeepThoseBefore) {
  EXPECT_THAT(error_from([&] {
                rows({k_create, k_widen, "DELETE FROM notes; DROP TABLE absent"}, "SELECT 1");
              }),
              HasSubstr("no such table"));
  EXPECT_THAT(rows({k_create, k_widen}, "SELECT * FROM notes"), ElementsAre(Strings{"kept", "7"}));
}

class JobStores : public testing::Test {
 protected:
  std::string add(const Strings& hashes, const std::optional<std::string>& key = std::nullopt) {
    JobDetail job;
    for (const auto& hash : hashes) {
      job.spec.files.push_back({{hash}, hash});
    }
    store.together([&] {
      store.save(AllocationRecord{.name = join(hashes, "")});
      store.insert(job, key);
    });
    return job.id;
  }

  Scratch scratch;
  Database database{scratch / "gpurun.db", schema_migrations()};
  JobStore store{database};
};

TEST_F(JobStores, HoldOneJobForOneRequest) {
  const std::string id = add({"a"}, "key");
  EXPECT_THAT(error_from([&] { add({"b"}, "key"); }), HasSubstr("UNIQUE"));
  EXPECT_EQ(store.id_of_request("key"), id);
  EXPECT_EQ(store.allocations().size(), 1);
  EXPECT_THAT(store.remove(add({"b"})), ElementsAre("b"));
}

TEST_F(JobStores, FreeOnlyUnsharedBlobsAndNeverReuseAnId) {
  add({"shared"});
  const std::string id = add({"shared", "own"});
  EXPECT_THAT(store.remove(id), ElementsAre("own"));
  EXPECT_NE(add({"next"}), id);
}

TEST_F(JobStores, KeepASetOfBlobsUntilItsLastJobGoes) {
  const std::string first = add({"a", "b"});
  const std::string second = add({"a", "b"});
  EXPECT_THAT(store.remove(first), ElementsAre());
  EXPECT_THAT(store.remove(second), ElementsAre("a", "b"));
}

TEST_F(JobStores, SyncAgainAfterAChangeThatWasOnlyCached) {
  const auto mode_within = [&](Durability outer, Durability inner) {
    std::string mode;
    const auto look = [&] { mode = database.execute("SELECT * FROM pragma_synchronous")[0][0]; };
    store.together([&] { store.together(look, inner); }, outer);
    return mode;
  };
  const std::string normal = "1";
  const std::string full = "2";
  EXPECT_EQ(mode_within(Durability::cached, Durability::cached), normal);
  EXPECT_EQ(database.execute("SELECT * FROM pragma_synchronous")[0][0], full);
  EXPECT_EQ(mode_within(Durability::synced, Durability::cached), full);
}

/// As "out:TEXT" and "err:TEXT".
Strings runs_of(const OutputLog& log) {
  Strings runs;
  for (uint64_t offset = 0; offset < log.size();) {
    const OutputLog::Run run = log.run_at(offset);
    runs.push_back(formatted("{}:{}", name_of(run.stream), log.read(offset, run.end - offset)));
    offset = run.end;
  }
  return runs;
}

/// Letters go to stdout and digits to stderr, one at a time.
void print(OutputLog& log, std::string_view text) {
  for (const char& letter : text) {
    log.append(letter > '9' ? OutputStream::out : OutputStream::err, {&letter, 1});
  }
}

Task<int> sync_and_end(OutputLog& log) {
  co_await log.sync();
  co_return 0;
}

void sync(OutputLog& log) {
  run_event_loop(sync_and_end(log));
}

TEST_F(JobStores, KeepAShortOutputThatHasNoFiles) {
  OutputLog log(scratch / "1", 0);
  print(log, "1a\xff");
  log.append(OutputStream::out, "\xfe");
  const std::string id = add({"a"});
  store.save_output(id, log.in_memory().value());
  EXPECT_EQ(runs_of(OutputLog(log.folder(), store.output(id).value())), runs_of(log));
  EXPECT_FALSE(file_exists(scratch / "1"));
}

TEST(OutputLog, MovesToFilesWhenItGrows) {
  const Scratch scratch;
  OutputLog log(scratch.path(), 0);
  print(log, "1a2");
  const std::string flood(k_mib, 'x');
  log.append(OutputStream::out, flood);
  EXPECT_FALSE(log.in_memory());
  EXPECT_TRUE(runs_of(OutputLog(scratch.path(), log.size())) ==
              (Strings{"err:1", "out:a", "err:2", "out:" + flood}));
}

TEST(OutputLog, IsTheSameAfterACrashAndAReplayFromAnyCheckpoint) {
  const std::string_view text = "12ab3c45d";
  for (size_t checkpoint = 0; checkpoint <= text.size(); ++checkpoint) {
    const Scratch scratch;
    OutputLog before(scratch / "1", 0);
    print(before, text);
    sync(before);
    OutputLog after(scratch / "1", checkpoint);
    print(after, text.substr(checkpoint));
    EXPECT_THAT(runs_of(after),
                ElementsAre("err:12", "out:ab", "err:3", "out:c", "err:45", "out:d"))
        << checkpoint;
  }
}

TEST(OutputLog, DropsTheZerosThatAPowerCutLeaves) {
  for (const std::string_view text : {"ab12", "12", "ab"}) {
    const Scratch scratch;
    OutputLog before(scratch.path(), 0);
    print(before, text);
    sync(before);
    const Strings synced = runs_of(before);
    for (const Path& file : {scratch / "output", scratch / "switches"}) {
      resize_file(file, file_size(file) + 19);
    }
    EXPECT_EQ(runs_of(OutputLog(scratch.path(), text.size())), synced);
  }
}

TEST(OutputLog, NeverPassesAShortFileForTheOutput) {
  const Scratch scratch;
  OutputLog log(scratch.path(), 0);
  print(log, "abc");
  sync(log);
  resize_file(scratch / "output", 2);
  EXPECT_THAT(error_from([&] { runs_of(log); }), HasSubstr("cut short"));
}

}  // namespace
}  // namespace gpurun
