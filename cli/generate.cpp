#include "bench/gpu_trace.h"
#include "cli/commands.h"
#include "io/write/json.h"

namespace stowage::cli {

ExitStatus GenerateCommand::run() const {
  const bool is_for_replay = workload == bench::kGpuNodes || workload == bench::kGpuJobs;
  if (workload != bench::kGpuJobs && (jobs || load_percent || urgent_percent))
    throw InputError("--jobs, --load and --urgent are only for gpu-jobs");
  if (is_for_replay && (size.pods || size.explicit_pods))
    throw InputError("--pods and --explicit are not for " + workload);
  if (is_for_replay && size.is_half) throw InputError("--half is only for busy");
  if (!is_for_replay) bench::check_workload(workload, size);
  const std::uint32_t nodes = size.nodes > 0 ? size.nodes : 5000;
  if (workload == bench::kGpuJobs) {
    const bench::GpuTraceSize trace{nodes, jobs.value_or(std::min(100 * nodes, 1'000'000U)), load_percent.value_or(90),
                                    size.seed, urgent_percent.value_or(0)};
    io::write_file("-", [&](io::Output& out) { bench::generate_gpu_jobs(trace, out); });
    return kSuccess;
  }
  io::Output out(stdout);
  io::JsonWriter json(out, io::JsonLayout::kCompact);
  json.begin_object();
  json.members({{"apiVersion", "v1"}, {"kind", "List"}});
  json.key("items").begin_list();
  const auto write = [&](std::string_view object) {
    json.break_line(0);
    json.verbatim(object);
  };
  is_for_replay ? bench::generate_gpu_nodes(nodes, write) : bench::generate(workload, size, write);
  json.break_line(0);
  json.end_list();
  json.end_object();
  out.flush();
  return kSuccess;
}

}  // namespace stowage::cli
