#include "kernels/kokkos/cell_scanner.h"

#include <algorithm>
#include <utility>

namespace stowage::kernels {
namespace {

template <class Visit>
void in_blocks(std::span<const NodeId> nodes, Visit visit) {
  for (std::size_t first = 0; first < nodes.size(); first += kBlockNodes) {
    visit(first, nodes.subspan(first, std::min(kBlockNodes, nodes.size() - first)));
  }
}

template <class T>
void gather(const T* column, std::span<const NodeId> nodes, T* dense) {
  for (std::size_t i = 0; i < nodes.size(); ++i) dense[i] = column[nodes[i]];
}

}  // namespace

CellScanner::CellScanner(const Columns& columns) : columns_(columns), tables_(columns.demand_tables()) {
  block_.resize(columns.resources.columns, kBlockNodes);
  block_.wide = columns.resources.wide;
}

void CellScanner::shortlist(std::span<const Scan> scans, std::uint32_t first_scan, std::uint32_t cell,
                            const ScreenColumns& screened, Shortlists& out) {
  const Cells& cells = *scans[0].cells;
  const auto list_of = [&](std::size_t scan) { return out.first_list[first_scan + scan] + cell; };
  note_uses(scans, Use::kScored);
  if (tasks_.size() < scans.size()) tasks_.resize(scans.size());
  const std::span<Task> tasks = std::span(tasks_).first(scans.size());
  for (std::size_t i = 0; i < scans.size(); ++i) {
    Task& task = tasks[i];
    task.demand = &scans[i].demand;
    task.fitting = 0;
    if (Screen::supports(*task.demand)) {
      task.screen.emplace(columns_, *task.demand, screened);
      task.screened.reset(out.lists[list_of(i)].depth);
    } else {
      task.screen.reset();
      task.unscreened.reset(out.lists[list_of(i)].depth);
    }
  }

  in_blocks(cells[cell], [&](std::size_t first, std::span<const NodeId> block) {
    for (Task& task : tasks) scan_block(task, cells.starts[cell] + first, block);
  });

  for (std::size_t i = 0; i < scans.size(); ++i) {
    Key* keys = &out.keys[out.lists[list_of(i)].first_key];
    out.fitting[list_of(i)] = tasks[i].fitting;
    if (tasks[i].screen) {
      tasks[i].screened.write(keys);
    } else {
      tasks[i].unscreened.write(keys);
    }
  }
}

void CellScanner::scan_block(Task& task, std::size_t first_slot, std::span<const NodeId> nodes) {
  if (task.screen) {
    if (const auto tally = task.screen->score(first_slot, nodes, task.screened.bar(), screened_merits_.data())) {
      task.fitting += tally->fitting;
      if (tally->above_bar > 0) task.screened.offer(nodes, screened_merits_.data());
      return;
    }
  }
  task.fitting += score_block(tables_, *task.demand, gathered(nodes), nodes, merits_.data());
  if (task.screen) {
    std::ranges::transform(merits_, screened_merits_.begin(), [](Merit merit) { return static_cast<float>(merit); });
    task.screened.offer(nodes, screened_merits_.data());
  } else {
    task.unscreened.offer(nodes, merits_.data());
  }
}

void CellScanner::count_shortages(std::span<const Scan> scans, Shortages* out) {
  note_uses(scans, Use::kNeeded);
  for (std::size_t i = 0; i < scans.size(); ++i) out[i].assign(scans[i].demand.needs.size, 0);
  in_blocks(scans[0].cells->nodes, [&](std::size_t, std::span<const NodeId> block) {
    for (std::size_t i = 0; i < scans.size(); ++i) {
      const Range needs = scans[i].demand.needs;
      for (std::uint32_t need = 0; need < needs.size; ++need) {
        out[i][need] += count_short(tables_.rows[needs.first + need], gathered(block), block.size());
      }
    }
  });
}

void CellScanner::note_uses(std::span<const Scan> scans, Use most) {
  block_is_of_ = nullptr;
  uses_.assign(block_.columns, Use::kNone);
  const auto note = [&](Range rows, Use use) {
    for (std::uint32_t i = rows.first; i < rows.end() && use <= most; ++i) {
      uses_[tables_.rows[i].column] = std::max(uses_[tables_.rows[i].column], use);
    }
  };
  for (const Scan& scan : scans) {
    note(scan.demand.needs, Use::kNeeded);
    note(scan.demand.fit, Use::kScored);
    note(scan.demand.balance, Use::kScored);
  }
}

ResourceBlock CellScanner::gathered(std::span<const NodeId> nodes) {
  if (std::exchange(block_is_of_, nodes.data()) == nodes.data()) return block_.block();
  const ResourceColumns& all = columns_.resources;
  for (std::size_t column = 0; column < uses_.size(); ++column) {
    const std::size_t from = column * all.stride;
    const std::size_t to = column * kBlockNodes;
    if (uses_[column] == Use::kNone) continue;
    gather(&all.free[from], nodes, &block_.free[to]);
    if (uses_[column] == Use::kNeeded) continue;
    gather(&all.capacity[from], nodes, &block_.capacity[to]);
    invert_block(&block_.capacity[to], nodes.size(), &block_.reciprocal[to]);
    if (all.wide) gather(&all.allocatable[from], nodes, &block_.allocatable[to]);
  }
  return block_.block();
}

}  // namespace stowage::kernels
