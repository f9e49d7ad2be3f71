// The codec, and the formats that outlive a release. A change that these tests notice has to stay
// readable for the databases and journals that users already have.
#include <boost/algorithm/hex.hpp>

#include "common/files.hpp"
#include "schema/journal.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::HasSubstr;

std::string example(const char* name) {
  return read_file(Path(GPURUN_SOURCE_DIR) / "schema/examples" / name).value();
}

template <class T>
void expect_unchanged(const char* name) {
  const std::string text = example(name);
  EXPECT_EQ(to_json(from_json<T>(text, UnknownKeys::reject), JsonStyle::indented) + "\n", text)
      << name;
}

std::string example_frame() {
  return boost::algorithm::unhex(join(words(example("output_frame.hex")), ""));
}

std::string refusal_of(const std::string& json) {
  return error_from([&] { from_json<JobSpec>(json, UnknownKeys::reject); });
}

TEST(Examples, AreWrittenBackByteForByte) {
  expect_unchanged<JobSpec>("job_spec.json");
  expect_unchanged<Job>("job.json");
  expect_unchanged<JobEnded>("job_ended.json");
  EXPECT_EQ(error_from([] { validate(from_json<JobSpec>(example("job_spec.json"))); }), "");
}

TEST(Examples, PinTheLayoutOfAFrame) {
  const std::string bytes = example_frame();
  const auto frame = parse_frame(bytes);
  ASSERT_TRUE(frame);
  EXPECT_EQ(frame->kind, FrameKind::output);
  EXPECT_EQ(frame->as<Output>().stream, OutputStream::err);
  EXPECT_EQ(frame->body, "caf\xe9\n");
  EXPECT_EQ(make_frame(frame->as<Output>(), frame->body), bytes);
}

TEST(Frames, AreRejectedIfCutShortOrChangedInAnyBit) {
  const std::string bytes = example_frame();
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string changed = bytes;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << bit % 8));
    EXPECT_FALSE(parse_frame(changed + bytes)) << bit;
    EXPECT_FALSE(parse_frame(bytes.substr(0, bit / 8))) << bit;
  }
}

TEST(Json, CarriesBytesThatAreNotUtf8) {
  const Strings texts = {"",         "größe 🙂",     {"a\0b", 3},        "\xff",
                         "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "cut \xe2\x82"};
  EXPECT_EQ(from_json<Strings>(to_json(texts)), texts);
  EXPECT_EQ(to_json(Strings{"é", "\xe9"}), R"(["é",{"base64":"6Q=="}])");
}

TEST(Json, RefusesBase64ThatWouldLoseBytes) {
  for (const char* text : {"6Q==6Q==", "6=Q=", "A==="}) {
    EXPECT_THAT(refusal_of(formatted(R"({{"program": {{"base64": "{}"}}}})", text)),
                HasSubstr("expected valid base64"))
        << text;
  }
}

TEST(Json, StepsOverWhatItIgnoresAndEscapesWhatItWrites) {
  const auto spec = from_json<JobSpec>(
      R"({"new": [{"args": [[], {}, 1.5, 18446744073709551615]}, null], "args": ["\"\\\n\u007f"]})");
  EXPECT_EQ(spec.args, Strings{"\"\\\n\x7f"});
  EXPECT_EQ(to_json(spec.args), "[\"\\\"\\\\\\n\x7f\"]");
  for (const char* args : {"[{}]", R"([{"base64": 1}])", R"([{"a": "6Q=="}])", "[[]]"}) {
    EXPECT_THAT(refusal_of(formatted(R"({{"args": {}}})", args)), HasSubstr("expected a string"));
  }
}

TEST(Json, IgnoresUnknownKeysOnlyWhereANewerGpurunMayHaveWrittenThem) {
  const std::string json = R"({"resources": {"gpu": 2, "cpus": 4}})";
  EXPECT_EQ(from_json<JobSpec>(json).resources.cpus, 4);
  EXPECT_THAT(refusal_of(json), HasSubstr("$.resources.gpu: unknown key; the keys allowed here"));
}

TEST(Json, SaysWhereAValueIsWrong) {
  const Environment cases = {
      {"", "not JSON"},
      {"{\"program\": \"\xff\"}", "not JSON"},
      {"[]", "$: expected an object"},
      {R"({"args": "x"})", "$.args: expected a list"},
      {R"({"args": [1]})", "$.args[]: expected a string"},
      {R"({"program": null})", "$.program: expected a string"},
      {R"({"program": {"base64": "?"}})", "expected valid base64"},
      {R"({"remote": 1})", "expected true or false"},
      {R"({"attachment": "glued"})", "one of: detached, attached, bound"},
      {R"({"resources": {"gpus": 1.5}})", "expected a whole number"},
      {R"({"resources": {"gpus": 4294967297}})", "out of range"},
      {R"({"resources": {"time": 18446744073709551615}})", "expected a whole number"},
      {R"({"files": [{"size": -1}]})", "$.files[].size: the number is out of range"},
  };
  for (const auto& [json, message] : cases) {
    EXPECT_THAT(refusal_of(json), HasSubstr(message)) << json;
  }
}

TEST(Json, LimitsNestingButNotBracketsInStrings) {
  const std::string brackets(100'000, '[');
  EXPECT_THAT(refusal_of(brackets), HasSubstr("nested more than"));
  EXPECT_THAT(refusal_of(R"(["\\",)" + brackets), HasSubstr("nested more than"));
  EXPECT_EQ(refusal_of(R"({"program": "\")" + brackets + R"("})"), "");
}

TEST(Printable, LeavesNothingThatSteersATerminal) {
  EXPECT_EQ(printable("é\x1b[2J\r\n\u009b\xff!"), "é [2J \n \uFFFD!");
}

}  // namespace
}  // namespace gpurun
