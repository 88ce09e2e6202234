#include "cel/selector.h"

#include <fstream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace stowage::cel {
namespace {

using Row = std::pair<std::string, std::string>;

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  for (auto at = text.find(old); at != text.npos; at = text.find(old, at + fresh.size())) {
    text.replace(at, old.size(), fresh);
  }
  return text;
}

std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

/// record.py describes the files.
std::vector<Row> read_rows(const std::string& name) {
  std::ifstream file("tests/cel/" + name);
  std::vector<Row> rows;
  for (std::string line; std::getline(file, line);) {
    line = replaced(replaced(line, "␊", "\n"), "␍", "\r");
    if (const auto tab = line.find('\t'); tab != line.npos)
      rows.emplace_back(line.substr(0, tab), line.substr(tab + 1));
  }
  EXPECT_FALSE(rows.empty()) << name;
  return rows;
}

Device recorded_device() {
  Device device{.driver = "d.io"};
  for (const auto& [field, text] : read_rows("device.tsv")) {
    const std::string name = field.substr(field.find(' ') + 1);
    if (field.starts_with("int ")) device.attributes[name] = std::stol(text);
    if (field.starts_with("bool ")) device.attributes[name] = text == "true";
    if (field.starts_with("string ")) device.attributes[name] = text;
    if (field.starts_with("version ")) device.attributes[name] = Version{text};
    if (field.starts_with("capacity ")) device.capacity[name] = text;
  }
  return device;
}

std::string written_out(const std::string& expression) {
  return replaced(replaced(expression, "@A", "device.attributes['d.io']"), "@C", "device.capacity['d.io']");
}

std::string answer_to(const std::string& expression, const Device& device = {}) {
  try {
    const Verdict verdict = Selector::compile(expression)->judge(device);
    return !verdict.error.empty() ? "error: " + verdict.error : verdict.matches ? "true" : "false";
  } catch (const CompileError& error) {
    return error.is_unsupported ? "unsupported" : "refused";
  }
}

std::string complaint_about(const std::string& expression) {
  try {
    Selector::compile(expression);
    return "";
  } catch (const CompileError& error) {
    return error.what();
  }
}

TEST(Selector, AnswersAsKubernetesDid) {
  const Device device = recorded_device();
  for (const auto& [answer, expression] : read_rows("subset.tsv")) {
    if (answer == "too costly") {
      EXPECT_EQ(complaint_about(written_out(expression)), "") << expression;
    } else {
      EXPECT_EQ(answer_to(written_out(expression), device), answer) << expression;
    }
  }
}

TEST(Selector, CallsOtherValidCelUnsupported) {
  for (const auto& [answer, expression] : read_rows("beyond.tsv")) {
    EXPECT_NE(answer, "refused") << expression;
    EXPECT_EQ(answer_to(written_out(expression)), "unsupported") << expression;
  }
}

TEST(Selector, NamesTheFaultAndItsPlace) {
  for (const auto& [expression, complaint] : std::vector<Row>{
           {"device.driver.find('a') == ''", "column 15: the function find is not supported"},
           {"sets.contains([1], [1])", "column 1: the function sets.contains is not supported"},
           {"[1].all(i, v, v > i)", "column 5: all with two variables is not supported"},
           {"'é' == devise.driver", "column 8: undeclared reference to devise"},
           {"device.name == 'a'", "column 8: kubernetes.DRADevice has no field name"},
           {"true &&\n  device.driver > 1", "line 2, column 17: the function _>_ does not take (string, int)"},
           {"device.driver = 'a'", "column 15: unexpected \"=\""},
           {"(true", "column 6: expected \")\", but found the end"},
           {"device.driver == 'a", "column 18: the string has no closing quote"},
           {"device.driver.matches('(')", "column 23: error parsing regexp: missing closing ): `(`"},
           {"device.driver", "column 1: the expression must evaluate to bool, not string"},
       }) {
    EXPECT_EQ(complaint_about(expression), complaint);
  }
}

