// Turns resources into scheduler arguments, through templates that a site may replace.
#pragma once

#include "server/scheduler/scheduler.hpp"

namespace gpurun {

/// An adapter's own templates.
struct RequestTemplates {
  Strings gpus;
  Strings typed_gpus;
  Strings cpus;
  Strings mem;
};

/// The arguments for GPUs, CPUs and memory, then the site's own.
Strings resource_arguments(const Resources& resources, const SiteSettings& site,
                           const RequestTemplates& defaults);

/// `usual`, unless the site or the partition has a command of its own.
Strings submit_program(const Resources& resources, const SiteSettings& site,
                       const std::string& usual);

/// Schedulers count whole minutes; the runner keeps the exact limit.
std::chrono::minutes scheduler_time(const Resources& resources);

}  // namespace gpurun
