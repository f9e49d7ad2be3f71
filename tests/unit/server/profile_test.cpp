#include "server/profile/figures.hpp"
#include "server/profile/measurement_files.hpp"
#include "server/profile/summary.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

TEST(Figures, AreWrittenAsNvprofWritesThem) {
  EXPECT_EQ(format_time(0), "0ns");
  EXPECT_EQ(format_time(999), "999ns");
  EXPECT_EQ(format_time(1000), "1.0000us");
  EXPECT_EQ(format_time(99'999'999), "100.00ms");
  EXPECT_EQ(format_time(999'999), "1.0000ms");
  EXPECT_EQ(format_time(1'115'240'000), "1.11524s");
  EXPECT_EQ(format_time(86'400'000'000'000), "86400.0s");
  EXPECT_EQ(format_bytes(512), "512B");
  EXPECT_EQ(format_bytes(4 * k_mib), "4.0000MB");
}

TEST(Figures, KeepANameTextInASpreadsheet) {
  EXPECT_EQ(csv_text("say \"a\", b-c"), "\"say \"\"a\"\", b-c\"");
  EXPECT_EQ(csv_text("=1+1"), "\"'=1+1\"");
  EXPECT_EQ(csv_text(" @SUM(A1)"), "\"' @SUM(A1)\"");
  EXPECT_EQ(csv_text(""), "\"\"");
}

TEST(ProfileNames, AreDemangledOnlyIfMangledAndCannotSteerATerminal) {
  EXPECT_EQ(readable_name({Activity::kernel, "_Z5scalePffi"}), "scale(float*, float, int)");
  EXPECT_EQ(readable_name({Activity::kernel, "f"}), "f");
  EXPECT_EQ(readable_name({Activity::kernel, "_Zoops"}), "_Zoops");
  EXPECT_EQ(readable_name({Activity::range, "a\x1b[2J\nb"}), "a [2J b");
}

TEST(ProfileSummary, MergesKernelsThatReadAlike) {
  const TraceTotals totals{.totals = {{Activity::kernel, "_Z4tickv", 1, 30, 30, 30},
                                      {Activity::kernel, "_ZL4tickv", 2, 30, 10, 20}},
                           .timeline_events = 3,
                           .last = true};
  const ProfileSummary summary = summarize({.state = JobState::succeeded}, totals);
  EXPECT_EQ(to_json(summary.gpu),
            to_json(std::vector<ProfileRow>{
                {{Activity::kernel, "tick()", 3, 60, 10, 30}, 20, 1'000'000}}));
}

TEST(ProfileSummary, IsPartialIfItsRunnerNeverFinished) {
  EXPECT_EQ(summarize({.state = JobState::failed}, {.last = true}).state, ProfileState::complete);
  EXPECT_EQ(summarize({.state = JobState::failed}, {}).state, ProfileState::partial);
}

TEST(MeasurementFiles, TakeARecordTwiceButNoneAfterAGap) {
  const Scratch scratch;
  MeasurementFiles files(scratch / "job");
  const auto store = [&](uint64_t place, int64_t at_ms) {
    const std::string frame = make_frame(GpuSamples{.offset = place * sizeof(GpuSample)},
                                         bytes_of(std::vector<GpuSample>{{.at_ms = at_ms}}));
    const uint64_t growth = files.growth(parse_frame(frame).value());
    files.store(parse_frame(frame).value());
    return growth;
  };
  EXPECT_EQ(store(0, 1000), sizeof(GpuSample));
  store(1, 2000);
  EXPECT_EQ(store(0, 1000), 0);
  store(1'000'000, 9000);
  EXPECT_THAT(history_of(files.samples()).gpus.at(0).at_ms, testing::ElementsAre(1000, 2000));
}

}  // namespace
}  // namespace gpurun
