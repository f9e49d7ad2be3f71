// What the gateway knows about a site's queue and nodes, and where that sends a job.
#include "server/jobs/placement.hpp"
#include "server/sites/node_catalog.hpp"
#include "server/sites/queue_watch.hpp"
#include "server/store/migrations.hpp"
#include "tests/unit/common/waiting.hpp"
#include "tests/unit/fit/cases.hpp"

namespace gpurun {
namespace {

class QueueWatches : public testing::Test {
 protected:
  QueueWatches() {
    queue->set_interval(24h);  // So that it asks only when it is told to.
    queue->watch("a", [this] { ++answers; });
    queue->watch("b", [] {});
  }
  void TearDown() override {
    queue->forget("a");
    queue->forget("b");
  }

  Task<std::vector<QueueEntry>> list(Strings names) {
    asked.push_back(std::move(names));
    const auto answer = listing;
    while (stalled) {
      co_await sleep_for(1ms);
    }
    if (!answer) {
      fail(Problem::system, "the scheduler is down");
    }
    co_return *answer;
  }

  bool refresh(std::optional<std::vector<QueueEntry>> next) {
    listing = std::move(next);
    return result_of(queue->refresh(0s));
  }

  std::optional<std::vector<QueueEntry>> listing;
  bool stalled = false;
  std::vector<Strings> asked;
  int answers = 0;
  std::shared_ptr<QueueWatch> queue =
      std::make_shared<QueueWatch>(std::bind_front(&QueueWatches::list, this));
};

TEST_F(QueueWatches, AskOnceForAllAndKeepTheLiveliestOfAName) {
  ASSERT_TRUE(refresh({{{"a", "1", QueueState::ended},
                        {"a", "2", QueueState::running},
                        {"a", "3", QueueState::waiting},
                        {"c", "4", QueueState::running}}}));
  EXPECT_THAT(asked, ElementsAre(Strings{"a", "b"}));
  EXPECT_EQ(queue->view("a").entry.value().id, "2");
  EXPECT_FALSE(queue->view("b").entry);
}

TEST_F(QueueWatches, CountAbsencesInARowButNoFailedQuery) {
  refresh({{{"a", "1"}}});
  refresh(std::vector<QueueEntry>());
  EXPECT_FALSE(refresh(std::nullopt));
  EXPECT_EQ(queue->view("a").absences, 1);
  EXPECT_EQ(answers, 2);
  refresh({{{"a", "1"}}});
  EXPECT_EQ(queue->view("a").absences, 0);
  EXPECT_EQ(queue->view("b").absences, 3);
}

TEST_F(QueueWatches, DoNotPassAnOlderQueryForAFreshOne) {
  stalled = true;
  listing = {{"a", "1", QueueState::running}};
  std::optional<bool> earlier;
  spawn(store_in(earlier, queue->refresh(0s)));
  ASSERT_TRUE(eventually([&] { return !asked.empty(); }));
  const Alarm answer(10ms, [&] { stalled = false; });
  refresh({{{"a", "1", QueueState::ended}}});
  EXPECT_EQ(queue->view("a").entry.value().state, QueueState::ended);
  EXPECT_EQ(earlier, true);
}

NodeFacts node_called(const std::string& host, const std::string& gpu,
                      const std::string& driver = "580.65.06") {
  NodeFacts node = node_with(gpu, driver);
  node.host = host;
  return node;
}

class Catalogs : public testing::Test {
 protected:
  Catalogs() {
    site.partition = "gpu";
    survey({{.name = "cpu"},
            {.name = "big", .gpu_types = {"h100"}},
            {.name = "gpu", .gpu_types = {"v100", "a100"}}});
  }

  void survey(const std::vector<Partition>& partitions) {
    catalog.take_survey("hpc", site, {.partitions = partitions});
  }

  void learn(const NodeFacts& node, bool probed = false) {
    catalog.learn("hpc", site, {"gpu"}, node, probed);
  }

  /// As "PARTITION/TYPE HOST...".
  Strings kinds() const {
    Strings lines;
    for (const NodeKind& kind : catalog.kinds("hpc", site)) {
      lines.push_back(kind.partition.value_or("") + "/" + kind.gpu_type.value_or(""));
      for (const NodeFacts& node : kind.seen) {
        lines.back() += " " + node.host;
      }
    }
    return lines;
  }

