// Layouts that nvcc cannot be made to write; tests/e2e/test_inspect.py has the real ones.
#include "common/binary/fat_binary.hpp"

#include "common/binary/bytes.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint16_t k_ptx = 1;
constexpr uint16_t k_sass = 2;
constexpr uint64_t k_zstd = 0x8000;

std::string image(uint16_t kind, uint32_t architecture, const std::string& body,
                  uint16_t isa_minor = 0, uint64_t flags = 0, uint64_t unpacked_size = 0) {
  std::string bytes(64, '\0');
  const auto put = [&](size_t offset, auto value) {
    bytes.replace(offset, sizeof value, bytes_of(value));
  };
  put(0, kind);
  put(4, uint32_t{64});
  put(8, body.size());
  put(24, isa_minor);
  put(26, uint16_t{8});
  put(28, architecture);
  put(40, flags);
  put(56, unpacked_size);
  return bytes + body;
}

std::string container(const std::string& images) {
  return bytes_of(uint64_t{0x0010'0001'ba55ed50}) + bytes_of(images.size()) + images;
}

TEST(FatBinary, OrdersTargetsAndVersionsByNumber) {
  const std::string section =
      container(image(k_sass, 100, ".text.k") + image(k_sass, 90, ".text.k") +
                image(k_ptx, 120, ".entry k", 10) + image(k_ptx, 90, ".entry k", 9));
  EXPECT_THAT(read_fat_binaries({section + std::string(24, '\0') + section}),
              ElementsAre(FatBinary{{"sm_90", "sm_100"}, {"compute_90", "compute_120"}, "8.9"}));
}

TEST(FatBinary, CountsWhatItCannotUnpack) {
  const std::string section = container(image(k_sass, 70, "noise", 0, k_zstd, 100)) +
                              container(image(k_sass, 75, "no kernel")) +
                              container(image(k_sass, 80, "", 0, k_zstd, uint64_t{1} << 60));
  EXPECT_THAT(read_fat_binaries({section}),
              ElementsAre(FatBinary{{"sm_70"}}, FatBinary{{"sm_80"}}));
}

TEST(FatBinary, RefusesOneThatIsCutOffAnywhere) {
  const std::string whole = container(image(k_sass, 80, ".text.k"));
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THAT(error_from([&] { read_fat_binaries({whole.substr(0, size)}); }),
                HasSubstr("truncated or corrupt"));
  }
}

TEST(FatBinary, RefusesAnImageThatNeverEnds) {
  EXPECT_THAT(error_from([] { read_fat_binaries({container(std::string(64, '\0'))}); }),
              HasSubstr("makes no sense"));
}

}  // namespace
}  // namespace gpurun
