#include "simulate/waiting_jobs.h"

#include <algorithm>

namespace stowage::simulate {
namespace {

/// Whether the gang asks for nothing but that all of so many pods start.
bool is_plain_gang(const Gang* gang, std::uint32_t pods) {
  return gang == nullptr || (gang->minimum == pods && gang->topology_key.empty() && !gang->is_nested());
}

}  // namespace

Lane& WaitingJobs::lane_for(const Waiter& waiter, const host::RunningCluster& cluster, Needs& needs) {
  const auto& [job, pods, account, is_whole] = waiter;
  static const std::string kAnywhere;
  const std::string& topology_key = is_whole && job.gang != nullptr ? job.gang->topology_key : kAnywhere;
  const host::SortId first = job.parts.front().sort;
  const host::RunningCluster::Traits& sample = cluster.traits_of(first);

  Lane lane{.priority = INT32_MIN, .account = account, .is_of_cluster = job.origin == Job::Origin::kCluster};
  lane.ask.minimum = is_whole ? job.minimum : 1;
  bool is_local = is_whole && is_plain_gang(job.gang, pods);
  for (const Job::Part& part : job.parts) {
    const host::RunningCluster::Traits& traits = cluster.traits_of(part.sort);
    is_local &= traits.is_local && traits.pod_class == sample.pod_class;
    lane.priority = std::max(lane.priority, traits.priority);
    lane.may_preempt |= traits.may_preempt;
    lane.may_reclaim |= traits.may_reclaim;
    const Need* need = &needs.of(part.sort, topology_key);
    if (lane.ask.parts.empty() || lane.ask.parts.back().need != need) lane.ask.parts.push_back({need});
    lane.ask.parts.back().count += part.count;
  }
  if (is_local) lane.local_sort = first;

  LaneKey key = {lane.priority, lane.account, lane.ask.minimum, pods};
  if (is_local) {
    key.insert(key.end(), {reinterpret_cast<std::intptr_t>(sample.pod_class->statics),
                           reinterpret_cast<std::intptr_t>(sample.pod_class->demand), lane.may_preempt ? 1 : 0});
  } else {
    key.insert(key.end(), {first, is_whole ? 1 : 0});
  }
  Lane& known = lanes_[key];
  if (known.ask.parts.empty()) known = std::move(lane);
  return known;
}

void WaitingJobs::add(Lane& lane, Lane::Ticket ticket) {
  if (lane.jobs.empty()) {
    lane.place = occupied_.size();
    occupied_.push_back(&lane);
  }
  lane.jobs.insert(lane.jobs.end(), ticket);
}

void WaitingJobs::remove(Lane& lane, Lane::Ticket ticket) {
  lane.jobs.erase(ticket);
  if (!lane.jobs.empty()) return;
  (occupied_[lane.place] = occupied_.back())->place = lane.place;
  occupied_.pop_back();
}

void Turns::begin(const WaitingJobs& waiting, absl::FunctionRef<bool(const Lane&)> is_wanted) {
  heap_.clear();
  following_.reset();
  for (Lane* lane : waiting.lanes()) {
    if (is_wanted(*lane)) heap_.push_back(cursor_at(*lane, lane->jobs.begin()));
  }
  std::make_heap(heap_.begin(), heap_.end());
}

std::optional<Turns::Turn> Turns::next() {
  if (following_) {
    heap_.push_back(*following_);
    std::push_heap(heap_.begin(), heap_.end());
    following_.reset();
  }
  if (heap_.empty()) return std::nullopt;
  std::pop_heap(heap_.begin(), heap_.end());
  const Cursor first = heap_.back();
  heap_.pop_back();
  if (const auto after = std::next(first.ticket); after != first.lane->jobs.end())
    following_ = cursor_at(*first.lane, after);
  return Turn{first.lane, first.ticket->second};
}

}  // namespace stowage::simulate
