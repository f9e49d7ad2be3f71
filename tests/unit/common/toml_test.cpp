#include "common/toml.hpp"

#include "common/files.hpp"
#include "schema/json.hpp"
#include "schema/site.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::HasSubstr;

SiteSettings load(std::string_view text, SiteSettings settings = {}) {
  const Scratch scratch;
  write_file(scratch / "hpc.toml", text, k_private_file, Durability::cached);
  load_toml(scratch / "hpc.toml", settings);
  return settings;
}

TEST(Toml, ReadsWhatAWindowsEditorSaves) {
  const SiteSettings site = load("\xef\xbb\xbfssh = \"me@login\"\r\n# Note\r\ntime = \"2h\"\r\n");
  EXPECT_EQ(site.ssh, "me@login");
  EXPECT_EQ(site.time, 2h);
}

TEST(Toml, NamesTheFileTheLineAndTheKey) {
  const Environment cases = {
      {"gpus = 1\r\n\r\npartiton = 'gpu'", "line 3: 'partiton': unknown key"},
      {"gpus = '1'", "line 1: 'gpus': expected a whole number"},
      {"\ntime = 90", "line 2: 'time': expected a value with a unit"},
      {"\nmem = '16'", "line 2: 'mem': '16' is not a size"},
      {"modules = 'cuda'", "line 1: 'modules': expected a list"},
      {"modules = [\n'cuda',\n12]", "line 3: 'modules': expected text"},
      {"scheduler = 'pbs'", "line 1: 'scheduler': expected one of: slurm, sge"},
      {"[env]\nTHREADS = 4", "line 2: 'THREADS': expected text"},
      {"gpus = 1\ngpus = 2", "line 2: "},
      {"gpus = 1\nssh = me@login", "line 2: "},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(error_from([&] { load(entry.first); }), HasSubstr("hpc.toml, " + entry.second));
  }
  EXPECT_THAT(error_from([] { load({"\xff\xfeg\0p\0", 6}); }), HasSubstr("saved as UTF-8"));
  EXPECT_THAT(error_from([] { load(std::string(2 * k_mib, '#')); }), HasSubstr("at most"));
}

TEST(Toml, ReplacesListsAndMergesTablesWhenLaidOver) {
  const SiteSettings site = load("modules = ['b']\nenv = {B = 'new'}",
                                 load("gpus = 2\nmodules = ['a']\nenv = {A = 'old', B = 'old'}"));
  EXPECT_EQ(site.gpus, 2);
  EXPECT_EQ(site.modules, Strings{"b"});
  EXPECT_EQ(site.env, (Environment{{"A", "old"}, {"B", "new"}}));
}

TEST(Toml, ReadsBackWhatItWrites) {
  const SiteSettings site{{.mem = ByteSize{1536 * k_mib}, .time = 90min},
                          {},
                          R"(AD\me@login)",
                          "/home/zoë/my \"ssh\"\nconfig"};
  EXPECT_EQ(to_json(load(to_toml(site))), to_json(site));
  EXPECT_EQ(trim(to_toml(SiteSettings{.direct = false})), "direct = false");
}

}  // namespace
}  // namespace gpurun
