#include "io/write/luck.h"

#include <algorithm>

namespace stowage::whatif {
namespace {

std::string flag_for_seed(const Luck::Trial& trial) {
  return trial.seed ? fmt::format("--seed {}", *trial.seed) : "no --seed";
}

}  // namespace

std::string describe(const Luck& luck) {
  const std::size_t trials = luck.trials.size();
  if (trials < 2) return {};
  if (!luck.decides()) {
    return fmt::format("The answer is {} in all {} trials, which break the scheduler's ties in different ways.",
                       luck.passed() > 0 ? "yes" : "no", io::with_commas(trials));
  }
  return fmt::format(
      "The answer depends on luck: it is no in {} of {} trials, which break the scheduler's ties in different ways. "
      "This is the one with {}.",
      io::with_commas(trials - luck.passed()), io::with_commas(trials), flag_for_seed(luck.trials[luck.shown]));
}

void write_table(const Luck& luck, io::Output& out) {
  if (luck.trials.size() < 2) return;
  out.print("{}\n\n", describe(luck));
  io::Rows rows;
  for (const Luck::Trial& trial : luck.trials) {
    const auto is_alike = [&](const Luck::Trial& other) {
      return other.passes == trial.passes && other.outcome == trial.outcome;
    };
    if (&*std::ranges::find_if(luck.trials, is_alike) != &trial) continue;
    rows.push_back({io::with_commas(std::ranges::count_if(luck.trials, is_alike)), trial.passes ? "yes" : "no",
                    trial.outcome, flag_for_seed(trial)});
  }
  if (rows.size() > 1) io::write_columns({"TRIALS", "ANSWER", "OUTCOME", "FIRST WITH"}, rows, out);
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
