#include "host/window.h"

#include <cmath>
#include <numeric>

#include "kernels/block_rules.h"

namespace stowage::host {
namespace {

constexpr std::size_t kLeastArea = 1024;
constexpr std::size_t kSpareKeys = 4;
constexpr std::size_t kMostPods = 1 << 17;
constexpr std::size_t kBytesPerCell = 512;

}  // namespace

Window::Window(PackedNodes& nodes, kernels::Backend& backend, const Tuning& tuning, kernels::PhaseClock& clock)
    : columns_(nodes.columns()),
      nodes_(nodes.table()),
      backend_(backend),
      tuning_(tuning),
      ledger_(columns_),
      cell_maps_(nodes_, backend, tuning, clock),
      area_(tuning.window_area.value_or(std::max(kLeastArea, nodes_.node_count() / 4))) {}

void Window::begin_run(const PackedCluster& cluster) {
  cluster_ = &cluster;
  member_of_class_.assign(cluster.class_count(), kNoMember);
  pairs_scanned_ = 0;
}

void Window::end_run() {
  begin();
  scan();
  cell_maps_.end_run();
}

void Window::begin() {
  for (const Member& member : members_) {
    member_of_class_[member.class_id] = kNoMember;
    if (member.view != nullptr) idle_views_.push_back(member.view);
  }
  members_.clear();
  pods_ = 0;
  bytes_ = 0;
}

std::size_t Window::room(std::size_t classes) const {
  const std::size_t most = std::clamp<std::size_t>(area_ / std::max<std::size_t>(classes, 1), 1, kMostPods);
  return most - std::min(most, pods_);
}

std::uint32_t Window::admit_unscanned(std::uint32_t pods) {
  const auto taken = static_cast<std::uint32_t>(std::min<std::size_t>(pods, room(members_.size())));
  pods_ += taken;
  return taken;
}

std::uint32_t Window::admit(std::uint32_t class_id, std::uint32_t pods) {
  std::uint32_t& index = member_of_class_[class_id];
  const bool is_new = index == kNoMember;
  const std::size_t available = room(members_.size() + (is_new ? 1 : 0));
  // Splitting a class's pods over two windows would scan it twice.
  if (is_new && !members_.empty() && (available < pods || bytes_ > tuning_.cell_map_bytes)) return 0;
  const auto taken = static_cast<std::uint32_t>(std::min<std::size_t>(pods, available));
  if (taken == 0) return 0;

  if (is_new) {
    index = static_cast<std::uint32_t>(members_.size());
    members_.push_back({class_id, cell_maps_.map_for(cluster_->pod_class(class_id))});
    const auto& map = members_.back().map;
    const bool is_first_user = map.use_count() <= 2;  // This member and the cache.
    bytes_ += (is_first_user ? map->bytes() : 0) + kBytesPerCell * map->cells.count();
  }
  pods_ += taken;
  members_[index].pods += taken;
  members_[index].end = pods_;
  return taken;
}

std::uint32_t Window::depth_for(const Member& member, std::size_t least_depth) const {
  const PodClass& pod_class = cluster_->pod_class(member.class_id);
  const std::size_t marked = marked_nodes(*member.map, pod_class);
  // The window's first pod must be decided, even if every marked node is on one shortlist.
  std::size_t depth = &member == &members_.front() ? marked + least_depth : 0;
  if (tuning_.shortlist_depth) {
    depth += *tuning_.shortlist_depth;
  } else {
    std::size_t nodes_moved_by_bind = 1;
    for (const Term& term : pod_class.terms.fine) {
      nodes_moved_by_bind = std::max(nodes_moved_by_bind, term.table->key().largest_domain());
    }
    const std::size_t at_risk = marked + (member.end - member.pods) + (member.pods - 1) * (nodes_moved_by_bind - 1);
    // Binds favour a few cells and, since other classes range more widely, less often hit a small pool.
    const double cells = std::clamp(member.map->cells.count(), 1U, 4U);
    const double share_of_cluster =
        static_cast<double>(member.map->cells.nodes.size() + 1) / static_cast<double>(nodes_.sorted_rows() + 1);
    depth += member.pods + kSpareKeys +
             static_cast<std::size_t>(attrition_ * static_cast<double>(at_risk) * std::sqrt(share_of_cluster) / cells);
  }
  return static_cast<std::uint32_t>(std::min(depth, kMostNodes));
}

void Window::scan(std::size_t least_depth) {
  if (ledger_.size() > 0) backend_.refresh(ledger_.distinct_nodes());
  ledger_.open(pods_);
  if (members_.empty()) return;

  // Classes that differ only in how they spread share one scan.
  const auto work_of = [&](const Member* member) {
    return std::pair(member->map.get(), cluster_->pod_class(member->class_id).demand);
  };
  std::vector<Member*> by_work;
  for (Member& member : members_) by_work.push_back(&member);
  std::ranges::sort(by_work, {}, work_of);
  scans_.clear();
  const Member* previous = nullptr;
  for (Member* member : by_work) {
    if (previous == nullptr || work_of(previous) != work_of(member)) {
      scans_.push_back({&member->map->cells, *work_of(member).second});
      pairs_scanned_ += static_cast<double>(member->map->cells.nodes.size());
    }
    scans_.back().depth = std::max(scans_.back().depth, depth_for(*member, least_depth));
    member->scan = static_cast<std::uint32_t>(scans_.size() - 1);
    previous = member;
  }
  backend_.shortlist(scans_, shortlists_);
  score_late_rows();
  attrition_ = std::max(attrition_ * 0.97, 0.02);
}

void Window::score_late_rows() {
  late_merits_.resize(scans_.size() * (nodes_.rows() - nodes_.sorted_rows()));
  kernels::Merit* merits = late_merits_.data();
  std::array<NodeId, kernels::kBlockNodes> block;
  for (const kernels::Scan& scan : scans_) {
    for (NodeId first = nodes_.sorted_rows(); first < nodes_.rows(); first += block.size()) {
      const auto nodes = std::span(block).first(std::min<std::size_t>(block.size(), nodes_.rows() - first));
      std::iota(nodes.begin(), nodes.end(), first);
      kernels::score_block(columns_.demand_tables(), scan.demand, columns_.resources.block(first), nodes, merits);
      merits += nodes.size();
    }
  }
}

ClassView& Window::view(std::uint32_t class_id) {
  Member& member = members_[member_of_class_[class_id]];
  if (member.view == nullptr) {
    if (idle_views_.empty()) idle_views_.push_back(&views_.emplace_back(columns_, nodes_, ledger_));
    member.view = idle_views_.back();
    idle_views_.pop_back();
    const std::size_t late_rows = nodes_.rows() - nodes_.sorted_rows();
    member.view->open(cluster_->pod_class(class_id), *member.map, shortlists_, member.scan,
                      std::span(late_merits_).subspan(member.scan * late_rows, late_rows));
  }
  return *member.view;
}

void Window::retire(std::uint32_t class_id, std::uint32_t pods) {
  Member& member = members_[member_of_class_[class_id]];
  member.pods -= std::min<std::size_t>(pods, member.pods);
  if (member.pods == 0 && member.view != nullptr) idle_views_.push_back(std::exchange(member.view, nullptr));
}

void Window::note_shortlist_too_short() { attrition_ = std::min(attrition_ * 2, 16.0); }

}  // namespace stowage::host