  JobPlacement place(const ProgramNeeds& needs, const Resources& resources = {},
                     Duration later = 0s) const {
    return place_job({.needs = needs, .resources = resources}, site, false,
                     catalog.kinds("hpc", site), wall_clock() + later);
  }

  static ProgramNeeds built_for(const std::string& sass) {
    return {.facts = built_with("12.4", {{sass}}), .name = "a.out"};
  }

  Scratch scratch;
  Database database{scratch / "gpurun.db", schema_migrations()};
  NodeCatalog catalog{database};
  SiteSettings site;
};

TEST_F(Catalogs, FileANodeUnderTheKindThatItsGpuTells) {
  learn(node_called("n1", "NVIDIA A100-SXM4-80GB"));
  EXPECT_THAT(kinds(), ElementsAre("gpu/v100", "gpu/a100 n1", "big/h100"));
  survey({{.name = "gpu", .gpu_types = {"a100"}}});
  EXPECT_THAT(kinds(), ElementsAre("gpu/a100 n1"));
  EXPECT_FALSE(catalog.needs_survey("hpc"));
  catalog.forget("hpc");
  EXPECT_TRUE(catalog.needs_survey("hpc"));
}

TEST_F(Catalogs, KeepOneSightingOfNodesThatAreAlike) {
  learn(node_called("n1", "A100"));
  learn(node_called("n2", "A100"));
  learn(node_called("n3", "A100", "525.105.17"));
  EXPECT_THAT(kinds(), Contains("gpu/a100 n3 n2"));
  learn(node_called("n3", "A100", "550.54.15"));
  EXPECT_THAT(kinds(), Contains("gpu/a100 n3 n2")) << "an upgraded node is still one node";
  learn(node_called("n4", "A100", "570.86.10"), true);
  EXPECT_THAT(kinds(), Contains("gpu/a100 n4"));
}

TEST_F(Catalogs, SteerPastTheSitesDefaultButNeverPastTheUsersChoice) {
  EXPECT_EQ(place(built_for("sm_80")).place, (Placement{"gpu", "a100"}));
  EXPECT_EQ(place(built_for("sm_90")).place, (Placement{"big", "h100"}));
  EXPECT_THAT(error_from([&] { place(built_for("sm_90"), {.partition = "gpu"}); }),
              AllOf(HasSubstr("--partition big"), HasSubstr("--no-check")));
}

TEST_F(Catalogs, RefuseOnlyOnFreshFactsAndAStrictCheck) {
  NodeFacts arm = node_called("n1", "A100");
  arm.architecture = "aarch64";
  learn(arm);
  ProgramNeeds needs = built_for("sm_80");
  const Resources a100{.gpu_type = "a100"};
  EXPECT_THAT(error_from([&] { place(needs, a100); }), HasSubstr("aarch64"));
  EXPECT_EQ(error_from([&] { place(needs, a100, k_facts_lifetime); }), "");
  for (const FitCheck check : {FitCheck::advisory, FitCheck::off}) {
    needs.check = check;
    EXPECT_EQ(error_from([&] { place(needs, a100); }), "");
  }
}

TEST_F(Catalogs, LeaveGlibcAtHomeOnlyIfEveryNodeIsKnownToDoWithout) {
  ProgramNeeds needs = built_for("sm_80");
  needs.libraries = {{"libmine.so", LibraryKind::own, Blob{}},
                     {"libc.so.6", LibraryKind::glibc, Blob{}},
                     {"libcuda.so.1", LibraryKind::driver}};
  needs.glibc = "2.17";
  EXPECT_THAT(place(needs).ship, ElementsAre("libmine.so", "libc.so.6"));
  learn(node_called("n1", "A100"));
  EXPECT_THAT(place(needs).ship, ElementsAre("libmine.so"));
  EXPECT_THAT(place(needs).keep, Contains("libc.so.6"));
  needs.glibc = "2.34";
  EXPECT_THAT(place(needs).ship, Contains("libc.so.6"));
}

}  // namespace
}  // namespace gpurun
