#include <algorithm>
#include <filesystem>

#include "bench/report.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "io/config_reader.h"
#include "io/input.h"
#include "kernels/cuda/cuda_backend.h"

namespace stowage::cli {
namespace {

struct Subject {
  std::string name;
  std::optional<bench::WorkloadSize> size;  ///< Absent for a user's files.
};

std::vector<Subject> subjects_of(const BenchCommand& command) {
  const std::vector<std::string>& workloads = bench::workload_names();
  std::vector<Subject> subjects;
  for (const std::string& name : command.inputs.empty() ? workloads : command.inputs) {
    const bool is_workload = std::ranges::count(workloads, name) > 0;
    std::error_code unreadable;
    if (!is_workload && name != "-" && !std::filesystem::exists(name, unreadable)) {
      throw InputError(
          fmt::format("{} is neither a file nor one of the workloads: {}", name, fmt::join(workloads, ", ")));
    }
    subjects.push_back({name, is_workload ? std::optional(command.size) : std::nullopt});
  }
  if (command.inputs.empty() && command.size.nodes == bench::WorkloadSize{}.nodes && !command.size.pods &&
      std::ranges::count(command.backends, BackendKind::kReference) == 0) {
    subjects.push_back({"fleet", {{100'000, 100'000, command.size.seed, command.size.explicit_pods}}});
  }
  if (command.size != bench::WorkloadSize{} &&
      std::ranges::none_of(subjects, [](const Subject& each) { return each.size.has_value(); })) {
    throw InputError("--nodes, --pods, --seed and --explicit shape generated workloads, and only files were given");
  }
  return subjects;
}

io::Input input_of(const Subject& subject, const std::optional<std::vector<Profile>>& configured, Warnings& warnings) {
  if (!subject.size) return io::read_input({subject.name}, configured, warnings);
  return {bench::generate_cluster(subject.name, *subject.size), configured.value_or(std::vector<Profile>(1))};
}

}  // namespace

ExitStatus BenchCommand::run() const {
  Warnings warnings;
  const auto configured = io::read_profiles(config, warnings);
  const std::vector<Subject> subjects = subjects_of(*this);
  if (std::ranges::count(backends, BackendKind::kCuda) > 0) kernels::cuda_device_name();  // Fails early.
  const bench::Machine machine = bench::describe_machine();
  std::vector<BackendKind> kinds = backends;
  if (backends.empty()) kinds.push_back(BackendKind::kCpu);
  if (backends.empty() && !machine.gpu.empty()) kinds.push_back(BackendKind::kCuda);

  io::Output out(stdout);
  std::optional<bench::TableReport> table;
  std::size_t longest_name = 0;
  for (const Subject& subject : subjects) longest_name = std::max(longest_name, subject.name.size());
  if (format == "table") table.emplace(out, machine, repeats, longest_name);

  std::vector<bench::Measurement> measurements;
  ExitStatus status = kSuccess;
  for (const Subject& subject : subjects) {
    const auto [cluster, profiles] = input_of(subject, configured, warnings);
    const std::size_t first = measurements.size();
    for (const BackendKind kind : kinds) {
      Warnings repeated;
      measurements.push_back(bench::measure(subject.name, cluster, profiles,
                                            {.backend = kind, .threads = threads, .objective = objective}, repeats,
                                            measurements.size() == first ? warnings : repeated));
      if (table) table->add(measurements.back());
      if (measurements.back().digest == measurements[first].digest || !measurements.back().is_repeatable ||
          !measurements[first].is_repeatable)
        continue;
      print_message("error", fmt::format("{}: {} and {} gave different plans", subject.name, name_of(kinds.front()),
                                         name_of(kind)));
      status = kFailure;
    }
  }
  if (!table) bench::write_json(out, machine, measurements);
  out.flush();
  print_warnings(warnings);
  return status;
}

}  // namespace stowage::cli
