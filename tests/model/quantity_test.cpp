#include "model/quantity.h"

#include <gtest/gtest.h>

#include "model/go_log.h"

namespace stowage {
namespace {

std::int64_t thousandths(std::string_view text) { return to_thousandths(parse_quantity(text).value()); }
std::int64_t units(std::string_view text) { return round_up_to_units(parse_quantity(text).value()); }

TEST(Quantity, ReadsEverySpelling) {
  const std::vector<std::pair<std::string, std::int64_t>> cases = {
      {"1", 1000},     {"+1", 1000},     {"-1", -1000}, {".5", 500},        {"5.", 5000},     {"250m", 250},
      {"1k", 1000000}, {"1E3", 1000000}, {"1e-3", 1},   {"12e+1", 120000},  {"1Ki", 1024000}, {"1.5Mi", 1572864000},
      {"007", 7000},   {"0", 0},         {"0e99", 0},   {"2000000u", 2000}, {"3000000n", 3}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(thousandths(text), expected) << text;
  EXPECT_EQ(units("1E"), 1'000'000'000'000'000'000);
  EXPECT_EQ(units("1Ei"), std::int64_t{1} << 60);
}

TEST(Quantity, RoundsUpToAThousandth) {
  EXPECT_EQ(thousandths("100100u"), 101);
  EXPECT_EQ(thousandths("1n"), 1);
  EXPECT_EQ(thousandths("1e-999999999999"), 1);
  EXPECT_EQ(thousandths("0.1Gi"), 107374182400);
  EXPECT_EQ(thousandths("0.0001Ki"), 103);
}

TEST(Quantity, NeverPassesThroughADouble) {
  EXPECT_EQ(units("9007199254740993"), 9007199254740993);
  EXPECT_EQ(thousandths("1.000000000000000000000000000000000000000000000000000000001"), 1001);
  EXPECT_EQ(thousandths("0." + std::string(70, '0') + "5e71"), 5000);
}

TEST(Quantity, IsCappedAtTheLargestInt64) {
  for (const char* text : {"8Ei", "1e19", "1e999999999999", "99999999999999999999999999999999999999999999Ei"}) {
    EXPECT_EQ(units(text), INT64_MAX) << text;
  }
}

TEST(Quantity, RefusesWhatKubernetesRefuses) {
  for (const char* text :
       {"", ".", "Gi", "1K", "1GB", "1gi", "1 Gi", "1 ", "1,5", "1e", "1e1.5", "1Gi1", "--1", "0x10", "1mi"}) {
    EXPECT_FALSE(parse_quantity(text)) << text;
  }
}

TEST(GoLog, HasGosLastBit) {
  EXPECT_EQ(go_log(3), 0x1.193ea7aad030ap+0);
  EXPECT_EQ(go_log(14), 0x1.51cca16d7bba8p+1);
}

}  // namespace
}  // namespace stowage
