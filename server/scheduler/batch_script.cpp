#include "server/scheduler/batch_script.hpp"

namespace gpurun {

std::string batch_script(const Welcome& site, const Path& allocation, Duration file_delay,
                         std::string_view scheduler_lines) {
  if (contains(site.root, "\n")) {
    fail(Problem::invalid, "the site's work_dir holds a line break; choose another");
  }
  return formatted(R"sh(#!/bin/sh
case $(uname -m) in
  {0}) agent={1}$(uname -m) ;;
  *) echo "gpurun has no agent for this node's $(uname -m) processor, only for {0}" >&2; exit 1 ;;
esac
# A newly installed agent may take a while to show on this node.
waited=0
until [ -x "$agent" ]; do
  [ $waited -lt {3} ] || {{
    echo "$agent cannot be run on $(uname -n); set the site's work_dir to a folder that it mounts" >&2
    exit 1
  }}
  sleep 1
  waited=$((waited + 1))
done
{4}exec "$agent" run {2} {3}s
)sh",
                   join(site.architectures, "|"), shell_quote(site.agent_prefix),
                   shell_quote(allocation.native()), file_delay.count(), scheduler_lines);
}

}  // namespace gpurun
