#include "cli/commands.h"

#include <algorithm>

#include <fmt/format.h>

#include "cli/terminal.h"
#include "controlplane/quota_ledger.h"
#include "io/read/config_reader.h"

namespace stowage::cli {

void PlanningCommand::apply_flags_to(std::vector<Profile>& profiles) const {
  if (!scheduler_names.empty()) io::rename_only_profile(profiles, scheduler_names.front());
  for (const std::string& name : scheduler_names) {
    if (!name.empty() && std::ranges::count(profiles, name, &Profile::name) == 0)
      profiles.emplace_back(Profile(profiles.front())).name = name;
  }
  for (Profile& profile : profiles) profile.keeps_foreign_nominations = keeps_nominated_room;
}

Input PlanningCommand::read(Warnings& warnings, io::ReadOptions reading) const {
  for (const auto& [flag, path] : stray_inputs) {
    warnings.add(fmt::format("{0} takes one file or folder, so these are read as the cluster; repeat {0} for each, or "
                             "put them before it",
                             flag),
                 path);
  }
  reading.operators.runs_cron_jobs = runs_cron_jobs;
  Input input = io::read_input(inputs, io::read_profiles(config, warnings), warnings, options.threads, reading);
  apply_flags_to(input.profiles);
  Cluster& cluster = input.cluster;
  cluster.tolerates_extended_resources = tolerates_extended_resources;
  cluster.reclaims = reclaims;
  cluster.gpu_policy = gpu_policy;
  settle_quota_usage(cluster);
  if (!expects_nodes || !cluster.nodes.empty()) return input;
  if (strict && cluster.pods.empty() && cluster.workloads.empty())
    throw InputError("--strict: the input has no nodes and no pods; did the command that writes it fail?");
  warnings.inform("the input has no nodes; `kubectl get nodes -o yaml` writes a cluster's");
  return input;
}

bool QuestionCommand::sums_up() const { return !lists_all && is_output_a_terminal(); }

}  // namespace stowage::cli