TEST(Selector, LimitsLengthAndNesting) {
  EXPECT_EQ(answer_to("true" + repeated(" ", 10236)), "true");
  EXPECT_EQ(complaint_about("true" + repeated(" ", 10237)), "the expression has more than 10240 bytes");
  EXPECT_EQ(answer_to(repeated("false||", 1400) + "true"), "true");
  EXPECT_EQ(answer_to(repeated("!", 10000) + "true"), "true");

  struct Nesting {
    std::string before, core, after, end;
  };
  for (const auto& [before, core, after, end] : std::vector<Nesting>{
           {"(", "true", ")", ""},
           {"", "1", "+1", ">0"},
           {"-(", "1", ")", "!=0"},
           {"", "''", ".trim()", "==''"},
           {"[0][", "0", "]", "==0"},
           {"false?false:", "true", "", ""},
           {"[1].all(x,", "true", ")", ""},
           {"cel.bind(x,1,", "x>0", ")", ""},
       }) {
    EXPECT_EQ(answer_to(repeated(before, 240) + core + repeated(after, 240) + end), "true") << before << after;
    const int most = 10200 / static_cast<int>(before.size() + after.size());
    EXPECT_EQ(answer_to(repeated(before, most) + core + repeated(after, most) + end), "unsupported") << before << after;
  }
  // Depth and size that only come about through variables.
  const auto rebound = [](const std::string& value) {
    return "cel.bind(x,1," + repeated("cel.bind(x," + value + ",", 30) + "x==x" + repeated(")", 31);
  };
  EXPECT_EQ(answer_to(rebound("x" + repeated("+1", 100))), "unsupported");
  EXPECT_EQ(answer_to(rebound("[[[x]]]")), "unsupported");
}

TEST(Selector, LimitsTimeAndMemory) {
  const auto grown = [](const std::string& start, const std::string& step) {
    return "cel.bind(x," + start + "," + repeated("cel.bind(x," + step + ",", 50) + "x==x" + repeated(")", 51);
  };
  const std::string text = "'" + repeated("a", 4000) + "'";
  for (const std::string& expression : {
           grown("'a'", "x+x") + "||true",
           grown("[1]", "x+x"),
           grown(text, "x.replace('',x)"),
           repeated("[1,2,3,4,5,6,7,8].all(x,", 20) + text + "!=''" + repeated(")", 20),
       }) {
    EXPECT_EQ(answer_to(expression), "error: operation cancelled: actual cost limit exceeded") << expression;
  }
  EXPECT_EQ(answer_to("quantity('1e2000000000') == quantity('1')"),
            "error: quantities of over 1000 digits are not supported");
}

TEST(Selector, DoesNotGuessAtAListThatCelGoChangesInPlace) {
  EXPECT_EQ(answer_to("cel.bind(l, [], l + [1] == [1] && l.size() == 0)"),
            "error: using a variable's empty list again after + is not supported");
}

TEST(Selector, TheManualsExampleWorks) {
  std::string page;
  std::getline(std::ifstream("docs/selectors.md"), page, '\0');
  const std::size_t start = page.find("```cel\n") + 7;
  const std::string example = page.substr(start, page.find("```", start) - start);
  Device gpu{.driver = "gpu.nvidia.com",
             .attributes = {{"gpu.nvidia.com/cudaComputeCapability", Version{"8.0.0"}}},
             .capacity = {{"gpu.nvidia.com/memory", "40Gi"}}};
  EXPECT_EQ(answer_to(example, gpu), "true");
  gpu.attributes["gpu.nvidia.com/ecc"] = false;
  EXPECT_EQ(answer_to(example, gpu), "false");
}

TEST(Selector, SeesWhetherADeviceAllowsMultipleAllocations) {
  EXPECT_EQ(answer_to("device.allowMultipleAllocations", {.allows_multiple_allocations = true}), "true");
}

TEST(Selector, ServesSeveralThreads) {
  const auto selector = Selector::compile(
      written_out("@A.s.matches('^A') && @C.memory.isInteger() && @C.memory.isGreaterThan(quantity('1.5Gi'))"));
  const Device device = recorded_device();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i) EXPECT_TRUE(selector->judge(device).matches);
    });
  }
}

TEST(Selector, KnowsStrictVersions) {
  for (const char* text : {"0.0.0", "1.2.3-rc.1+a-b.01"}) EXPECT_TRUE(is_version(text)) << text;
  for (const char* text : {"", "1.2", "v1.2.3", "1.02.3", "1.2.3-01", "1.2.3+"}) EXPECT_FALSE(is_version(text)) << text;
}

}  // namespace
}  // namespace stowage::cel
