#include "common/transfer/difference.hpp"

#include "tests/unit/transfer/transfer_fixture.hpp"

namespace gpurun {
namespace {

TEST(Difference, MakesLittleOfAddressesThatHaveAllMoved) {
  const std::string base = noise(k_mib, 1);
  std::string stretch = base;
  for (size_t place = 0; place < stretch.size(); place += 16) {
    stretch[place] = static_cast<char>(stretch[place] + 48);
  }
  stretch.insert(5000, "a new function");
  const Difference difference = subtract(stretch, base);
  EXPECT_LT(Compressor().compress(difference.bytes).body.size(), k_kib);
  EXPECT_TRUE(add_back(difference, base) == stretch);
}

TEST(Difference, RestoresAnyFrontOfAnyEdit) {
  for (uint64_t round = 0; round < 500; ++round) {
    std::mt19937_64 random(round);
    const std::string base = noise(random() % (round % 2 == 0 ? 5000 : 50), round);
    std::string stretch;
    for (size_t parts = random() % 8; parts > 0; --parts) {
      stretch += base.substr(random() % (base.size() + 1), random() % 2000);
      stretch += noise(random() % 100, random());
    }
    Difference difference = subtract(stretch, base);
    ASSERT_EQ(add_back(difference, base), stretch);
    const size_t front = random() % (stretch.size() + 1);
    difference.bytes.resize(difference.table_size + front);
    ASSERT_EQ(add_back(difference, base), stretch.substr(0, front));
  }
}

TEST(Difference, RefusesATableThatLeavesTheBase) {
  const std::string base = noise(1000, 1);
  const Difference difference = subtract(base, base);
  EXPECT_EQ(add_back(difference, base.substr(1)), std::nullopt);
  EXPECT_EQ(add_back({difference.bytes, difference.table_size + 1}, base), std::nullopt);
  EXPECT_EQ(add_back({"", difference.table_size}, base), std::nullopt);
}

}  // namespace
}  // namespace gpurun
