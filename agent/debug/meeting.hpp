// Where a gdbserver meets its tunnel: a Unix socket in the allocation's private folder. A port on
// the node would belong to whichever cluster user dialled it first.
#pragma once

#include "agent/allocation_folder.hpp"
#include "common/async_fd.hpp"

namespace gpurun {

Path meeting_place(const AllocationFolder& allocation, const std::string& name);

/// The tunnel's side: a stream to the next gdbserver that comes.
std::shared_ptr<Stream> await_gdbserver(const Path& place);

/// The gdbserver's side. Throws if no tunnel turns up.
Task<Fd> meet_tunnel(Path place);

}  // namespace gpurun
