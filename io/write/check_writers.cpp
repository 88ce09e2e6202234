#include "io/write/check_writers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "io/write/luck.h"

namespace stowage::whatif {
namespace check_forms {
namespace {

using io::counted;
using io::Json;
using io::with_commas;
using Result = CheckAnswer::Result;
using Section = io::Report::Section;
using Rollout = CheckAnswer::Rollout;

struct Words {
  std::string_view in_json;
  std::string_view for_people;
};

Words words_for(Result result) {
  constexpr auto kWords = std::to_array<Words>({{"unchanged", "unchanged"},
                                                {"finishes", "finishes"},
                                                {"held", "held back"},
                                                {"sticks", "sticks"},
                                                {"refused", "refused"},
                                                {"notReached", "not reached"},
                                                {"skipped", "skipped"},
                                                {"notChecked", "not checked"}});
  return kWords.at(static_cast<std::size_t>(result));
}

Words words_for(rollout::Update::Effect effect) {
  constexpr auto kWords = std::to_array<Words>(
      {{"none", "-"}, {"created", "new"}, {"scaled", "replicas"}, {"template", "template"}, {"resumed", "resumed"}});
  return kWords.at(static_cast<std::size_t>(effect));
}

Words words_for(rollout::AppliedObject::Effect effect) {
  constexpr auto kWords = std::to_array<Words>({{"none", "-"}, {"created", "new"}, {"changed", "changed"}});
  return kWords.at(static_cast<std::size_t>(effect));
}

/// "1.5 cpu, 2Gi memory, 1 pod", with cpu and memory first and pods last.
std::string describe_amounts(const rollout::Amounts& amounts) {
  std::vector<std::pair<std::string, double>> sorted(amounts.begin(), amounts.end());
  std::ranges::stable_sort(sorted, {}, [](const auto& each) {
    return each.first == kCpu || each.first == kMemory ? 0 : each.first == kPods ? 2 : 1;
  });
  std::vector<std::string> parts;
  for (const auto& [resource, amount] : sorted) {
    parts.push_back(resource == kPods ? counted(std::llround(amount), "pod")
                                      : fmt::format("{} {}", describe_amount(resource, amount), resource));
  }
  return parts.empty() ? "-" : fmt::format("{}", fmt::join(parts, ", "));
}

bool is_played(const Rollout& each) {
  return each.result == Result::kFinishes || each.result == Result::kHeld || each.result == Result::kSticks;
}

std::vector<std::string> unchecked_in(const CheckAnswer& answer) {
  std::vector<std::string> titles;
  for (const Rollout& each : answer.rollouts) {
    if (each.result == Result::kNotChecked) titles.push_back(each.title());
  }
  return titles;
}

std::string sentence_on_unchecked(const std::vector<std::string>& titles) {
  if (titles.size() == 1) return titles.front() + " was not checked.";
  return fmt::format("{} and {} were not checked.", titles.front(),
                     titles.size() == 2 ? titles.back() : counted(titles.size() - 1, "other object"));
}

std::string sentence_on(const Rollout& each) {
  if (each.result == Result::kNotChecked) return sentence_on_unchecked({each.title()}) + ' ' + each.reason;
  if (each.result == Result::kSkipped) return each.reason;
  if (each.result == Result::kRefused) return fmt::format("The API server would refuse {}.", each.title());
  return fmt::format("{} {} with {} of {} {}.", each.title(), each.result == Result::kHeld ? "is held back" : "sticks",
                     with_commas(each.updated), counted(each.replicas, "pod"),
                     each.effect == rollout::Update::Effect::kChangeTemplate ? "updated" : "ready");
}

std::string why_it_fails(const CheckAnswer& answer) {
  const auto first = std::ranges::find_if(answer.rollouts, &Rollout::fails);
  const std::size_t failures = std::ranges::count_if(answer.rollouts, &Rollout::fails) + answer.refused_objects();
  if (failures == 0) return "Its rollouts finish only at the cost of other pods.";
  const std::string text = first != answer.rollouts.end()
                               ? sentence_on(*first)
                               : fmt::format("The API server would refuse {}.", counted(failures, "object"));
  if (failures == 1 || first == answer.rollouts.end()) return text;
  return fmt::format("{} {} {} too.", text, counted(failures - 1, "other object"), failures == 2 ? "fails" : "fail");
}

std::string why_it_passes(const CheckAnswer& answer) {
  const std::size_t finished = answer.count(Result::kFinishes);
  const std::size_t held = answer.count(Result::kHeld);
  if (finished + held == 0 && answer.count(Result::kNotChecked) > 0) return "Nothing else in it changes pods.";
  if (finished + held == 0) return "It changes no pods.";
  std::vector<std::string> parts;
  if (finished > 0) parts.push_back(counted(finished, "rollout") + (finished == 1 ? " finishes" : " finish"));
  if (held > 0) parts.push_back(counted(held, "rollout") + (held == 1 ? " is held back" : " are held back"));
  const std::string room = answer.peak.empty()
                               ? "It needs no extra room."
                               : fmt::format("At its peak it needs extra room for {}.", describe_amounts(answer.peak));
  return fmt::format("{}. {}", fmt::join(parts, ", and "), room);
}

void shorten(Section& section, std::string_view noun) {
  constexpr std::size_t kMostRows = 10;
  if (section.rows.size() <= kMostRows + 1) return;
  section.notes.push_back(fmt::format("--all lists the other {}.", counted(section.rows.size() - kMostRows, noun)));
  section.rows.resize(kMostRows);
}

std::vector<std::string> row_of(const Rollout& each) {
  const bool has_counts = is_played(each);
  return {each.title(),
          each.hook.empty() ? std::string(words_for(each.effect).for_people) : each.hook + " hook",
          std::string(words_for(each.result).for_people),
          has_counts ? fmt::format("{} of {}", with_commas(each.updated), with_commas(each.replicas)) : "-",
          has_counts && each.pods_before > 0 ? with_commas(each.least_ready) : "-",
          describe_amounts(each.peak)};
}

Section rollouts_in(const CheckAnswer& answer, bool lists_all) {
  Section section{"Rollouts", {"OBJECT", "CHANGE", "RESULT", "UPDATED", "LEAST READY", "EXTRA AT PEAK"}};
  std::size_t unchanged = 0;
  for (const Rollout& each : answer.rollouts) {
    unchanged += each.result == Result::kUnchanged ? 1 : 0;
    if (lists_all || !each.reason.empty() || (each.result != Result::kUnchanged && each.result != Result::kSkipped))
      section.rows.push_back(row_of(each));
    if (!each.reason.empty()) section.notes.push_back(fmt::format("{}: {}", each.title(), each.reason));
  }
  for (const rollout::AppliedObject& each : answer.objects) {
    const bool is_unchanged = each.effect == rollout::AppliedObject::Effect::kNone;
    const std::string title = fmt::format("{} {}", each.kind, each.name);
    unchanged += is_unchanged ? 1 : 0;
    if (!each.refusal.empty()) section.notes.push_back(fmt::format("{}: {}", title, each.refusal));
    if (is_unchanged && !lists_all) continue;
    const char* result = is_unchanged ? "unchanged" : each.refusal.empty() ? "applied" : "refused";
    section.rows.push_back({title, std::string(words_for(each.effect).for_people), result, "-", "-", "-"});
  }
  if (unchanged > 0 && !lists_all)
    section.notes.push_back(
        fmt::format("{} unchanged.", counted(unchanged, "object") + (unchanged == 1 ? " is" : " are")));
  return section;
}

/// Those that fail or are not checked come first, and all of them stay.
void shorten_rollouts(Section& section) {
  constexpr std::size_t kMostRows = 15;
  constexpr std::size_t kResultColumn = 2;
  if (section.rows.size() <= kMostRows + 1) return;
  const auto passing = std::ranges::stable_partition(section.rows, [](const std::vector<std::string>& row) {
    return row[kResultColumn] == words_for(Result::kSticks).for_people ||
           row[kResultColumn] == words_for(Result::kRefused).for_people ||
           row[kResultColumn] == words_for(Result::kNotChecked).for_people;
  });
  const std::size_t kept = std::max(kMostRows, section.rows.size() - passing.size());
  if (kept == section.rows.size()) return;
  section.notes.push_back(
      fmt::format("--all lists {}, none of which fails.", counted(section.rows.size() - kept, "more object")));
  section.rows.resize(kept);
}

std::string fate_of(const CheckAnswer::Victim& victim) {
  if (!victim.reason.empty()) return "stranded: " + victim.reason;
  return victim.to.empty() ? "replaced by its own rollout" : "moves to " + victim.to;
}

Section victims_in(const CheckAnswer& answer) {
  Section section{"Preempted pods", {"PREEMPTED", "ON", "BY", "THEN"}};
  for (const bool is_stranded : {true, false}) {
    for (const CheckAnswer::Victim& each : answer.victims) {
      if (each.reason.empty() != is_stranded)
        section.rows.push_back({each.pod, each.node, each.preemptor, fate_of(each)});
    }
  }
  return section;
}

std::vector<Section> sections_of(const CheckAnswer& answer, bool lists_all) {
  Section rollouts = rollouts_in(answer, lists_all);
  Section victims = victims_in(answer);
  Section budgets{"Disruption budgets", {"BUDGET THAT IS NOT KEPT", "WANTS READY", "LEAST READY"}};
  for (const rollout::BudgetBreach& each : answer.breaches) {
    budgets.rows.push_back(
        {each.budget, with_commas(each.desired_healthy), with_commas(std::max<std::int64_t>(0, each.least_healthy))});
  }
  Section pods{"Pods", {"POD", "NODE", "STATE"}};
  if (lists_all) {
    for (const Rollout& each : answer.rollouts) {
      for (const CheckAnswer::PodState& pod : each.pods)
        pods.rows.push_back({pod.name, pod.node.empty() ? "-" : pod.node, pod.reason.empty() ? "ready" : pod.reason});
    }
  } else {
    shorten_rollouts(rollouts);
    shorten(victims, "preempted pod");
    shorten(budgets, "budget");
  }
  if (answer.pending_before > 0) {
    pods.notes.push_back(
        fmt::format("{} no node even before the release, which does not fail the check.",
                    counted(answer.pending_before, "pod") + (answer.pending_before == 1 ? " has" : " have")));
  }
  return {std::move(rollouts), std::move(victims), std::move(budgets), std::move(pods)};
}

std::string as_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>|&~$#@").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

void write_markdown_row(const std::vector<std::string>& cells, io::Output& out) {
  for (const std::string& cell : cells) out.print("| {} ", as_markdown(cell));
  out.print("|\n");
}

std::string as_xml(std::string_view text) {
  return absl::StrReplaceAll(std::string(text), {{"&", "&amp;"},
                                                 {"<", "&lt;"},
                                                 {">", "&gt;"},
                                                 {"\"", "&quot;"},
                                                 {"\xef\xbf\xbe", "\\ufffe"},
                                                 {"\xef\xbf\xbf", "\\uffff"}});
}

std::string describe_warning(const Warning& warning) {
  constexpr std::size_t kMostNamed = 10;
  const auto named = std::span(warning.subjects).first(std::min(warning.subjects.size(), kMostNamed));
  const std::size_t others = warning.subjects.size() - named.size();
  return fmt::format("{}{}{}{}", warning.message, named.empty() ? "" : ": ", fmt::join(named, ", "),
                     others > 0 ? fmt::format(" and {} more", with_commas(others)) : "");
}

struct TestCase {
  enum class Verdict { kPassed, kFailed, kSkipped };

