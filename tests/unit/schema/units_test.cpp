#include "schema/units.hpp"

#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::HasSubstr;

TEST(Durations, AreReadAsPeopleAndSchedulersWriteThem) {
  const std::map<std::string, Duration> cases = {
      {"90s", 90s},        {"90m", 90min},      {"1.5h", 90min},    {"1h30m", 90min},
      {" 1H 30M ", 90min}, {"45min", 45min},    {"1:30:00", 90min}, {"100:00:00", 100h},
      {"2d", 48h},         {"2-01:00:00", 49h}, {"0.2s", 1s},       {"366d", 366 * 24h}};
  for (const auto& [text, duration] : cases) {
    EXPECT_EQ(parse_duration(text), duration) << text;
    EXPECT_EQ(parse_duration(format_duration(duration)), duration) << text;
  }
  EXPECT_EQ(format_duration(25h + 5s), "1d1h5s");
}

TEST(Durations, AreRefusedUnlessTheirMeaningIsCertain) {
  for (const char* text :
       {"", "90", "1:30", "h", "-5m", "30m1h", "1e3s", "infs", "nanh", "1:-5:00", "5 weeks"}) {
    EXPECT_THAT(error_from([&] { parse_duration(text); }), HasSubstr("give a unit")) << text;
  }
  for (const char* text : {"0s", "0:00:00", "367d", "9223372036854775807:00:00"}) {
    EXPECT_THAT(error_from([&] { parse_duration(text); }), HasSubstr("out of range")) << text;
  }
}

TEST(Sizes, CountInPowersOf1024) {
  const std::map<std::string, uint64_t> cases = {{"1k", k_kib},
                                                 {"512M", 512 * k_mib},
                                                 {"16 GB", 16 * k_gib},
                                                 {"1.5GiB", 1536 * k_mib},
                                                 {"2T", 2048 * k_gib}};
  for (const auto& [text, bytes] : cases) {
    EXPECT_EQ(parse_size(text).bytes, bytes) << text;
  }
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(1536 * k_kib), "1.5 MiB");
  EXPECT_EQ(format_size(2048 * k_gib * 1024), "2048.0 TiB");
}

TEST(Sizes, NeedAUnitAndASaneValue) {
  for (const char* text : {"", "16", "G", "-1G", "16X", "16Gigs", "infG"}) {
    EXPECT_THAT(error_from([&] { parse_size(text); }), HasSubstr("give a unit")) << text;
  }
  for (const char* text : {"0G", "99999999999999999999T"}) {
    EXPECT_THAT(error_from([&] { parse_size(text); }), HasSubstr("out of range")) << text;
  }
}

TEST(Timestamps, AreUtcWithMilliseconds) {
  const Timestamp leap_day(1'709'251'199'007ms);
  EXPECT_EQ(format_timestamp(leap_day), "2024-02-29T23:59:59.007Z");
  EXPECT_EQ(parse_timestamp("2024-02-29T23:59:59.007Z"), leap_day);
  EXPECT_THAT(error_from([] { parse_timestamp("yesterday"); }), HasSubstr("is not a time"));
}

}  // namespace
}  // namespace gpurun
