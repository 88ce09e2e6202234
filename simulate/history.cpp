#include "simulate/history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace stowage::simulate {

void History::Levels::add(const Levels& other, double times) {
  for (std::size_t i = 0; i < held.size(); ++i) {
    held[i] += times * other.held[i];
    offered[i] += times * other.offered[i];
  }
  stranded += times * other.stranded;
  waiting_jobs += times * other.waiting_jobs;
  running_jobs += times * other.running_jobs;
  seconds += times * other.seconds;
}

History::History(const Needs& needs, const Room& room, Roster& roster, Time start)
    : needs_(needs), room_(room), start_(start), now_(start) {
  std::vector<double> pods_by_sort(roster.sorts.size());
  for (const Job& job : std::span(roster.jobs).first(roster.jobs_of_trace)) {
    for (const Job::Part& part : job.parts) pods_by_sort[part.sort] += part.count;
  }
  choose_resources(roster, pods_by_sort);
  find_typical_pods(pods_by_sort);
  const std::size_t main = reported_.front();
  const double unit = needs.resources()[main] == kCpu ? 1000 : 1;
  for (JobId job = 0; job < roster.jobs_of_trace; ++job) {
    double size = 0;
    for (const Job::Part& part : roster.jobs[job].parts)
      size += part.count * static_cast<double>(needs.held_by(part.sort)[main]);
    roster.outcomes[job].size = size / unit;
  }
  present_ = blank_ = {std::vector<double>(reported_.size()), std::vector<double>(reported_.size())};
  present_.seconds = 1;
  nodes_.assign(needs.node_count(), {Load(reported_.size())});
}

/// The main resource is the extended one that the jobs ask most of for what the nodes offer, or else cpu.
void History::choose_resources(const Roster& roster, std::span<const double> pods_by_sort) {
  std::vector<std::tuple<int, double, std::size_t>> ranked;
  for (std::size_t i = 0; i < needs_.resources().size(); ++i) {
    const std::string& name = needs_.resources()[i];
    double asked = 0;
    double offered = 0;
    for (std::uint32_t sort = 0; sort < roster.sorts.size(); ++sort)
      asked += pods_by_sort[sort] * static_cast<double>(needs_.held_by(host::SortId{sort})[i]);
    for (NodeIndex node{}; node < needs_.node_count(); ++node)
      offered += static_cast<double>(needs_.offered_by(node)[i]);
    if (name != kCpu && (name == kPods || asked == 0 || offered == 0)) continue;
    ranked.emplace_back(is_extended_resource(name) ? 0 : name == kCpu ? 1 : 2, -asked / std::max(offered, 1.0), i);
  }
  std::ranges::sort(ranked);
  for (const auto& each : ranked) reported_.push_back(std::get<std::size_t>(each));
}

void History::find_typical_pods(std::span<const double> pods_by_sort) {
  constexpr std::size_t kMostTypicalPods = 32;
  std::map<Load, double> pods;
  for (std::uint32_t sort = 0; sort < pods_by_sort.size(); ++sort) {
    const Load& load = needs_.held_by(host::SortId{sort});
    if (pods_by_sort[sort] > 0 && load[reported_.front()] > 0) pods[load] += pods_by_sort[sort];
  }
  typical_.assign(pods.begin(), pods.end());
  std::ranges::stable_sort(typical_, std::greater(), [](const auto& each) { return each.second; });
  typical_.resize(std::min(typical_.size(), kMostTypicalPods));
  double total = 0;
  for (const auto& [load, count] : typical_) total += count;
  for (auto& [load, count] : typical_) count /= total;
}

void History::note_change(NodeIndex node, bool works) {
  nodes_[node].works = works;
  if (!std::exchange(nodes_[node].is_stale, true)) stale_.push_back(node);
}

void History::measure(NodeIndex node) {
  NodeLevels& levels = nodes_[node];
  const std::int64_t* free = room_.free_on(node);
  const int joined = static_cast<int>(levels.works) - static_cast<int>(std::exchange(levels.was_working, levels.works));
  for (std::size_t i = 0; i < reported_.size(); ++i) {
    const std::int64_t offered = needs_.offered_by(node)[reported_[i]];
    const std::int64_t held = levels.works ? offered - std::max<std::int64_t>(free[reported_[i]], 0) : 0;
    present_.held[i] += static_cast<double>(held - std::exchange(levels.held[i], held));
    present_.offered[i] += static_cast<double>(joined * offered);
  }
  double stranded = 0;
  const std::int64_t spare = free[reported_.front()];
  for (const auto& [load, share] : std::span(typical_).first(spare > 0 ? typical_.size() : 0)) {
    const bool fits =
        std::equal(load.begin(), load.end(), free, [](auto ask, auto has) { return ask == 0 || ask <= has; });
    stranded += fits ? 0 : share;
  }
  // Whole numbers add up exactly, in any order.
  constexpr double kPrecision = 1 << 12;
  stranded = std::floor(stranded * static_cast<double>(spare) * kPrecision + 0.5) / kPrecision;
  present_.stranded += stranded - std::exchange(levels.stranded, stranded);
  levels.is_stale = false;
}

void History::advance_to(Time time, std::size_t waiting_jobs, std::size_t running_jobs) {
  constexpr Time kMostPeriods = 400;
  if (time <= now_) return;
  for (const NodeIndex node : stale_) measure(node);
  stale_.clear();
  present_.waiting_jobs = static_cast<double>(waiting_jobs);
  present_.running_jobs = static_cast<double>(running_jobs);
  for (; time - start_ > kMostPeriods * period_seconds_; period_seconds_ *= 2) {
    std::vector<Levels> doubled((periods_.size() + 1) / 2, blank_);
    for (std::size_t i = 0; i < periods_.size(); ++i) doubled[i / 2].add(periods_[i], 1);
    periods_ = std::move(doubled);
  }
  while (now_ < time) {
    const Time period = (now_ - start_) / period_seconds_;
    if (period == std::ssize(periods_)) periods_.push_back(blank_);
    const Time end = std::min(time, start_ + (period + 1) * period_seconds_);
    periods_.back().add(present_, static_cast<double>(end - std::exchange(now_, end)));
  }
}

Period History::period_of(const Levels& sums, Time start) const {
  const auto share = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  Period period{.start = start,
                .seconds = static_cast<Time>(sums.seconds),
                .fragmentation = share(sums.stranded, sums.offered.front()),
                .waiting_jobs = share(sums.waiting_jobs, sums.seconds),
                .running_jobs = share(sums.running_jobs, sums.seconds)};
  for (std::size_t i = 0; i < reported_.size(); ++i) period.utilization.push_back(share(sums.held[i], sums.offered[i]));
  return period;
}

void History::add_to(Outcome& outcome) const {
  for (const std::size_t resource : reported_) outcome.resources.push_back(needs_.resources()[resource]);
  Levels whole = blank_;
  for (const Levels& sums : periods_) {
    outcome.periods.push_back(period_of(sums, start_ + std::ssize(outcome.periods) * period_seconds_));
    whole.add(sums, 1);
  }
  outcome.whole = period_of(whole, start_);
}

}  // namespace stowage::simulate
