#include "kernels/kokkos/cpu_backend.h"

#include <algorithm>

#include "kernels/kokkos/cell_scanner.h"
#include "kernels/kokkos/runtime.h"

namespace stowage::kernels {
namespace {

constexpr std::size_t kNodesPerJudgement = 4096;

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Columns& columns, int threads, PhaseClock& clock)
      : columns_(columns), threads_(threads), clock_(clock), workers_(threads, CellScanner(columns)) {}

  void refresh(std::span<const NodeId> nodes) override { used_.append(nodes, columns_.nodes); }

  void refresh_capacity(std::span<const NodeId> nodes) override {
    refresh(nodes);
    resized_.append(nodes, columns_.nodes);
  }

  void load_rules() override {
    for (CellScanner& worker : workers_) worker.load_rules();
  }

  void judge(const StaticRules& rules, std::vector<StaticVerdict>& verdicts) override {
    verdicts.resize(columns_.nodes);
    const StaticColumns statics = columns_.static_columns();
    run("stowage::judge", (verdicts.size() + kNodesPerJudgement - 1) / kNodesPerJudgement, [&](std::size_t part, int) {
      const std::size_t end = std::min(verdicts.size(), (part + 1) * kNodesPerJudgement);
      for (std::size_t node = part * kNodesPerJudgement; node < end; ++node) {
        verdicts[node] = statics.judge(rules, static_cast<NodeId>(node));
      }
    });
  }

  void shortlist(std::span<const Scan> scans, Shortlists& out) override {
    out.lay_out(scans);
    prepare_screens(scans);
    jobs_.clear();
    for_each_batch(scans, batch_limit(scans), [&](std::uint32_t first, std::uint32_t count) {
      const Cells& cells = *scans[first].cells;
      for (std::uint32_t cell = 0; cell < cells.count(); ++cell) {
        jobs_.push_back({first, count, cell, count * cells[cell].size()});
      }
    });
    std::ranges::sort(jobs_, std::greater(), &Job::pairs);
    run("stowage::shortlist", jobs_.size(), [&](std::size_t index, int worker) {
      const Job& job = jobs_[index];
      workers_[worker].shortlist(scans.subspan(job.first_scan, job.scans), job.first_scan, job.cell,
                                 screen_columns(*scans[job.first_scan].cells), out);
    });
  }

  std::vector<Shortages> count_shortages(std::span<const Scan> scans) override {
    std::vector<Shortages> shortages(scans.size());
    jobs_.clear();
    for_each_batch(scans, batch_limit(scans), [&](std::uint32_t first, std::uint32_t count) {
      jobs_.push_back({first, count});
    });
    run("stowage::count_shortages", jobs_.size(), [&](std::size_t index, int worker) {
      const Job& job = jobs_[index];
      workers_[worker].count_shortages(scans.subspan(job.first_scan, job.scans), &shortages[job.first_scan]);
    });
    return shortages;
  }

 private:
  struct Job {
    std::uint32_t first_scan = 0;
    std::uint32_t scans = 0;
    std::uint32_t cell = 0;
    std::size_t pairs = 0;
  };

  static ScreenColumns& screen_columns(const Cells& cells) { return static_cast<ScreenColumns&>(*cells.backend_copy); }

  void prepare_screens(std::span<const Scan> scans) {
    jobs_.clear();
    for_each_batch(scans, UINT32_MAX, [&](std::uint32_t first, std::uint32_t count) {
      const Cells& cells = *scans[first].cells;
      if (!cells.backend_copy) cells.backend_copy = std::make_unique<ScreenColumns>(cells, columns_);
      jobs_.push_back({first, count});
    });
    run("stowage::prepare_screens", jobs_.size(), [&](std::size_t index, int) {
      const Job& job = jobs_[index];
      screen_columns(*scans[job.first_scan].cells).prepare(scans.subspan(job.first_scan, job.scans), used_, resized_);
    });
  }

  /// Long batches spread the cost of gathering; short ones give every thread some work.
  std::uint32_t batch_limit(std::span<const Scan> scans) const {
    return std::clamp<std::uint32_t>((scans.size() + threads_ - 1) / threads_, 4, 64);
  }

  void run(const char* label, std::size_t count, const std::function<void(std::size_t, int)>& work) {
    const PhaseClock::Scope scope(clock_, Phase::kKernels, "stowage::kernels");
    parallel_for(label, threads_, count, work);
  }

  const Columns& columns_;
  int threads_;
  PhaseClock& clock_;
  std::vector<CellScanner> workers_;
  ChangeLog used_;
  ChangeLog resized_;
  std::vector<Job> jobs_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Columns& columns, int threads, PhaseClock& clock) {
  return std::make_unique<CpuBackend>(columns, threads, clock);
}

}  // namespace stowage::kernels
