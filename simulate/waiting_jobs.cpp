#include "simulate/waiting_jobs.h"

#include <algorithm>

namespace stowage::simulate {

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
