#include "agent/profile/trace_digest.hpp"

#include <cstring>

namespace gpurun {
namespace {

constexpr uint64_t k_events_per_halving = 25'000;
constexpr uint64_t k_most_halvings = 32;
constexpr uint64_t k_stretch_ns = 1'000'000;

/// For each kind of activity; ranges are often named after a loop's counter.
constexpr size_t k_name_budget = 2 * k_mib;
/// What a row takes beside its name.
constexpr size_t k_row_size = 200;
constexpr size_t k_longest_traced_name = 64 * k_kib;
constexpr size_t k_most_open_ranges = 100'000;

/// cudaMemcpy_ptds_v7000 is cudaMemcpy to whoever called it.
std::string shown_name(const std::string& text, Activity kind) {
  if (text.empty()) {
    return "[unnamed]";
  }
  return kind == Activity::api ? text.substr(0, text.find('_', text.find_first_not_of('_'))) : text;
}

}  // namespace

bool TimelineThinner::keeps(const TraceRecord& event) {
  if (m_kept >= k_whole_events) {
    const uint64_t halvings = 1 + ((m_kept - k_whole_events) / k_events_per_halving);
    const uint64_t period = k_stretch_ns << std::min(halvings, k_most_halvings);
    if (event.start % period >= k_stretch_ns && event.duration < period) {
      return false;
    }
  }
  ++m_kept;
  return true;
}

void TraceDigest::take(std::string_view bytes) {
  m_unread.append(bytes);
  std::string_view rest = m_unread;
  while (rest.size() >= sizeof(TraceRecord)) {
    TraceRecord record;
    std::memcpy(&record, rest.data(), sizeof record);
    const size_t text_size = record.kind == RecordKind::name ? record.bytes : 0;
    if (text_size < k_atomic_write && rest.size() < sizeof record + text_size) {
      break;
    }
    if (text_size >= k_atomic_write ||
        !take_record(record, rest.substr(sizeof record, text_size))) {
      // Something else has written to the pipe. The next write will start with a record.
      m_totals.dropped += rest.size() / sizeof record;
      rest = {};
      break;
    }
    rest.remove_prefix(sizeof record + text_size);
  }
  m_unread.erase(0, m_unread.size() - rest.size());
}

bool TraceDigest::take_record(TraceRecord record, std::string_view text) {
  if (record.kind == RecordKind::started) {
    // A process that calls exec starts again under the same id.
    m_processes[record.process] = {};
    ++m_totals.processes;
    ++m_totals.unexited;
    return true;
  }
  const auto found = m_processes.find(record.process);
  if (record.kind > RecordKind::exited || record.name >= k_name_places) {
    return false;
  }
  if (found == m_processes.end()) {
    ++m_totals.dropped;
    return true;
  }
  Name& name = found->second.names[record.name];
  switch (record.kind) {
    case RecordKind::kernel:
    case RecordKind::copy:
    case RecordKind::memset:
    case RecordKind::api:
      record.name = row_of(name, static_cast<Activity>(record.kind));
      count(record);
      return true;
    case RecordKind::range_start:
      record.name = row_of(name, Activity::range);
      [[fallthrough]];
    case RecordKind::range_end:
      take_range_half(record, found->second);
      return true;
    case RecordKind::name:
      name = {name.text.substr(0, std::min(record.start, k_longest_traced_name)).append(text)};
      return true;
    case RecordKind::dropped:
      m_totals.dropped += record.bytes;
      return true;
    case RecordKind::unfinished:
      ++m_totals.unfinished;
      return true;
    case RecordKind::failed:
      m_totals.failure = m_totals.failure.value_or(name.text);
      [[fallthrough]];
    case RecordKind::exited:
      --m_totals.unexited;
      end_process(record.process);
      return true;
    default:
      return false;
  }
}

/// Threads have buffers of their own, so an end may come before its start.
void TraceDigest::take_range_half(TraceRecord half, TracedProcess& process) {
  const auto other = process.open_ranges.extract(half.correlation);
  if (other.empty() || other.mapped().kind == half.kind) {
    if (process.open_ranges.size() < k_most_open_ranges) {
      process.open_ranges[half.correlation] = half;
    } else {
      ++m_totals.dropped;
    }
    return;
  }
  const bool is_start = half.kind == RecordKind::range_start;
  TraceRecord range = is_start ? half : other.mapped();
  const uint64_t end = is_start ? other.mapped().start : half.start;
  range.kind = RecordKind::range;
  range.duration = std::max(end, range.start) - range.start;
  count(range);
}

void TraceDigest::end_process(uint32_t id) {
  m_totals.unfinished += m_processes.at(id).open_ranges.size();
  m_processes.erase(id);
}

void TraceDigest::finish() {
  while (!m_processes.empty()) {
    end_process(m_processes.begin()->first);
  }
  m_totals.last = true;
}

uint32_t TraceDigest::row_of(Name& name, Activity kind) {
  if (name.row && m_totals.totals[*name.row].kind == kind) {
    return *name.row;
  }
  std::pair key(kind, shown_name(name.text, kind));
  if (m_name_bytes[kind] >= k_name_budget && !m_rows.contains(key)) {
    key.second = "[all other names]";
  }
  const auto [entry, is_new] = m_rows.try_emplace(key, m_rows.size());
  if (is_new) {
    m_name_bytes[kind] += key.second.size() + k_row_size;
    m_totals.totals.push_back({.kind = kind, .name = key.second});
  }
  name.row = entry->second;
  return entry->second;
}

void TraceDigest::count(const TraceRecord& event) {
  ActivityTotal& total = m_totals.totals[event.name];
  total.min_ns = total.calls == 0 ? event.duration : std::min(total.min_ns, event.duration);
  total.max_ns = std::max(total.max_ns, event.duration);
  total.total_ns += event.duration;
  total.bytes += event.bytes;
  ++total.calls;
  if (m_thinner.keeps(event)) {
    m_events.push_back(event);
    ++m_totals.timeline_events;
  }
}

}  // namespace gpurun
