#include "agent/profile/gpu_sampler.hpp"

#include <csignal>

namespace gpurun {
namespace {

/// A shorter job is spared the cost of starting nvidia-smi.
constexpr Interval k_sampling_delay = 1s;
constexpr int k_readings_per_hour = 3600;

/// What a GPU cannot tell is "[N/A]" or "[Not Supported]".
int32_t figure_in(const std::string& field) {
  const auto number = parse_integer(trim(split(field, '.').front()));
  return number && *number >= 0 && std::in_range<int32_t>(*number) ? static_cast<int32_t>(*number)
                                                                   : GpuSample::k_unknown;
}

template <class T>
void raise_peak(std::optional<T>& peak, int32_t figure, T value) {
  if (figure != GpuSample::k_unknown) {
    peak = std::max(peak.value_or(value), value);
  }
}

int32_t mean_of(const std::vector<GpuSample>& samples, int32_t GpuSample::* figure) {
  int64_t sum = 0;
  int64_t known = 0;
  for (const GpuSample& sample : samples) {
    sum += std::max(sample.*figure, 0);
    known += sample.*figure == GpuSample::k_unknown ? 0 : 1;
  }
  return known == 0 ? GpuSample::k_unknown : static_cast<int32_t>(sum / known);
}

GpuSample merged(const std::vector<GpuSample>& samples) {
  return {samples.back().at_ms, samples.back().gpu, mean_of(samples, &GpuSample::use_percent),
          std::ranges::max(samples, {}, &GpuSample::memory_mib).memory_mib,
          mean_of(samples, &GpuSample::power_watts)};
}

}  // namespace

void GpuReadings::take(std::string_view line, Interval at) {
  const Strings fields = split(line, ',');
  if (fields.size() != 4 || figure_in(fields[0]) == GpuSample::k_unknown) {
    return;
  }
  const GpuSample reading{at / 1ms, figure_in(fields[0]), figure_in(fields[1]),
                          figure_in(fields[2]), figure_in(fields[3])};
  raise_peak(m_peaks.use_percent, reading.use_percent, reading.use_percent);
  raise_peak(m_peaks.memory, reading.memory_mib, ByteSize{reading.memory_mib * k_mib});
  raise_peak(m_peaks.power_watts, reading.power_watts, reading.power_watts);

  Gpu& gpu = m_gpus[reading.gpu];
  gpu.may_be_used = gpu.may_be_used || reading.use_percent != 0;
  gpu.unmerged.push_back(reading);
  if (std::ssize(gpu.unmerged) > gpu.readings++ / k_readings_per_hour) {
    m_samples.push_back(merged(std::exchange(gpu.unmerged, {})));
  }
}

Strings GpuReadings::idle_gpus() const {
  Strings idle;
  for (const auto& [index, gpu] : m_gpus) {
    if (gpu.readings < k_idle_readings) {
      return {};  // Its line is yet to come.
    }
    if (!gpu.may_be_used) {
      idle.push_back(std::to_string(index));
    }
  }
  return idle;
}

void GpuSampler::start(const std::string& gpus, Environment environment) {
  const Command command{.argv = {"nvidia-smi", "--id=" + gpus,
                                 "--query-gpu=index,utilization.gpu,memory.used,power.draw",
                                 "--format=csv,noheader,nounits", "--loop-ms=1000"},
                        .environment = std::move(environment)};
  m_delay.emplace(k_sampling_delay, [this, command] {
    try {
      Pipe pipe = make_pipe();
      m_nvidia_smi.emplace(command, StandardStreams{.out = pipe.write_end.get()});
      m_lines.emplace(std::move(pipe.read_end));
      spawn(keep_reading(), shared_from_this());
    } catch (const Error&) {
      return;
    }
  });
}

Task<> GpuSampler::keep_reading() {
  std::string text;
  std::array<char, 4 * k_kib> buffer{};
  Deadline due = Clock::now();
  while (true) {
    const size_t count = co_await m_lines->read_some(buffer);
    if (count == 0 || !m_nvidia_smi) {
      co_return;
    }
    Strings lines = split(text.append(buffer.data(), count), '\n');
    text = lines.back().substr(0, buffer.size());
    lines.pop_back();
    for (const std::string& line : lines) {
      m_readings.take(line, m_reporter.age());
    }
    tell_if_idle();
    if (Clock::now() >= due) {
      report();
      due = Clock::now() + m_reporter.pause();
    }
  }
}

void GpuSampler::report() {
  const std::vector<GpuSample> samples = std::exchange(m_readings.samples(), {});
  if (!samples.empty()) {
    m_reporter.send(GpuSamples{.offset = m_sent, .peaks = m_readings.peaks()}, bytes_of(samples));
    m_sent += bytes_of(samples).size();
  }
}

void GpuSampler::tell_if_idle() {
  if (const Strings idle = m_readings.idle_gpus();
      !idle.empty() && !std::exchange(m_told_idle, true)) {
    m_reporter.note(formatted(
        "GPU {} showed no use in the job's first {}; if the program does not need it, ask for "
        "fewer with --gpus",
        join(idle, " and "), format_duration(Duration(GpuReadings::k_idle_readings))));
  }
}

void GpuSampler::finish() {
  m_delay.reset();
  if (const auto process = std::exchange(m_nvidia_smi, std::nullopt)) {
    process->signal(SIGKILL);
    m_lines->close();
    report();
  }
}

}  // namespace gpurun
