// size --minimize.
#include "whatif/mix.h"

#include <chrono>
#include <deque>

#include "cli/give.h"
#include "io/write/mix_writers.h"
#include "whatif/seeds.h"

namespace stowage::cli {

ExitStatus SizeCommand::find_mix(Input input, Warnings& warnings) const {
  using Clock = std::chrono::steady_clock;
  const auto limit = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(time_limit_seconds));
  const Clock::time_point deadline = Clock::now() + limit;
  whatif::NodeFactory factory(input);
  whatif::Market market(input, factory, supply.read(input.cluster, templates, warnings), warnings);

  std::deque<host::Trials> seeded;
  std::vector<host::Trials*> all;
  for (std::uint32_t trial = 0; trial < trials; ++trial) {
    host::PlaceOptions own = options;
    own.preemption = Preemption::kOff;
    own.seed = whatif::seed_of_trial(options.seed, trial);
    Warnings repeated;
    all.push_back(&seeded.emplace_back(input.cluster, input.profiles, own, trial == 0 ? warnings : repeated));
  }
  const whatif::MixAnswer answer = [&] {
    ProgressBar bar("Searching", "run");
    const auto report_progress = [&](std::uint64_t done, std::uint64_t most) { bar.update(done, most); };
    const whatif::Minimize goal = minimize == "nodes" ? whatif::Minimize::kNodes : whatif::Minimize::kCost;
    return whatif::find_mix(all, market, {}, {goal, deadline, time_limit_seconds / kDefaultTimeLimit, report_progress},
                            warnings);
  }();
  give(answer, *this, warnings);
  return answer.left_out.empty() ? kSuccess : kSomePodsUnplaced;
}

}  // namespace stowage::cli
