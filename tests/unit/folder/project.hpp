// A user's folder, for the tests of what travels and what comes back.
#pragma once

#include "common/files.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {

class ProjectTest : public testing::Test {
 protected:
  ProjectTest() { make_folders(project); }

  Path put(const Path& path, std::string_view content = "x") const {
    make_folders((project / path).parent_path());
    write_file(project / path, content, k_private_file, Durability::cached);
    return project / path;
  }

  Scratch home;
  Path project = home / "my project";
};

}  // namespace gpurun
