#include "tests/unit/support.hpp"

#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

Task<int> as_main(Task<> task) {
  co_await std::move(task);
  co_return 0;
}

}  // namespace

Scratch::Scratch() : m_path(Path(testing::TempDir()) / ("gpurun test " + random_hex(6))) {
  make_folders(m_path);
}

Scratch::~Scratch() {
  remove_tree(m_path);
}

std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

void complete(Task<> task) {
  run_event_loop(as_main(std::move(task)));
}

}  // namespace gpurun