  std::string kind;
  std::string name;
  Verdict verdict = Verdict::kPassed;
  std::string message;
  std::vector<std::string> lines;
};

std::vector<TestCase> test_cases_of(const CheckAnswer& answer) {
  using enum TestCase::Verdict;
  std::vector<TestCase> cases;
  for (const Rollout& each : answer.rollouts) {
    TestCase& one =
        cases.emplace_back(TestCase{each.kind, each.name, kPassed, std::string(words_for(each.result).for_people)});
    if (each.result == Result::kSkipped || each.result == Result::kNotReached || each.result == Result::kNotChecked)
      one.verdict = kSkipped;
    if (each.fails()) one.verdict = kFailed;
    if (each.reason.empty()) continue;
    one.message = sentence_on(each);
    one.lines = {each.reason};
  }
  for (const rollout::AppliedObject& each : answer.objects)
    cases.push_back({std::string(each.kind), each.name, each.refusal.empty() ? kPassed : kFailed, each.refusal});
  TestCase& preemption = cases.emplace_back(
      TestCase{"Release", "preemption", answer.stranded() > 0 && !answer.allows_stranding ? kFailed : kPassed,
               fmt::format("{} left without a node.", counted(answer.stranded(), "preempted pod"))});
  for (const CheckAnswer::Victim& each : answer.victims)
    preemption.lines.push_back(fmt::format("{} on {}, by {}: {}", each.pod, each.node, each.preemptor, fate_of(each)));
  return cases;
}

void write_test_case(const TestCase& each, io::Output& out) {
  out.print(R"(    <testcase classname="{}" name="{}">)", as_xml(each.kind), as_xml(each.name));
  const bool has_failed = each.verdict == TestCase::Verdict::kFailed;
  if (each.verdict == TestCase::Verdict::kSkipped) {
    out.print(R"(<skipped message="{}"/>)", as_xml(each.message));
  } else if (has_failed || !each.lines.empty()) {
    has_failed ? out.print(R"(<failure message="{}">)", as_xml(each.message)) : out.print("<system-out>");
    for (const std::string& line : each.lines) out.print("{}\n", as_xml(line));
    out.print("</{}>", has_failed ? "failure" : "system-out");
  }
  out.print("</testcase>\n");
}

/// In cores, bytes or pieces.
Json json_of_amounts(const rollout::Amounts& amounts) {
  Json::Members members;
  for (const auto& [resource, amount] : amounts) members.emplace_back(resource, amount / (resource == kCpu ? 1000 : 1));
  return Json::object(std::move(members));
}

Json json_of_rollout(const Rollout& each) {
  const auto pod = [](const CheckAnswer::PodState& state) {
    return Json::object({{"pod", state.name},
                         {"new", state.is_new},
                         {"node", Json::null_if_empty(state.node)},
                         {"reason", Json::null_if_empty(state.reason)}});
  };
  return Json::object({{"kind", each.kind},
                       {"name", each.name},
                       {"hook", Json::null_if_empty(each.hook)},
                       {"change", words_for(each.effect).in_json},
                       {"result", words_for(each.result).in_json},
                       {"reason", Json::null_if_empty(each.reason)},
                       {"podsBefore", each.pods_before},
                       {"replicas", each.replicas},
                       {"updated", each.updated},
                       {"old", each.old},
                       {"leastReady", each.least_ready},
                       {"extraAtPeak", json_of_amounts(each.peak)},
                       {"extraAtEnd", json_of_amounts(each.lasting)},
                       {"pods", Json::list(each.pods, pod)}});
}

}  // namespace
}  // namespace check_forms

std::string headline_of(const CheckAnswer& answer) {
  const std::vector<std::string> unchecked = check_forms::unchecked_in(answer);
  const std::string caveat = unchecked.empty() ? "" : ' ' + check_forms::sentence_on_unchecked(unchecked);
  std::string text = answer.passes()
                         ? fmt::format("The release {}.{} {}", unchecked.empty() ? "passes" : "is not fully checked",
                                       caveat, check_forms::why_it_passes(answer))
                         : "The release fails. " + check_forms::why_it_fails(answer) + caveat;
  if (answer.victims.empty()) return text;
  const std::size_t stranded = answer.stranded();
  return fmt::format("{} It preempts {}, and leaves {} without a node.", text,
                     io::counted(answer.victims.size(), "pod"), stranded == 0 ? "none" : io::with_commas(stranded));
}

void write_table(const CheckAnswer& answer, bool lists_all, io::Output& out) {
  out.print("{}\n\n", headline_of(answer));
  for (const check_forms::Section& section : check_forms::sections_of(answer, lists_all)) {
    io::write_columns(section, out);
    for (const std::string& note : section.notes) out.print("{}\n", note);
    if (!section.notes.empty()) out.print("\n");
  }
}

io::Report report_of(const CheckAnswer& answer) {
  using io::with_commas;
  std::vector<io::Report::Section> sections = check_forms::sections_of(answer, true);
  sections.front() = check_forms::rollouts_in(answer, false);
  std::ranges::stable_partition(sections.back().rows, [](const auto& pod) { return pod[1] == "-"; });
  const bool is_open = answer.passes() && answer.count(CheckAnswer::Result::kNotChecked) > 0;
  return {
      .verdict = is_open ? io::Report::Verdict::kNone : io::Report::verdict_of(answer.passes()),
      .answer = headline_of(answer),
      .cards = {{with_commas(answer.count(CheckAnswer::Result::kFinishes)), "finished"},
                {with_commas(answer.count(CheckAnswer::Result::kSticks)), "stuck"},
                {with_commas(answer.victims.size()), "preempted"},
                {answer.peak.empty() ? "None" : check_forms::describe_amounts(answer.peak), "extra room at its peak"}},
      .sections = std::move(sections),
      .states = {{"Before", use_of_nodes(answer.nodes, answer.use_before)},
                 {"After", use_of_nodes(answer.nodes, answer.use_after)}}};
}

io::Json::Members members_of(const CheckAnswer& answer) {
  using io::Json;
  const auto object = [](const rollout::AppliedObject& each) {
    return Json::object({{"kind", each.kind},
                         {"name", each.name},
                         {"change", check_forms::words_for(each.effect).in_json},
                         {"refusal", Json::null_if_empty(each.refusal)}});
  };
  const auto victim = [](const CheckAnswer::Victim& each) {
    return Json::object({{"pod", each.pod},
                         {"node", each.node},
                         {"by", each.preemptor},
                         {"to", Json::null_if_empty(each.to)},
                         {"stranded", !each.reason.empty()},
                         {"reason", Json::null_if_empty(each.reason)}});
  };
  const auto breach = [](const rollout::BudgetBreach& each) {
    return Json::object(
        {{"name", each.budget}, {"desiredHealthy", each.desired_healthy}, {"leastHealthy", each.least_healthy}});
  };
  return {{"passes", answer.passes()},
          {"summary", headline_of(answer)},
          {"notChecked", check_forms::unchecked_in(answer)},
          {"extraAtPeak", check_forms::json_of_amounts(answer.peak)},
          {"extraAtEnd", check_forms::json_of_amounts(answer.lasting)},
          {"pendingBefore", answer.pending_before},
          {"rollouts", Json::list(answer.rollouts, check_forms::json_of_rollout)},
          {"objects", Json::list(answer.objects, object)},
          {"preempted", Json::list(answer.victims, victim)},
          {"budgetsNotKept", Json::list(answer.breaches, breach)}};
}

void write_markdown(const CheckAnswer& answer, const Luck& luck, const Warnings& warnings, bool lists_all,
                    io::Output& out) {
  using check_forms::as_markdown;
  const bool is_whole = answer.count(CheckAnswer::Result::kNotChecked) == 0;
  out.print("### stowage check {}\n\n{}\n\n",
            !answer.passes() ? "fails"
            : is_whole       ? "passes"
                             : "is incomplete",
            as_markdown(headline_of(answer)));
  if (const std::string text = describe(luck); !text.empty()) out.print("{}\n\n", as_markdown(text));
  for (check_forms::Section& section : check_forms::sections_of(answer, lists_all)) {
    if (!section.rows.empty()) {
      for (std::string& heading : section.headings)
        std::transform(heading.begin() + 1, heading.end(), heading.begin() + 1, absl::ascii_tolower);
      check_forms::write_markdown_row(section.headings, out);
      check_forms::write_markdown_row(std::vector<std::string>(section.headings.size(), "---"), out);
      for (const std::vector<std::string>& row : section.rows) check_forms::write_markdown_row(row, out);
      out.print("\n");
    }
    for (const std::string& note : section.notes) out.print("{}\n\n", as_markdown(note));
  }
  for (const Warning& warning : warnings.list())
    out.print("- Warning: {}\n", as_markdown(check_forms::describe_warning(warning)));
}

void write_junit(const CheckAnswer& answer, const Luck& luck, const Warnings& warnings, io::Output& out) {
  using check_forms::as_xml;
  using check_forms::TestCase;
  const std::vector<TestCase> cases = check_forms::test_cases_of(answer);
  out.print("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
  out.print("  <testsuite name=\"stowage check\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n",
            cases.size(), std::ranges::count(cases, TestCase::Verdict::kFailed, &TestCase::verdict),
            std::ranges::count(cases, TestCase::Verdict::kSkipped, &TestCase::verdict));
  for (const TestCase& each : cases) check_forms::write_test_case(each, out);
  const std::string trials = describe(luck);
  out.print("    <system-out>{}{}{}</system-out>\n    <system-err>", as_xml(headline_of(answer)),
            trials.empty() ? "" : " ", as_xml(trials));
  for (const Warning& warning : warnings.list()) out.print("{}\n", as_xml(check_forms::describe_warning(warning)));
  out.print("</system-err>\n  </testsuite>\n</testsuites>\n");
}

}  // namespace stowage::whatif
