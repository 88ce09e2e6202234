// explain, capacity, size and compare.
#include "cli/commands.h"
#include "cli/give.h"
#include "cli/terminal.h"
#include "io/read/config_reader.h"
#include "io/write/answers.h"
#include "io/write/plan_writers.h"

namespace stowage::cli {

ExitStatus ExplainCommand::run() const {
  Warnings warnings;
  const whatif::PodAnswer answer = [&] {
    try {
      return whatif::explain(read(warnings), pod, options, warnings);
    } catch (const InputError&) {
      print_warnings(warnings);  // One of them may say why the pod is left out.
      throw;
    }
  }();
  give(answer, *this, warnings, lists_all);
  return answer.node.empty() && answer.runs_on.empty() ? kSomePodsUnplaced : kSuccess;
}

ExitStatus CapacityCommand::run() const {
  Warnings warnings;
  std::vector<io::CustomObject> custom_objects;
  Input input = read(warnings, {.operators = {.shared_objects = &custom_objects}});
  const whatif::CapacityAnswer answer = [&] {
    try {
      Cluster mix =
          io::read_input(workloads, {}, warnings, options.threads, {.operators = {true, &custom_objects}}).cluster;
      return whatif::find_capacity(std::move(input), std::move(mix), options, warnings);
    } catch (const InputError&) {
      print_warnings(warnings);  // One of them may say why the workload has no pods.
      throw;
    }
  }();
  give(answer, *this, warnings);
  return answer.members.front().pods > 0 ? kSuccess : kSomePodsUnplaced;
}

ExitStatus SizeCommand::run() const {
  if (templates.empty() && supply.catalog.empty())
    throw InputError("--node-template is required, or else --minimize with --catalog");
  Warnings warnings;
  Input input = read(warnings);
  if (!minimize.empty()) return find_mix(std::move(input), warnings);
  whatif::GrowingCluster cluster(std::move(input), io::read_input(templates, {}, warnings, options.threads).cluster,
                                 warnings);
  const whatif::SizeAnswer answer = whatif::find_size(cluster, options, warnings);
  give(answer, *this, warnings);
  return answer.placement.plan.placed_count() == answer.placement.plan.size() ? kSuccess : kSomePodsUnplaced;
}

ExitStatus CompareCommand::run() const {
  Warnings warnings;
  const Cluster cluster = read(warnings).cluster;
  std::vector<std::string> names = configs;
  if (names.size() == 1) names.insert(names.begin(), "default");
  std::vector<whatif::Contestant> contestants;
  for (const std::string& name : names) {
    Warnings own;
    auto profiles = io::read_profiles(name == "default" ? "" : name, own).value_or(std::vector<Profile>(1));
    apply_flags_to(profiles);
    contestants.push_back(whatif::summarise(name, host::place(cluster, profiles, options, own)));
    for (const Warning& warning : own.list()) {
      if (std::ranges::count(warnings.list(), warning) == 0) warnings.add_from(own, warning);
    }
  }
  give(contestants, *this, warnings);
  return kSuccess;
}

}  // namespace stowage::cli
