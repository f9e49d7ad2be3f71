// A hold: an allocation that is kept between jobs.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

constexpr Duration k_default_hold_time = 4h;
constexpr Duration k_default_hold_idle = 10min;
/// A job that states no time limit goes to a hold only while this much of it remains.
constexpr Duration k_least_useful_time = 10min;

/// The time limit that a job gets in a hold with `left` to go; nothing if it does not fit there.
constexpr std::optional<Duration> time_in_hold(Duration limit, bool is_stated, Duration left) {
  if (limit <= left) {
    return limit;
  }
  if (is_stated || left < k_least_useful_time) {
    return std::nullopt;
  }
  return std::chrono::floor<std::chrono::minutes>(left);
}

enum class HoldState { queued, idle, busy, releasing };
BOOST_DESCRIBE_ENUM(HoldState, queued, idle, busy, releasing)

struct Hold {
  std::string id;
  std::string site;
  HoldState state = HoldState::queued;
  /// `time` is the longest that it lasts.
  Resources resources;
  Duration idle{};
  std::optional<Duration> time_left;
  /// Until it ends unless a job comes.
  std::optional<Duration> idle_left;
  std::optional<std::string> node;
  std::optional<std::string> scheduler_id;
  uint64_t jobs = 0;
};
BOOST_DESCRIBE_STRUCT(Hold, (),
                      (id, site, state, resources, idle, time_left, idle_left, node, scheduler_id,
                       jobs))

struct HoldList {
  std::vector<Hold> holds;
};
BOOST_DESCRIBE_STRUCT(HoldList, (), (holds))

}  // namespace gpurun
