// explain, capacity, size and compare.
#include <memory>

#include "cli/commands.h"
#include "cli/give.h"
#include "cli/situation.h"
#include "cli/terminal.h"
#include "io/read/config_reader.h"
#include "io/write/answers.h"
#include "io/write/plan_writers.h"

namespace stowage::cli {
namespace {

/// Prints the warnings before an error, which one of them may explain.
template <class Ask>
auto with_warnings_on_error(const Warnings& warnings, Ask ask) {
  try {
    return ask();
  } catch (const InputError&) {
    print_warnings(warnings);
    throw;
  }
}

/// The answer of `size` points into its cluster.
struct SizedCluster {
  std::unique_ptr<whatif::GrowingCluster> cluster;
  whatif::SizeAnswer answer;
};

/// Which node it goes to is nearly always luck, and is not counted as such.
whatif::Standing standing_of_pod(const whatif::PodAnswer& answer) {
  const bool is_placed = !answer.node.empty();
  return {is_placed,
          !is_placed               ? "not placed"
          : answer.victims.empty() ? "placed"
                                   : "placed by preempting",
          {std::ssize(answer.victims)}};
}

whatif::Standing standing_of_capacity(const whatif::CapacityAnswer& answer) {
  return {answer.pods() > 0, "room for " + io::counted(answer.pods(), "pod"), {-answer.pods()}};
}

whatif::Standing standing_of_size(const SizedCluster& sized) {
  const Plan& plan = sized.answer.placement.plan;
  const std::int64_t left = plan.size() - plan.placed_count();
  return {sized.answer.helps_all(),
          fmt::format("add {}{}", io::counted(sized.answer.nodes, "node"),
                      left > 0 ? fmt::format(", {} beyond help", io::with_commas(left)) : ""),
          {left, sized.answer.nodes}};
}

whatif::Standing standing_of_contest(const std::vector<whatif::Contestant>& contestants) {
  return {true, fmt::format("best is {}", fmt::join(whatif::winners_among(contestants), " and "))};
}

}  // namespace

ExitStatus ExplainCommand::run() const {
  Warnings warnings;
  Situation situation = with_warnings_on_error(warnings, [&] { return Situation(read(warnings), *this, warnings); });
  const std::string bare = pod.substr(pod.rfind(' ') + 1);  // Tables put the kind before a workload's name.
  const std::string name = ns.empty() || bare.find('/') != std::string::npos ? bare : ns + '/' + bare;
  const auto ask = [&](const host::PlaceOptions& seeded, Warnings& own) {
    return with_warnings_on_error(
        own, [&] { return whatif::explain(situation.take_input(), name, seeded, own, situation.drain()); });
  };
  const auto worst = whatif::ask_for_the_worst(trials, options, warnings, ask, standing_of_pod);
  const whatif::PodAnswer& answer = worst.answer;
  const auto make_report = [&] {
    io::Report page = report_of(answer);
    page.states = {situation.before(), situation.state("After", answer.held)};
    return page;
  };
  return give_and_report(answer, answer.has_a_node(), worst.luck, *this, warnings, make_report, lists_all);
}

ExitStatus CapacityCommand::run() const {
  Warnings warnings;
  std::vector<io::CustomObject> custom_objects;
  Situation situation(read(warnings, {.operators = {.shared_objects = &custom_objects}}), *this, warnings);
  const Cluster mix = with_warnings_on_error(warnings, [&] {
    return io::read_input(workloads, {}, warnings, options.threads, {.operators = {true, &custom_objects}}).cluster;
  });
  const auto ask = [&](const host::PlaceOptions& seeded, Warnings& own) {
    return with_warnings_on_error(
        own, [&] { return whatif::find_capacity(situation.take_input(), mix, seeded, own, situation.drain()); });
  };
  const auto worst = whatif::ask_for_the_worst(trials, options, warnings, ask, standing_of_capacity);
  const whatif::CapacityAnswer& answer = worst.answer;
  const auto make_report = [&] {
    io::Report page = report_of(answer);
    page.states = {situation.before(), situation.state("When full", answer.held_when_full)};
    return page;
  };
  return give_and_report(answer, answer.pods() > 0, worst.luck, *this, warnings, make_report);
}

ExitStatus SizeCommand::run() const {
  if (templates.empty() && supply.catalog.empty())
    throw InputError("--node-template is required, or else --minimize with --catalog");
  Warnings warnings;
  Situation situation(read(warnings), *this, warnings);
  if (!minimize.empty()) return find_mix(situation, warnings);
  const Cluster shapes = io::read_input(templates, {}, warnings, options.threads).cluster;
  const auto ask = [&](const host::PlaceOptions& seeded, Warnings& own) {
    auto cluster = std::make_unique<whatif::GrowingCluster>(situation.take_input(), shapes, own);
    whatif::SizeAnswer answer = whatif::find_size(*cluster, seeded, own);
    if (situation.drain() != nullptr)
      warn_of_templates(answer.drain.emplace(situation.drain()->answer(answer.placement)), own);
    return SizedCluster{std::move(cluster), std::move(answer)};
  };
  const auto worst = whatif::ask_for_the_worst(trials, options, warnings, ask, standing_of_size);
  const whatif::SizeAnswer& answer = worst.answer.answer;
  const auto make_report = [&] {
    io::Report page = report_of(answer);
    page.states = {situation.before(), situation.state("After", worst.answer.cluster->use_after(answer.placement))};
    return page;
  };
  return give_and_report(answer, answer.helps_all(), worst.luck, *this, warnings, make_report, sums_up());
}

ExitStatus CompareCommand::run() const {
  Warnings warnings;
  const Cluster cluster = read(warnings).cluster;
  std::vector<std::string> names = configs;
  if (names.size() == 1) names.insert(names.begin(), "default");
  if (std::ranges::count(names, names.front()) == std::ssize(names))
    warnings.inform("--config names only one configuration, so it is compared with itself", names.front());
  // A configuration may come through a pipe, so each is read once.
  std::vector<std::pair<std::vector<Profile>, Warnings>> read_configs(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    auto& [profiles, said] = read_configs[i];
    profiles = io::read_profiles(names[i] == "default" ? "" : names[i], said).value_or(std::vector<Profile>(1));
    apply_flags_to(profiles);
  }
  const auto ask = [&](const host::PlaceOptions& seeded, Warnings& all) {
    std::vector<whatif::Contestant> contestants;
    for (std::size_t i = 0; i < names.size(); ++i) {
      Warnings own = read_configs[i].second;
      contestants.push_back(whatif::summarise(names[i], host::place(cluster, read_configs[i].first, seeded, own)));
      for (const Warning& warning : own.list()) {
        if (std::ranges::count(all.list(), warning) == 0) all.add_from(own, warning);
      }
    }
    return contestants;
  };
  const auto first = whatif::ask_for_the_worst(trials, options, warnings, ask, standing_of_contest);
  const auto make_report = [&] {
    io::Report page = report_of(first.answer);
    page.states = {{"Before", whatif::use_of_nodes(cluster)}};
    for (const whatif::Contestant& each : first.answer)
      page.states.push_back({each.name, whatif::use_of_nodes(cluster.nodes, each.held)});
    return page;
  };
  return give_and_report(first.answer, true, first.luck, *this, warnings, make_report);
}

}  // namespace stowage::cli
