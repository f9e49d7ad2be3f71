#include "server/profile/event_reports.hpp"

#include "server/profile/figures.hpp"

namespace gpurun {
namespace {

constexpr std::array k_memory_names = {"",      "pageable", "pinned",        "device",
                                       "array", "managed",  "device static", "managed static"};

const char* memory_name(MemoryKind kind) {
  const auto index = static_cast<size_t>(kind);
  return index < k_memory_names.size() ? k_memory_names.at(index) : "";
}

std::string_view kind_name(const TraceRecord& event) {
  return name_of(static_cast<Activity>(event.kind));
}

double bytes_per_second(const TraceRecord& event) {
  return 1e9 * static_cast<double>(event.bytes) /
         static_cast<double>(std::max<uint64_t>(event.duration, 1));
}

Strings each_as(const Strings& names, std::string (*write)(const std::string&)) {
  Strings written;
  std::ranges::transform(names, std::back_inserter(written), write);
  return written;
}

std::string json_text(const std::string& text) {
  return to_json(text);
}

/// Writes nothing the first time, and the separator from then on.
class Separator {
 public:
  explicit Separator(const char* text) : m_text(text) {}
  const char* operator()() { return std::exchange(m_is_first, false) ? "" : m_text; }

 private:
  const char* m_text;
  bool m_is_first = true;
};

std::string trace_line(const std::array<std::string, 14>& cells, std::string_view name) {
  return formatted(
      "{:>8}  {:>8}  {:>16}  {:>14}  {:>4}  {:>8}  {:>8}  {:>8}  {:>10}  {:>10}  {:>10}  {:>6}  "
      "{:>6}  {:>7}  {}\n",
      cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7], cells[8],
      cells[9], cells[10], cells[11], cells[12], cells[13], name);
}

std::string event_as_text(const TraceRecord& event, const std::string& name) {
  std::array<std::string, 14> cells = {format_time(event.start), format_time(event.duration)};
  if (event.kind == RecordKind::kernel) {
    cells[2] = formatted("({} {} {})", event.grid_x, event.grid_y, event.grid_z);
    cells[3] = formatted("({} {} {})", event.block[0], event.block[1], event.block[2]);
    cells[4] = std::to_string(event.registers);
    cells[5] = format_bytes(event.static_shared);
    cells[6] = format_bytes(event.dynamic_shared);
  } else {
    cells[7] = format_bytes(static_cast<double>(event.bytes));
    cells[8] = format_bytes(bytes_per_second(event)) + "/s";
    cells[9] = memory_name(event.source);
    cells[10] = memory_name(event.target);
  }
  cells[11] = std::to_string(event.device);
  cells[12] = std::to_string(event.lane);
  cells[13] = std::to_string(event.process);
  std::ranges::replace(cells, "", "-");
  return trace_line(cells, name);
}

std::string event_as_csv(const TraceRecord& event, const std::string& name) {
  const std::string details =
      event.kind == RecordKind::kernel
          ? formatted("{},{},{},{},{},{},{},{},{},,,,", event.grid_x, event.grid_y, event.grid_z,
                      event.block[0], event.block[1], event.block[2], event.registers,
                      event.static_shared, event.dynamic_shared)
          : formatted(",,,,,,,,,{},{:.0f},{},{}", event.bytes, bytes_per_second(event),
                      memory_name(event.source), memory_name(event.target));
  return formatted("{},{},{},{},{},{},{},{},{}\n", kind_name(event), event.start, event.duration,
                   details, event.device, event.lane, event.process, event.correlation, name);
}

/// The members that its kind has, without braces.
std::string details_as_json(const TraceRecord& event) {
  std::string details = formatted(R"("correlation":{})", event.correlation);
  if (event.kind == RecordKind::kernel) {
    details += formatted(
        R"(,"grid":[{},{},{}],"block":[{},{},{}],"registers":{},"static_shared":{},"dynamic_shared":{})",
        event.grid_x, event.grid_y, event.grid_z, event.block[0], event.block[1], event.block[2],
        event.registers, event.static_shared, event.dynamic_shared);
  } else if (is_on_gpu(event)) {
    details += formatted(R"(,"bytes":{},"bytes_per_second":{:.0f},"source":"{}","target":"{}")",
                         event.bytes, bytes_per_second(event), memory_name(event.source),
                         memory_name(event.target));
  }
  return details;
}

std::string event_as_json(const TraceRecord& event, const std::string& name) {
  return formatted(
      R"({{"kind":"{}","name":{},"start_ns":{},"duration_ns":{},"device":{},"stream":{},"process":{},{}}})",
      kind_name(event), name, event.start, event.duration, event.device, event.lane, event.process,
      details_as_json(event));
}

/// Exact, where a double would round.
std::string microseconds(uint64_t nanoseconds) {
  return formatted("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

void write_gpu_trace(const Timeline& timeline, ReportFormat format, const ReportSink& write) {
  const auto write_rows = [&](const Strings& names, auto as_row, Separator between) {
    for (const TraceRecord& event : timeline.events) {
      if (is_on_gpu(event)) {
        write(between());
        write(as_row(event, names[event.name]));
      }
    }
  };
  if (format == ReportFormat::text) {
    write(trace_line(
        {"Start", "Duration", "Grid Size", "Block Size", "Regs", "SSMem", "DSMem", "Size",
         "Throughput", "SrcMemType", "DstMemType", "Device", "Stream", "Process"},
        "Name"));
    write_rows(timeline.names, event_as_text, Separator(""));
  } else if (format == ReportFormat::csv) {
    write(
        "kind,start_ns,duration_ns,grid_x,grid_y,grid_z,block_x,block_y,block_z,registers,"
        "static_shared,dynamic_shared,bytes,bytes_per_second,source,target,device,stream,process,"
        "correlation,name\n");
    write_rows(each_as(timeline.names, csv_text), event_as_csv, Separator(""));
  } else {
    write("{\"events\":[\n");
    write_rows(each_as(timeline.names, json_text), event_as_json, Separator(",\n"));
    write("\n]}\n");
  }
}

void write_lanes(const Timeline& timeline, const ReportSink& write) {
  write(formatted(R"({{"span_ns":{},"names":[)", timeline.span_ns));
  for (size_t row = 0; row < timeline.names.size(); ++row) {
    write(formatted(R"({}{{"kind":"{}","name":{}}})", row == 0 ? "" : ",",
                    name_of(timeline.kinds[row]), json_text(timeline.names[row])));
  }
  write(R"(],"lanes":[)");
  Separator between_lanes(",");
  for (const Lane& lane : timeline.lanes()) {
    const auto write_column = [&](std::string_view key, auto member) {
      write(formatted(R"(,"{}":[)", key));
      Separator comma(",");
      for (const uint32_t place : lane.events) {
        write(comma());
        write(std::to_string(timeline.events[place].*member));
      }
      write("]");
    };
    write(formatted(R"({}{{"kind":"{}","label":"{}","process":{},"depth":{})", between_lanes(),
                    name_of(lane.kind), lane.label, lane.process, lane.depth));
    write_column("start_ns", &TraceRecord::start);
    write_column("duration_ns", &TraceRecord::duration);
    write_column("name", &TraceRecord::name);
    write("}");
  }
  write("]}");
}

void write_perfetto_trace(const Timeline& timeline, const Strings& notes, const ReportSink& write) {
  const Strings names = each_as(timeline.names, json_text);
  write("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
  Separator between(",\n");
  std::optional<uint32_t> process;
  // Above any process id, since a track that has its process's id is taken for the main thread.
  uint32_t track = 1U << 23U;
  for (const Lane& lane : timeline.lanes()) {
    const std::string place = formatted(R"("pid":{},"tid":{})", lane.process, ++track);
    const auto write_metadata = [&](std::string_view name, std::string_view key,
                                    const std::string& text) {
      write(formatted(R"({}{{"ph":"M",{},"name":"{}","args":{{"{}":{}}}}})", between(), place, name,
                      key, json_text(text)));
    };
    if (std::exchange(process, lane.process) != lane.process) {
      write_metadata("process_name", "name",
                     notes.empty() ? "CUDA" : formatted("CUDA ({})", join(notes, "; ")));
    }
    write_metadata("thread_name", "name", lane.label);
    for (const uint32_t index : lane.events) {
      const TraceRecord& event = timeline.events[index];
      write(formatted(R"({}{{"ph":"X",{},"cat":"{}","name":{},"ts":{},"dur":{},"args":{{{}}}}})",
                      between(), place, kind_name(event), names[event.name],
                      microseconds(event.start), microseconds(event.duration),
                      details_as_json(event)));
    }
  }
  write("\n]}\n");
}

}  // namespace gpurun
