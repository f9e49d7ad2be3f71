#include "agent/profile/job_instruments.hpp"

#include "agent/profile/tracing.hpp"

namespace gpurun {

Command JobInstruments::attach(Command command, const JobSetup& setup, const Path& job_folder) {
  const JobSpec& spec = m_order.spec;
  if (!spec.profile) {
    return command;
  }
  const Path scratch = m_session.folder.scratch();
  if (setup.tools.program) {
    m_tool.emplace(*spec.profile, job_folder / m_order.report_name, scratch, reporter());
    const bool is_cuda_program = spec.build || (spec.needs && spec.needs->name == spec.program &&
                                                spec.needs->facts.cuda_version);
    return m_tool->around(std::move(command), *setup.tools.program, !is_cuda_program);
  }
  std::vector<FoundCupti> cuptis = setup.tools.cuptis;
  if (const auto& shipped = spec.profile->cupti; shipped && shipped->blob) {
    cuptis.push_back({cupti_release(shipped->soname).value_or(Version()),
                      m_session.folder.blob(*shipped->blob)});
  }
  m_tracing = std::make_shared<Tracing>(scratch, reporter());
  m_tracing->add_to(command.environment.value(), best_cuptis_first(cuptis, setup.node));
  return command;
}

void JobInstruments::start(const JobSetup& setup) {
  if (m_tracing) {
    m_tracing->start();
  }
  if (const auto& gpus = setup.started.visible_gpus; gpus && !gpus->empty()) {
    Environment environment = setup.environment;
    m_session.preload->add_to(environment);  // Not every nvidia-smi flushes its lines.
    m_sampler = std::make_shared<GpuSampler>(reporter());
    m_sampler->start(*gpus, std::move(environment));
  }
}

void JobInstruments::hear(OutputStream stream, std::string_view bytes) {
  if (m_tool && (stream == OutputStream::err || m_order.spec.terminal.full)) {
    m_tool->hear(bytes);
  }
}

ExitStatus JobInstruments::program_status(ExitStatus command) const {
  return m_tool ? m_tool->finish(command) : command;
}

void JobInstruments::finish() {
  if (m_sampler) {
    m_sampler->finish();
  }
  if (m_tracing) {
    m_tracing->finish();
  }
}

}  // namespace gpurun
