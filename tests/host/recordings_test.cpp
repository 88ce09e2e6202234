#include <algorithm>
#include <filesystem>

#include <gtest/gtest.h>

#include "io/read/source.h"
#include "tests/support/placing.h"

namespace stowage::test {
namespace {

namespace fs = std::filesystem;

/// Relative to the repository's root, where ctest runs this.
const fs::path kRecordings = "tests/recordings";

std::vector<fs::path> cases() {
  std::vector<fs::path> found;
  for (const char* family : {"cases", "edge", "reports", "devices"}) {
    for (const fs::path folder : fs::directory_iterator(kRecordings / family)) found.push_back(folder);
  }
  std::ranges::sort(found);
  return found;
}

std::string contents(const fs::path& folder, std::string_view stem) {
  for (const fs::path file : fs::directory_iterator(folder)) {
    if (file.filename().string().starts_with(stem)) return io::load(file).text;
  }
  return "";
}

Decisions recorded(const fs::path& folder) {
  Decisions decisions;
  io::Source source{folder, contents(folder, "expected")};
  io::for_each_document(source, [&](io::Field document, io::ListType) {
    for (const io::Field each : document["decisions"].items()) {
      decisions.push_back(std::string(each["pod"].text()) + (each["node"] ? " " : ": ") +
                          std::string(each["node"].text_or(each["reason"].text())));
      std::vector<std::string> victims = each["victims"].texts();
      std::ranges::sort(victims);
      for (const std::string& victim : victims) decisions.back() += " -" + victim;
    }
  });
  return decisions;
}

Scenario scenario_in(const fs::path& folder) { return parse(contents(folder, "cluster"), contents(folder, "config")); }

class Recordings : public testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(GetParam()); }

  /// Returns how many cases have such a number of pods.
  static int check_cases(std::size_t fewest_pods, std::size_t most_pods) {
    int checked = 0;
    for (const fs::path& folder : cases()) {
      const Decisions expected = recorded(folder);
      if (expected.size() < fewest_pods || expected.size() > most_pods) continue;
      Outcome outcome = place(scenario_in(folder), {.backend = GetParam()});
      for (std::string& decision : outcome.decisions)
        decision = decision.substr(0, std::min(decision.find(" +"), decision.find(" !")));  // See test_devices.py.
      EXPECT_EQ(outcome.decisions, expected) << folder;
      EXPECT_EQ(outcome.violations, std::vector<std::string>{}) << folder;
      ++checked;
    }
    return checked;
  }
};

TEST_P(Recordings, GiveKubeSchedulersDecisions) { EXPECT_EQ(check_cases(0, 100), 94); }

TEST_P(Recordings, GiveKubeSchedulersDecisionsForManyPods) {
  if (GetParam() == BackendKind::kCuda && gpu_is_emulated()) GTEST_SKIP() << "it is too slow under emulation";
#ifdef STOWAGE_SANITIZED
  if (GetParam() == BackendKind::kReference) GTEST_SKIP() << "under a sanitizer, the reference takes too long";
#endif
  EXPECT_EQ(check_cases(101, SIZE_MAX), 38);
}

INSTANTIATE_TEST_SUITE_P(, Recordings, testing::Values(BackendKind::kCpu, BackendKind::kCuda, BackendKind::kReference),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace stowage::test
