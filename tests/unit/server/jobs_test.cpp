// How a job's end is told, and what its runner is ordered.
#include <csignal>

#include "server/jobs/orders.hpp"
#include "server/store/migrations.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string told(const Outcome& outcome) {
  return formatted("{} {}", name_of(outcome.state), outcome.exit_code);
}

TEST(Outcomes, FollowTheRunnersLastRecord) {
  struct Case {
    JobEnded ended;
    JobControl control;
    std::string expected;
  };
  const JobControl cancelled{.stop_signal = SIGTERM};
  const std::vector<Case> cases = {
      {{.status = 0}, {}, "succeeded 0"},
      {{.status = 0}, cancelled, "succeeded 0"},  // The cancel came too late.
      {{.status = 99}, {}, "failed 99"},
      {{.signal = SIGSEGV}, {}, "failed 139"},
      {{.signal = SIGINT}, {}, "failed 130"},
      {{.signal = SIGINT}, {.interrupts = 1}, "cancelled 130"},
      {{.cause = EndCause::stopped, .signal = SIGKILL}, cancelled, "cancelled 137"},
      {{.cause = EndCause::stopped, .status = 3}, cancelled, "cancelled 3"},
      {{.cause = EndCause::stopped, .status = 0}, cancelled, "cancelled 143"},
      {{.cause = EndCause::time_limit, .status = 0}, {}, "timed_out 124"},
      {{.cause = EndCause::scheduler, .signal = SIGTERM}, {}, "cancelled 143"},
      {{.cause = EndCause::scheduler, .message = "its runner was killed"}, {}, "lost 125"},
      {{.cause = EndCause::error, .signal = SIGKILL}, {}, "failed 125"},
      {{.cause = EndCause::unfit}, {}, "failed 125"},
  };
  for (const Case& one : cases) {
    EXPECT_EQ(told(outcome_of(one.ended, one.control, 1h)), one.expected) << to_json(one.ended);
  }
}

TEST(Outcomes, TakeTheSchedulersWordWhereTheRunnerIsSilent) {
  const QueueEntry silent{.state = QueueState::ended};
  const QueueEntry timeout{.state = QueueState::ended, .verdict = JobState::timed_out};
  const QueueEntry scancel{.state = QueueState::ended, .verdict = JobState::cancelled};
  EXPECT_EQ(told(vanished(silent, "", {})), "lost 125");
  EXPECT_EQ(told(vanished(timeout, "", {})), "timed_out 124");
  EXPECT_EQ(told(vanished(silent, "", {.stop_signal = SIGTERM})), "cancelled 137");
  EXPECT_EQ(told(evicted({JobState::cancelled, "", 143}, timeout)), "timed_out 124");
  EXPECT_EQ(told(never_started(scancel, "", "/home")), "cancelled 143");
  EXPECT_EQ(told(never_started(silent, "", "/home")), "failed 125");
  EXPECT_THAT(never_started(silent, "", "/home").reason, HasSubstr("do not mount /home"));
  EXPECT_THAT(never_started(silent, "no agent\n", "/home").reason, testing::EndsWith("no agent"));
}

TEST(InputWindow, SkipsRepeatsAndRefusesGaps) {
  InputWindow window;
  window.add(100, "abc");  // As after a restart.
  window.add(101, "bcde");
  window.add(100, "a");
  EXPECT_EQ(window.from(100), "abcde");
  EXPECT_THAT(error_from([&] { window.add(106, "g"); }), HasSubstr("gap"));
  window.taken_up_to(107);  // The runner had more from the gateway before this one.
  window.add(105, "fghi");
  EXPECT_EQ(window.from(107), "hi");
}

TEST(InputWindow, IsBounded) {
  InputWindow window;
  window.add(0, std::string(k_input_window, 'x'));
  EXPECT_THAT(error_from([&] { window.add(k_input_window, "y"); }), HasSubstr("under way"));
  window.taken_up_to(1);
  window.add(k_input_window, "y");
  EXPECT_EQ(window.from(k_input_window - 1), "xy");
}

class Orders : public testing::Test {
 protected:
  Strings take_new(OrderBook& book) const {
    Strings orders;
    for_each_frame(book.take_new(job), [&](const Frame& frame) {
      if (frame.kind == FrameKind::input) {
        const auto input = frame.as<Input>();
        orders.push_back(input.last ? formatted("end at {}", input.offset)
                                    : formatted("{} at {}", frame.body.size(), input.offset));
      } else if (frame.kind == FrameKind::interrupt_job) {
        orders.push_back(formatted("interrupt {}", frame.as<InterruptJob>().count));
      } else {
        orders.emplace_back(frame.as<StopJob>().force ? "kill" : "stop");
      }
    });
    return orders;
  }

  Scratch scratch;
  Database database{scratch / "gpurun.db", schema_migrations()};
  JobStore store{database};
  LiveJob job{{.status = {.id = "1", .state = JobState::running}}, {scratch / "1", 0}, store};
  OrderBook first_link{"gpurun-1"};
  OrderBook second_link{"gpurun-1"};
};

TEST_F(Orders, AreGivenOnceOnEachLink) {
  EXPECT_THAT(take_new(first_link), IsEmpty());
  job.interrupt();
  job.stop(SIGTERM);
  EXPECT_THAT(take_new(first_link), ElementsAre("interrupt 1", "stop"));
  job.stop(SIGKILL);
  job.stop(SIGTERM);
  EXPECT_THAT(take_new(first_link), ElementsAre("kill"));
  EXPECT_THAT(take_new(first_link), IsEmpty());
  EXPECT_THAT(take_new(second_link), ElementsAre("interrupt 1", "kill"));
}

TEST_F(Orders, RepeatOnlyTheInputThatTheProgramHasNotTaken) {
  job.add_input(0, std::string(k_chunk_size + 6, 'x'));
  EXPECT_THAT(take_new(first_link), ElementsAre("262144 at 0", "6 at 262144"));
  job.input_taken(262'146);
  job.add_input(262'150, "");
  EXPECT_THAT(take_new(first_link), ElementsAre("end at 262150"));
  EXPECT_THAT(take_new(first_link), IsEmpty());
  EXPECT_THAT(take_new(second_link), ElementsAre("4 at 262146", "end at 262150"));
}

TEST_F(Orders, StopABoundJobOnlyWhenItsLastClientHasGone) {
  job.expect_owner(Attachment::bound);
  job.owner_arrived();
  job.owner_arrived();
  job.owner_left();
  EXPECT_THAT(take_new(first_link), IsEmpty());
  job.owner_left();
  EXPECT_THAT(take_new(first_link), ElementsAre("stop", "end at 0"));
}

}  // namespace
}  // namespace gpurun
