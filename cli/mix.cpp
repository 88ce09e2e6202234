// size --minimize.
#include "whatif/mix.h"

#include <chrono>
#include <deque>

#include "cli/give.h"
#include "cli/situation.h"
#include "io/write/mix_writers.h"
#include "whatif/seeds.h"

namespace stowage::cli {
namespace {

/// The nodes stay in `trials`.
host::Placement place_with_purchases(const whatif::MixAnswer& answer, whatif::Market& market, host::Trials& trials) {
  std::vector<Replicas> misfits;
  for (const whatif::MixAnswer::Purchase& purchase : answer.purchases) {
    std::vector<NodeIndex> added;
    for (const Node& node : purchase.nodes) added.push_back(market.add(purchase.offer, node.name, trials));
    for (const Replicas& each : market.template_of(purchase.offer).misfits) {
      misfits.emplace_back(each).pinned_to = added;
      misfits.back().count = static_cast<std::uint32_t>(added.size());
    }
  }
  Warnings repeated;
  return trials.run(misfits, repeated);
}

}  // namespace

ExitStatus SizeCommand::find_mix(Situation& situation, Warnings& warnings) const {
  Input input = situation.take_input();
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
  whatif::MixAnswer answer = [&] {
    ProgressBar bar("Searching", "run");
    const auto report_progress = [&](std::uint64_t done, std::uint64_t most) { bar.update(done, most); };
    const whatif::Minimize goal = minimize == "nodes" ? whatif::Minimize::kNodes : whatif::Minimize::kCost;
    return whatif::find_mix(all, market, {}, {goal, deadline, time_limit_seconds / kDefaultTimeLimit, report_progress},
                            warnings);
  }();
  host::Trials& first = seeded.front();
  host::Placement placement;
  if (situation.drain() != nullptr || !report.path.empty()) placement = place_with_purchases(answer, market, first);
  if (situation.drain() != nullptr)
    warn_of_templates(answer.drain.emplace(situation.drain()->answer(placement)), warnings);
  return give_and_report(answer, answer.helps_all(), {}, *this, warnings, [&] {
    io::Report page = report_of(answer);
    page.states = {situation.before(), situation.state("After", whatif::use_of_nodes(first, placement))};
    return page;
  });
}

}  // namespace stowage::cli
