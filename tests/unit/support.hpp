// What the unit tests share.
#pragma once

#include <gmock/gmock.h>

#include "common/async.hpp"
#include "schema/text.hpp"

namespace gpurun {

/// A fresh folder, removed with the object. Its name has a space, as users' folders do.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  Path operator/(const Path& below) const { return m_path / below; }
  const Path& path() const { return m_path; }

 private:
  Path m_path;
};

/// The message of the Error that `action` throws; empty if it throws none.
std::string error_from(const std::function<void()>& action);

/// Runs the event loop until `task` ends.
void complete(Task<> task);

}  // namespace gpurun
