#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include <gtest/gtest.h>

#include "io/source.h"
#include "tests/support/placing.h"

namespace stowage::test {
namespace {

namespace fs = std::filesystem;

/// Relative to the repository's root, where ctest runs this.
const fs::path kRecordings = "tests/recordings";

/// The cases that need volumes or preemption, or else the others.
std::vector<fs::path> cases(bool unsupported) {
  std::ifstream list(kRecordings / "volumes-or-preemption.txt");
  const std::set<std::string> listed{std::istream_iterator<std::string>(list), {}};
  std::vector<fs::path> found;
  for (const char* family : {"cases", "edge", "reports"}) {
    for (const fs::path folder : fs::directory_iterator(kRecordings / family)) {
      if (listed.contains(folder.lexically_relative(kRecordings)) == unsupported) found.push_back(folder);
    }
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
    }
  });
  return decisions;
}

Scenario scenario_in(const fs::path& folder) { return parse(contents(folder, "cluster"), contents(folder, "config")); }

class Recordings : public testing::TestWithParam<BackendKind> {};

TEST_P(Recordings, GiveKubeSchedulersDecisions) {
  SKIP_WITHOUT_GPU(GetParam());
  const std::vector<fs::path> folders = cases(false);
  ASSERT_EQ(folders.size(), 72);
#ifdef STOWAGE_SANITIZED
  const bool is_slow = GetParam() != BackendKind::kCpu;
#else
  const bool is_slow = GetParam() == BackendKind::kCuda && gpu_is_emulated();
#endif
  for (const fs::path& folder : folders) {
    const Decisions expected = recorded(folder);
    if (is_slow && expected.size() > 100) continue;
    const Outcome outcome = place(scenario_in(folder), {.backend = GetParam()});
    EXPECT_EQ(outcome.decisions, expected) << folder;
    EXPECT_EQ(outcome.violations, std::vector<std::string>{}) << folder;
  }
}

INSTANTIATE_TEST_SUITE_P(, Recordings, testing::Values(BackendKind::kCpu, BackendKind::kCuda, BackendKind::kReference),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(UnsupportedRecordings, NeverDifferWithoutAWarning) {
  const std::vector<fs::path> folders = cases(true);
  ASSERT_EQ(folders.size(), 30);
  for (const fs::path& folder : folders) {
    const Outcome outcome = place(scenario_in(folder), {.backend = BackendKind::kCpu});
    EXPECT_TRUE(outcome.decisions == recorded(folder) || outcome.warned_of("volume rules are not applied") ||
                outcome.warned_of("preemption is not applied"))
        << folder;
  }
}

}  // namespace
}  // namespace stowage::test
