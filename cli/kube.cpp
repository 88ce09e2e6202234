#include <random>

#include <fmt/format.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "io/read/config_reader.h"
#include "kernels/cuda/cuda_backend.h"
#include "kube/live_scheduler.h"
#include "kube/paths.h"
#include "kube/probe_server.h"
#include "model/names.h"

namespace stowage::cli {
namespace {

std::vector<Profile> live_profiles(const KubeCommand& command) {
  Warnings warnings;
  std::vector<Profile> profiles = io::read_profiles(command.config, warnings).value_or(std::vector<Profile>(1));
  if (profiles.size() == 1 && profiles.front().name == kDefaultScheduler) profiles.front().name = "stowage";
  io::rename_only_profile(profiles, command.scheduler_name);
  for (Profile& profile : profiles) profile.keeps_foreign_nominations = true;
  for (Profile& profile : profiles) profile.grants_all_gpu_shares = false;
  print_warnings(warnings);
  return profiles;
}

kube::LeaseOptions lease_of(const KubeCommand& command, const std::string& own_namespace, const Profile& profile) {
  std::array<char, 100> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string& given = command.lease.empty() ? profile.name : command.lease;
  return {given.find('/') == std::string::npos ? own_namespace : std::string(namespace_in(given)),
          std::string(name_in(given)), fmt::format("{}_{:08x}", host.data(), std::random_device()()),
          std::chrono::seconds(command.lease_seconds), given == profile.name};
}

}  // namespace

ExitStatus KubeCommand::run() const {
  const serve::StopSignal stop;
  if (backend == BackendKind::kCuda) kernels::cuda_device_name();  // Fails before the Lease is taken.
  kube::LiveOptions options{.profiles = live_profiles(*this),
                            .engine = {backend, threads, seed, {}, gpu_policy},
                            .limits = {concurrency, qps},
                            .elects_leader = !no_leader_election,
                            .is_dry_run = dry_run,
                            .reclaims = reclaims};
  kube::Credentials credentials(kube::find_access(kubeconfig, context));
  options.lease = lease_of(*this, credentials.access().ns, options.profiles.front());

  kube::Monitor monitor(print_message);
  std::optional<kube::ProbeServer> probes;
  if (!http.empty()) {
    const serve::Address address = serve::Address::parse(http, "--http");
    if (!address.socket_path.empty()) throw InputError("--http: must be HOST:PORT");
    print_message("metrics", fmt::format("http://{}/metrics", probes.emplace(address, monitor).address().to_string()));
  }
  kube::run_live(credentials, options, monitor, stop);
  return kSuccess;
}

}  // namespace stowage::cli
