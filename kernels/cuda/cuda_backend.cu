#include <algorithm>
#include <bit>
#include <new>

#include <thrust/copy.h>
#include <thrust/device_malloc_allocator.h>
#include <thrust/device_vector.h>
#include <thrust/for_each.h>
#include <thrust/system_error.h>
#include <thrust/tabulate.h>

#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/scan_kernels.cuh"

namespace stowage::kernels {
namespace gpu {

/// Thrust's own allocator throws from a destructor once the device has faulted, which would end the process.
template <class T>
struct Allocator : thrust::device_malloc_allocator<T> {
  template <class U>
  struct rebind {
    using other = Allocator<U>;
  };

  thrust::device_ptr<T> allocate(std::size_t count) {
    return thrust::device_ptr<T>(static_cast<T*>(gpu::allocate(count * sizeof(T))));
  }
  void deallocate(thrust::device_ptr<T> array, std::size_t count) noexcept {
    gpu::deallocate(array.get(), count * sizeof(T));
  }
};

/// A class of its own, so that `BasicColumns` finds the `address_of` below.
template <class T>
struct Array : thrust::device_vector<T, Allocator<T>> {
  /// Keeps no contents when it grows.
  void hold_at_least(std::size_t count) {
    if (this->size() >= count) return;
    release();
    this->resize(count + count / 4);
  }
  void upload(const std::vector<T>& values) {
    hold_at_least(values.size());
    if (!values.empty()) thrust::copy(values.begin(), values.end(), this->begin());
  }
  void mirror(const std::vector<T>& values) {
    this->resize(values.size());
    upload(values);
  }
  void download(std::size_t count, T* values) const {
    if (count > 0) thrust::copy_n(this->begin(), count, values);
  }
  void release() { thrust::device_vector<T, Allocator<T>>().swap(*this); }
};

template <class T>
const T* address_of(const Array<T>& array) {
  return thrust::raw_pointer_cast(array.data());
}

template <class T>
T* address_of(Array<T>& array) {
  return thrust::raw_pointer_cast(array.data());
}

template <class T>
struct Patch {
  std::size_t index = 0;
  T value = 0;
};

template <class T>
struct ApplyPatch {
  T* column = nullptr;
  STOWAGE_PORTABLE void operator()(const Patch<T>& patch) const { column[patch.index] = patch.value; }
};

struct JudgeNode {
  StaticColumns columns;
  StaticRules rules;
  STOWAGE_PORTABLE StaticVerdict operator()(std::size_t node) const {
    return columns.judge(rules, static_cast<NodeId>(node));
  }
};

namespace {

constexpr std::uint32_t kClassesPerBatch = 64;

constexpr std::uint32_t divide_up(std::size_t count, std::uint32_t unit) {
  return static_cast<std::uint32_t>((count + unit - 1) / unit);
}

struct TiledCells final : Cells::BackendCopy {
  Array<NodeId> slots;
  std::uint32_t tiles = 0;
};

const TiledCells& tiled(const Cells& cells) {
  if (!cells.backend_copy) {
    std::vector<NodeId> slots;
    for (std::uint32_t cell = 0; cell < cells.count(); ++cell) {
      slots.insert(slots.end(), cells[cell].begin(), cells[cell].end());
      slots.resize(std::size_t{divide_up(slots.size(), kTileNodes)} * kTileNodes, kNoNode);
    }
    auto copy = std::make_unique<TiledCells>();
    copy->slots.mirror(slots);
    copy->tiles = divide_up(slots.size(), kTileNodes);
    cells.backend_copy = std::move(copy);
  }
  return static_cast<const TiledCells&>(*cells.backend_copy);
}

/// An upper bound on the scratch memory of one scan.
std::size_t scratch_bytes(const Scan& scan) {
  const std::size_t lists = scan.cells->count();
  const std::size_t tiles = scan.cells->nodes.size() / kTileNodes + lists;
  const std::size_t chosen_tiles = std::min(tiles, lists * scan.depth);
  return lists * sizeof(ListPlan) + tiles * (sizeof(Key) + 1) + chosen_tiles * kTileNodes * 2 * sizeof(Key);
}

template <class Work>
auto reporting_faults(Work work) {
  try {
    return work();
  } catch (const thrust::system_error& error) {
    throw DeviceError(std::string("the GPU failed: ") + error.what());
  } catch (const std::bad_alloc&) {
    throw DeviceError("the GPU has too little free memory");
  }
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Columns& columns, PhaseClock& clock) : host_(columns), clock_(clock) {
    const PhaseClock::Scope scope(clock_, Phase::kTransfer, "stowage::upload_columns");
    device_.nodes = host_.nodes;
    device_.resources.columns = host_.resources.columns;
    device_.resources.stride = host_.resources.stride;
    device_.resources.wide = host_.resources.wide;
    device_.resources.free.mirror(host_.resources.free);
    device_.resources.allocatable.mirror(host_.resources.allocatable);
    device_.resources.capacity.mirror(host_.resources.capacity);
    device_.resources.reciprocal.mirror(host_.resources.reciprocal);
    device_.taint_sets.mirror(host_.taint_sets);
    load_rules();
    scratch_budget_ = free_bytes() / 2;
  }

