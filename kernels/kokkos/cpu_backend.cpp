#include "kernels/kokkos/cpu_backend.h"

#include <algorithm>
#include <array>

#include "kernels/block_rules.h"
#include "kernels/kokkos/best_nodes.h"
#include "kernels/kokkos/runtime.h"
#include "kernels/simd.h"

namespace stowage::kernels {
namespace {

constexpr std::size_t kNodesPerJudgement = 4096;

template <class T>
void gather(const T* column, std::span<const NodeId> nodes, T* dense) {
  for (std::size_t i = 0; i < nodes.size(); ++i) dense[i] = column[nodes[i]];
}

STOWAGE_VECTORISED void invert(const double* capacity, std::size_t count, double* reciprocal) {
  for (std::size_t i = 0; i < count; ++i) reciprocal[i] = capacity[i] > 0 ? 1 / capacity[i] : 0;
}

/// One thread's state. It gathers a block of nodes once, and scores it for many classes while it is in cache.
class alignas(64) Worker {
 public:
  explicit Worker(const Columns& columns) : columns_(columns), tables_(columns.demand_tables()) {
    block_.resize(columns.resources.columns, kBlockNodes);
    block_.wide = columns.resources.wide;
  }

  void shortlist(std::span<const Scan> scans, std::uint32_t first_scan, std::uint32_t cell, Shortlists& out) {
    const auto list_of = [&](std::size_t scan) { return out.first_list[first_scan + scan] + cell; };
    if (best_.size() < scans.size()) best_.resize(scans.size());
    fitting_.assign(scans.size(), 0);
    for (std::size_t i = 0; i < scans.size(); ++i) best_[i].reset(out.lists[list_of(i)].depth);

    for_each_block((*scans[0].cells)[cell], scans, Use::kScored, [&](std::span<const NodeId> nodes) {
      for (std::size_t i = 0; i < scans.size(); ++i) {
        const std::uint32_t fitting = score_block(tables_, scans[i].demand, block_.block(), nodes, merits_.data());
        if (fitting > 0) best_[i].offer(nodes, merits_.data());
        fitting_[i] += fitting;
      }
    });
    for (std::size_t i = 0; i < scans.size(); ++i) {
      out.fitting[list_of(i)] = fitting_[i];
      best_[i].write(&out.keys[out.lists[list_of(i)].first_key]);
    }
  }

  void count_shortages(std::span<const Scan> scans, Shortages* out) {
    for (std::size_t i = 0; i < scans.size(); ++i) out[i].assign(scans[i].demand.needs.size, 0);
    for_each_block(scans[0].cells->nodes, scans, Use::kNeeded, [&](std::span<const NodeId> nodes) {
      for (std::size_t i = 0; i < scans.size(); ++i) {
        const Demand& demand = scans[i].demand;
        for (std::uint32_t need = 0; need < demand.needs.size; ++need) {
          out[i][need] += count_short(tables_.rows[demand.needs.first + need], block_.block(), nodes.size());
        }
      }
    });
  }

 private:
  enum class Use : std::uint8_t { kNone, kNeeded, kScored };

  template <class Visit>
  void for_each_block(std::span<const NodeId> all, std::span<const Scan> scans, Use most, Visit visit) {
    uses_.assign(block_.columns, Use::kNone);
    for (const Scan& scan : scans) {
      note_use(scan.demand.needs, Use::kNeeded);
      if (most == Use::kNeeded) continue;
      note_use(scan.demand.fit, Use::kScored);
      note_use(scan.demand.balance, Use::kScored);
    }
    for (std::size_t first = 0; first < all.size(); first += kBlockNodes) {
      const auto nodes = all.subspan(first, std::min(kBlockNodes, all.size() - first));
      load(nodes);
      visit(nodes);
    }
  }

  void note_use(Range rows, Use use) {
    for (std::uint32_t i = rows.first; i < rows.end(); ++i) {
      uses_[tables_.rows[i].column] = std::max(uses_[tables_.rows[i].column], use);
    }
  }

  void load(std::span<const NodeId> nodes) {
    const ResourceColumns& all = columns_.resources;
    for (std::size_t column = 0; column < uses_.size(); ++column) {
      const std::size_t from = column * all.stride;
      const std::size_t to = column * kBlockNodes;
      if (uses_[column] == Use::kNone) continue;
      gather(&all.free[from], nodes, &block_.free[to]);
      if (uses_[column] == Use::kNeeded) continue;
      gather(&all.capacity[from], nodes, &block_.capacity[to]);
      invert(&block_.capacity[to], nodes.size(), &block_.reciprocal[to]);
      if (all.wide) gather(&all.allocatable[from], nodes, &block_.allocatable[to]);
    }
  }

  alignas(64) std::array<Merit, kBlockNodes> merits_{};
  const Columns& columns_;
  DemandTables tables_;
  ResourceColumns block_;
  std::vector<Use> uses_;
  std::vector<BestNodes> best_;
  std::vector<std::uint32_t> fitting_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Columns& columns, int threads, PhaseClock& clock)
      : columns_(columns), threads_(threads), clock_(clock), workers_(threads, Worker(columns)) {}

  void refresh(std::span<const NodeId> /*nodes*/) override {}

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
      workers_[worker].shortlist(scans.subspan(job.first_scan, job.scans), job.first_scan, job.cell, out);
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
  std::vector<Worker> workers_;
  std::vector<Job> jobs_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Columns& columns, int threads, PhaseClock& clock) {
  return std::make_unique<CpuBackend>(columns, threads, clock);
}

}  // namespace stowage::kernels
