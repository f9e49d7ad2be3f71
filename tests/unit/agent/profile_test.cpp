#include "agent/profile/gpu_sampler.hpp"
#include "agent/profile/trace_digest.hpp"
#include "agent/runner/tool_search.hpp"
#include "common/files.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string traced(const std::vector<TraceRecord>& records) {
  return std::string(bytes_of(records));
}

std::string traced_name(const std::string& text) {
  return traced({{.bytes = text.size(), .kind = RecordKind::name}}) + text;
}

TraceDigest started_digest() {
  TraceDigest digest;
  digest.take(traced({{.kind = RecordKind::started}}));
  return digest;
}

TEST(TraceDigest, GivesTheSameTotalsWhereverTheBytesAreCut) {
  const std::string trace = read_file(GPURUN_SOURCE_DIR "/tests/traces/fft.trace").value();
  TraceDigest whole;
  whole.take(trace);
  TraceDigest bytewise;
  for (const char& byte : trace) {
    bytewise.take({&byte, 1});
  }
  EXPECT_EQ(whole.totals().totals.size(), 33);
  EXPECT_EQ(to_json(bytewise.totals()), to_json(whole.totals()));
}

TEST(TraceDigest, PairsTheHalvesOfARangeInEitherOrder) {
  TraceDigest digest = started_digest();
  digest.take(traced_name("step") +
              traced({{.start = 90, .correlation = 1, .kind = RecordKind::range_end},
                      {.start = 20, .correlation = 1, .kind = RecordKind::range_start},
                      {.start = 95, .correlation = 2, .kind = RecordKind::range_start}}));
  digest.finish();
  ASSERT_EQ(digest.events().size(), 1);
  EXPECT_EQ(digest.events()[0].start, 20);
  EXPECT_EQ(digest.totals().totals.at(0).total_ns, 70);
  EXPECT_EQ(digest.totals().unfinished, 1);
}

TEST(TraceDigest, CountsEndlessNamesUnderOne) {
  TraceDigest digest = started_digest();
  for (int step = 0; step < 1000; ++step) {
    digest.take(traced_name(formatted("{:4000}", step)) + traced({{.duration = 1}}));
  }
  const std::vector<ActivityTotal>& totals = digest.totals().totals;
  EXPECT_LT(totals.size(), 600);
  EXPECT_EQ(totals.back().name, "[all other names]");
  EXPECT_EQ(totals.back().calls, 1000 - (totals.size() - 1));
}

TEST(TraceDigest, GoesOnAfterBytesThatAreNoRecords) {
  TraceDigest digest = started_digest();
  digest.take(std::string(1000, 'x'));
  digest.take(traced({{.bytes = UINT64_MAX, .kind = RecordKind::name}}));
  digest.take(traced_name("kernel") + traced({{.duration = 5}}));
  EXPECT_GT(digest.totals().dropped, 0);
  EXPECT_EQ(digest.totals().totals.at(0).total_ns, 5);
}

TEST(TimelineThinner, KeepsSomeOfEveryPartOfALongJob) {
  constexpr uint64_t k_events = 20'000'000;
  TimelineThinner thinner;
  std::array<uint64_t, 10> kept{};
  for (uint64_t event = 0; event < k_events; ++event) {
    kept.at(event * kept.size() / k_events) += thinner.keeps({.start = event * 2000}) ? 1 : 0;
  }
  EXPECT_GT(kept.front(), TimelineThinner::k_whole_events);
  EXPECT_LT(kept.front(), TimelineThinner::k_whole_events + 200'000);
  EXPECT_THAT(std::span(kept).subspan(1),
              testing::Each(testing::AllOf(testing::Gt(1000), testing::Lt(50'000))));
  EXPECT_TRUE(thinner.keeps({.start = 1'500'000, .duration = 10'000'000'000}));
}

TEST(PackedEvents, ComeBackUpToATornPiece) {
  const std::vector<TraceRecord> events = {{.start = 900, .correlation = 7},
                                           {.start = 100, .correlation = 3, .grid_x = 5}};
  const std::string piece = pack_events(events);
  const auto unpacked = unpack_events(piece + piece + piece.substr(0, piece.size() - 1), 100);
  EXPECT_EQ(bytes_of(unpacked), traced(events) + traced(events));
}

TEST(GpuReadings, GetCoarserWithEveryHourAndKeepThePeak) {
  GpuReadings readings;
  for (int second = 0; second < 3 * 3600; ++second) {
    readings.take(second % 3 == 1 ? "0, 90, 800, 300.5" : "0, 0, 100, 60.0", Duration(second));
  }
  EXPECT_EQ(readings.samples().size(), 3600 + 1800 + 1200);
  EXPECT_EQ(readings.samples().back().use_percent, 30);
  EXPECT_EQ(readings.samples().back().memory_mib, 800);
  EXPECT_EQ(readings.peaks(), (GpuPeaks{90, ByteSize{800 * k_mib}, 300}));
}

TEST(GpuReadings, CallOnlyThoseIdleThatCanTellAndNeverWorked) {
  GpuReadings readings;
  for (int second = 0; second < GpuReadings::k_idle_readings; ++second) {
    EXPECT_THAT(readings.idle_gpus(), IsEmpty());
    readings.take(second == 9 ? "0, 1, 500, 70" : "0, 0, 500, 70", Duration(second));
    readings.take("1, 0, 0, 70", Duration(second));
    readings.take("2, [N/A], 0, [N/A]", Duration(second));
    readings.take("Unable to determine the device handle", Duration(second));
  }
  EXPECT_THAT(readings.idle_gpus(), ElementsAre("1"));
}

TEST(Cupti, TheNewestThatTheDriverCanServeIsTriedFirst) {
  const std::vector<FoundCupti> found = {
      {{11, 8}, "old"}, {{12}, "node's"}, {{13}, "too new"}, {{12}, "laptop's"}};
  EXPECT_THAT(best_cuptis_first(found, {.driver = "535.104.05"}),
              ElementsAre("node's", "laptop's", "old", "too new"));
  EXPECT_EQ(cupti_release("libcupti.so.11.8"), (Version{11, 8}));
  EXPECT_FALSE(cupti_release("libcupti.so.10.2"));
  EXPECT_FALSE(cupti_release("libcupti.so.2025.3.1"));
}

}  // namespace
}  // namespace gpurun