  void refresh(std::span<const NodeId> nodes) override {
    patch(device_.resources.free, host_.resources.free, nodes, amount_patches_);
  }

  void refresh_capacity(std::span<const NodeId> nodes) override {
    refresh(nodes);
    patch(device_.resources.allocatable, host_.resources.allocatable, nodes, amount_patches_);
    patch(device_.resources.capacity, host_.resources.capacity, nodes, real_patches_);
    patch(device_.resources.reciprocal, host_.resources.reciprocal, nodes, real_patches_);
  }

  void load_rules() override {
    const PhaseClock::Scope scope(clock_, Phase::kTransfer, "stowage::load_rules");
    reclaiming_scratch([&] {
      // The rows that cells hold never change their labels.
      if (device_.labels.size() != host_.labels.size()) device_.labels.mirror(host_.labels);
      device_.image_bits.upload(host_.image_bits);
      device_.rows.upload(host_.rows);
      device_.curves.upload(host_.curves);
      device_.terms.upload(host_.terms);
      device_.tests.upload(host_.tests);
      device_.values.upload(host_.values);
      device_.taint_verdicts.upload(host_.taint_verdicts);
    });
  }

  void judge(const StaticRules& rules, std::vector<StaticVerdict>& verdicts) override {
    verdicts.resize(host_.nodes);
    reclaiming_scratch([&] {
      const PhaseClock::Scope scope(clock_, Phase::kTransfer, "stowage::judge");
      verdicts_.resize(host_.nodes);
      run_kernels([&] {
        thrust::tabulate(verdicts_.begin(), verdicts_.end(), JudgeNode{device_.static_columns(), rules});
      });
      verdicts_.download(verdicts.size(), verdicts.data());
    });
  }

  void shortlist(std::span<const Scan> scans, Shortlists& out) override {
    const PhaseClock::Scope scope(clock_, Phase::kTransfer, "stowage::shortlist");
    out.lay_out(scans);
    for (std::size_t done = 0; done < scans.size();) {
      reclaiming_scratch([&] { done += shortlist_some(scans, done, out); });
    }
  }

  std::vector<Shortages> count_shortages(std::span<const Scan> scans) override {
    const PhaseClock::Scope scope(clock_, Phase::kTransfer, "stowage::count_shortages");
    std::vector<std::uint32_t> first_count{0};
    for (const Scan& scan : scans) first_count.push_back(first_count.back() + scan.demand.needs.size);
    std::vector<std::uint32_t> counts(first_count.back());
    reclaiming_scratch([&] {
      upload_demands(scans);
      scratch_.counts.upload(counts);
      run_kernels([&] {
        for_each_batch(scans, kClassesPerBatch, [&](std::uint32_t first, std::uint32_t count) {
          const ShortageJob job{batch(scans, first, count), address_of(scratch_.counts) + first_count[first]};
          launch(tally_shortages, divide_up(job.batch.slot_count, kScoreThreads), kScoreThreads, job);
        });
      });
      scratch_.counts.download(counts.size(), counts.data());
    });
    std::vector<Shortages> shortages;
    for (std::size_t i = 0; i < scans.size(); ++i) {
      shortages.emplace_back(counts.begin() + first_count[i], counts.begin() + first_count[i + 1]);
    }
    return shortages;
  }

 private:
  struct Scratch {
    Array<Demand> demands;
    Array<ListPlan> lists;
    Array<Key> tile_keys;
    Array<std::uint8_t> tile_fitting;
    Array<Key> candidates;
    Array<Key> keys;
    Array<std::uint32_t> counts;
  };

  /// Cell maps, or another process, may have taken memory since the budget was set. `work` must bear repeating.
  template <class Work>
  void reclaiming_scratch(Work work) {
    reporting_faults([&] {
      try {
        work();
      } catch (const std::bad_alloc&) {
        release_scratch();
        scratch_budget_ /= 2;
        work();
      }
    });
  }

  void release_scratch() {
    scratch_.demands.release();
    scratch_.lists.release();
    scratch_.tile_keys.release();
    scratch_.tile_fitting.release();
    scratch_.candidates.release();
    scratch_.keys.release();
    scratch_.counts.release();
  }

  template <class T>
  void patch(Array<T>& device, const std::vector<T>& host, std::span<const NodeId> nodes, Array<Patch<T>>& staging) {
    const PhaseClock::Scope scope(clock_, Phase::kTransfer, "stowage::refresh");
    std::vector<Patch<T>> patches;
    for (std::size_t column = 0; column < host_.resources.columns; ++column) {
      for (const NodeId node : nodes) {
        const std::size_t index = column * host_.resources.stride + node;
        patches.push_back({index, host[index]});
      }
    }
    reclaiming_scratch([&] {
      staging.upload(patches);
      thrust::for_each_n(staging.begin(), patches.size(), ApplyPatch<T>{address_of(device)});
    });
  }

