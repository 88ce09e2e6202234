#include "io/write/luck.h"

#include <algorithm>

namespace stowage::whatif {
namespace {

std::string flag_for_seed(const Luck::Trial& trial) {
  return trial.seed ? fmt::format("--seed {}", *trial.seed) : "no --seed";
}

/// A row for each, unless there is only one.
io::Report::Section outcomes_of(const Luck& luck) {
  io::Report::Section section{"Trials", {"TRIALS", "ANSWER", "OUTCOME", "FIRST WITH"}};
  for (const Luck::Trial& trial : luck.trials) {
    const auto is_alike = [&](const Luck::Trial& other) {
      return other.passes == trial.passes && other.outcome == trial.outcome;
    };
    if (&*std::ranges::find_if(luck.trials, is_alike) != &trial) continue;
    section.rows.push_back({io::with_commas(std::ranges::count_if(luck.trials, is_alike)), trial.passes ? "yes" : "no",
                            trial.outcome, flag_for_seed(trial)});
  }
  if (section.rows.size() == 1) section.rows.clear();
  if (luck.is_yes_or_no) return section;
  section.headings.erase(section.headings.begin() + 1);
  for (std::vector<std::string>& row : section.rows) row.erase(row.begin() + 1);
  return section;
}

}  // namespace

std::string describe(const Luck& luck) {
  const std::size_t trials = luck.trials.size();
  if (trials < 2) return {};
  if (!luck.decides()) {
    const char* common = luck.passed() > 0 ? "yes" : "no";
    return fmt::format("The answer is {} in all {} trials, which break the scheduler's ties in different ways.",
                       luck.is_yes_or_no ? common : "the same", io::with_commas(trials));
  }
  if (!luck.is_yes_or_no) {
    return fmt::format(
        "The answer depends on luck: it varies over {} trials, which break the scheduler's ties in different ways. "
        "This is the one with {}, and no other is worse.",
        io::with_commas(trials), flag_for_seed(luck.trials[luck.shown]));
  }
  return fmt::format(
      "The answer depends on luck: it is no in {} of {} trials, which break the scheduler's ties in different ways. "
      "This is the one with {}.",
      io::with_commas(trials - luck.passed()), io::with_commas(trials), flag_for_seed(luck.trials[luck.shown]));
}

void write_table(const Luck& luck, io::Output& out) {
  constexpr std::size_t kMostRows = 10;
  if (luck.trials.size() < 2) return;
  out.print("{}\n\n", describe(luck));
  io::Report::Section outcomes = outcomes_of(luck);
  io::keep_first_rows(outcomes.rows, kMostRows);
  io::write_columns(outcomes, out);
}

io::Report with_luck(io::Report report, const Luck& luck) {
  if (luck.trials.size() < 2) return report;
  report.answer += ' ' + describe(luck);
  report.sections.insert(report.sections.begin(), outcomes_of(luck));
  return report;
}

io::Json json_of(const Luck& luck) {
  const auto run = [](const Luck::Trial& each) {
    return io::Json::object(
        {{"seed", each.seed ? io::Json(*each.seed) : io::Json()}, {"passes", each.passes}, {"outcome", each.outcome}});
  };
  return io::Json::object({{"count", luck.trials.size()},
                           {"passed", luck.passed()},
                           {"dependsOnLuck", luck.decides()},
                           {"shown", luck.shown},
                           {"runs", io::Json::list(luck.trials, run)}});
}

}  // namespace stowage::whatif
