#include "agent/runner/job_setup.hpp"

#include "agent/runner/library_setup.hpp"

namespace gpurun {
namespace {

Task<FittedEnvironment> environment_for(const StartJob& order, Session& session, Purpose purpose) {
  auto fitted = co_await session.environments.fit(order, purpose);
  if (fitted.second && order.learn) {
    session.exchange->send(make_frame(NodeLearnt{order.job, fitted.first.node}));
  }
  co_return std::move(fitted.first);
}

JobSetup from(const FittedEnvironment& fitted) {
  return {.environment = fitted.variables,
          .limits = fitted.limits,
          .started = fitted.started,
          .node = fitted.node,
          .tools = fitted.tools};
}

JobSetup set_up_program(const StartJob& order, const Session& session, const Path& job_folder,
                        const FittedEnvironment& fitted) {
  JobSetup setup = from(fitted);
  if (!order.spec.needs) {
    return setup;
  }
  const FitCheck strictness = order.spec.needs->check;
  Strings problems = fitted.fit.problems;
  if (problems.empty() || strictness != FitCheck::strict) {
    const LibrarySetup libraries =
        set_up_libraries(order, session.folder, job_folder, setup.environment, fitted.fit.ship);
    setup.started.shipped = libraries.shipped;
    setup.wanted_libraries = libraries.wanted;
    append(problems, libraries.problems);
  }
  setup.started.notes = fitted.fit.notes;
  if (strictness == FitCheck::strict || !setup.wanted_libraries.empty()) {
    setup.problems = problems;
  } else if (strictness == FitCheck::advisory) {
    append(setup.started.notes, problems);
  }
  return setup;
}

}  // namespace

Task<JobSetup> set_up_job(const StartJob& order, Session& session, Path job_folder) {
  const JobSpec& spec = order.spec;
  const bool has_program =
      !spec.build || std::ranges::count(spec.files, spec.program, &InputFile::path) > 0;
  JobSetup setup;
  if (has_program) {
    const FittedEnvironment fitted = co_await environment_for(order, session, Purpose::run);
    setup = set_up_program(order, session, job_folder, fitted);
  }
  if (!has_program || (spec.build && !setup.problems.empty() && setup.node.has_gpu != false)) {
    const FittedEnvironment fitted = co_await environment_for(order, session, Purpose::build);
    if (fitted.fit.problems.empty()) {
      setup = from(fitted);
      setup.needs_build = true;
    }
    append(setup.problems, fitted.fit.problems);
  }
  append(setup.started.notes, setup.tools.notes);
  append(setup.problems, setup.tools.problems);
  co_return setup;
}

}  // namespace gpurun