  /// Answers as many scans from `first` on as memory allows, and returns how many. That may be none, to try again.
  std::size_t shortlist_some(std::span<const Scan> scans, std::size_t first, Shortlists& out) {
    std::size_t count = 1;
    std::size_t bytes = scratch_bytes(scans[first]);
    while (first + count < scans.size() && bytes + scratch_bytes(scans[first + count]) <= scratch_budget_) {
      bytes += scratch_bytes(scans[first + count++]);
    }
    try {
      shortlist_all(scans.subspan(first, count), out.first_list[first], out);
      return count;
    } catch (const std::bad_alloc&) {
      if (count == 1) throw;
      scratch_budget_ = bytes / 2;
      release_scratch();
      return 0;
    }
  }

  void shortlist_all(std::span<const Scan> scans, std::uint32_t first_list, Shortlists& out) {
    std::vector<ListPlan> lists;
    std::vector<std::size_t> first_summary;
    ListPlan next;
    for (std::uint32_t scan = 0; scan < scans.size(); ++scan) {
      const Cells& cells = *scans[scan].cells;
      first_summary.push_back(next.first_summary);
      next.slots = address_of(tiled(cells).slots);
      next.demand = scan;
      next.key_bits = static_cast<int>(std::bit_width(make_key(scans[scan].demand.highest_merit(), 0)));
      for (std::uint32_t cell = 0; cell < cells.count(); ++cell) {
        next.tiles = divide_up(cells[cell].size(), kTileNodes);
        next.depth = out.lists[first_list + lists.size()].depth;
        lists.push_back(next);
        next.first_summary += next.tiles;
        next.first_candidate += std::size_t{std::min(next.tiles, next.depth)} * kTileNodes;
        next.first_key += next.depth;
      }
    }
    if (lists.empty()) return;

    upload_demands(scans);
    scratch_.lists.upload(lists);
    scratch_.tile_keys.hold_at_least(next.first_summary);
    scratch_.tile_fitting.hold_at_least(next.first_summary);
    scratch_.candidates.hold_at_least(next.first_candidate);
    scratch_.keys.hold_at_least(next.first_key);
    scratch_.counts.hold_at_least(lists.size());
    run_kernels([&] {
      for_each_batch(scans, kClassesPerBatch, [&](std::uint32_t first, std::uint32_t count) {
        const TileJob job{batch(scans, first, count), address_of(scratch_.tile_keys) + first_summary[first],
                          address_of(scratch_.tile_fitting) + first_summary[first]};
        launch(summarise_tiles, divide_up(job.batch.slot_count, kScoreThreads), kScoreThreads, job);
      });
      launch(select_best, static_cast<unsigned>(lists.size()), kSelectThreads,
             SelectJob{cluster(), address_of(scratch_.demands), address_of(scratch_.lists),
                       address_of(scratch_.tile_keys), address_of(scratch_.tile_fitting),
                       address_of(scratch_.candidates), address_of(scratch_.keys), address_of(scratch_.counts)});
    });
    scratch_.counts.download(lists.size(), &out.fitting[first_list]);
    scratch_.keys.download(next.first_key, &out.keys[out.lists[first_list].first_key]);
  }

  void upload_demands(std::span<const Scan> scans) {
    std::vector<Demand> demands;
    for (const Scan& scan : scans) demands.push_back(scan.demand);
    scratch_.demands.upload(demands);
  }

  Cluster cluster() const {
    return {device_.demand_tables(), device_.resources.block(), static_cast<std::uint32_t>(device_.resources.columns)};
  }

  Batch batch(std::span<const Scan> scans, std::uint32_t first, std::uint32_t count) const {
    const TiledCells& cells = tiled(*scans[first].cells);
    return {cluster(), address_of(cells.slots), cells.tiles * kTileNodes, address_of(scratch_.demands) + first, count};
  }

  template <class Launches>
  void run_kernels(Launches launches) {
    const PhaseClock::Scope scope(clock_, Phase::kKernels, "stowage::kernels");
    launches();
    wait_for_kernels();
  }

  const Columns& host_;
  PhaseClock& clock_;
  BasicColumns<Array> device_;
  Array<Patch<std::int64_t>> amount_patches_;
  Array<Patch<double>> real_patches_;
  Array<StaticVerdict> verdicts_;
  Scratch scratch_;
  std::size_t scratch_budget_ = 0;
};

}  // namespace
}  // namespace gpu

std::string cuda_device_name() { return gpu::device_name(); }

std::unique_ptr<Backend> make_cuda_backend(const Columns& columns, PhaseClock& clock) {
  gpu::device_name();
  return gpu::reporting_faults([&] { return std::make_unique<gpu::CudaBackend>(columns, clock); });
}

}  // namespace stowage::kernels
