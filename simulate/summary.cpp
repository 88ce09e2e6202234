#include "simulate/summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <absl/functional/function_ref.h>
#include <fmt/format.h>

namespace stowage::simulate {
namespace {

std::size_t rank_of(std::size_t percentile, std::size_t values) {
  return std::max<std::size_t>((percentile * values + 99) / 100, 1) - 1;
}

Distribution distribution_of(std::vector<double>& values) {
  if (values.empty()) return {};
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  auto settled = values.begin();
  const auto at = [&](std::size_t percentile) {
    const auto nth = values.begin() + static_cast<std::ptrdiff_t>(rank_of(percentile, values.size()));
    std::nth_element(std::exchange(settled, nth), nth, values.end());
    return *nth;
  };
  return {mean, at(50), at(90), at(99), at(100)};
}

/// Leaves out the groups that have no jobs.
std::vector<GroupSummary> summarise(const Outcome& outcome, const std::vector<std::string>& names,
                                    absl::FunctionRef<std::size_t(const JobOutcome&)> group_of) {
  std::vector<GroupSummary> groups(names.size());
  std::vector<std::vector<double>> waits(names.size());
  std::vector<std::vector<double>> slowdowns(names.size());
  for (const JobOutcome& job : outcome.jobs) {
    const std::size_t i = group_of(job);
    ++groups[i].jobs;
    groups[i].stopped += job.was_stopped() ? 1 : 0;
    groups[i].evictions += job.evictions;
    groups[i].lost_work += job.size * static_cast<double>(job.lost);
    if (!job.has_finished()) continue;
    waits[i].push_back(static_cast<double>(job.wait()));
    slowdowns[i].push_back(job.bounded_slowdown());
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    groups[i].name = names[i];
    groups[i].finished = waits[i].size();
    groups[i].wait = distribution_of(waits[i]);
    groups[i].slowdown = distribution_of(slowdowns[i]);
  }
  std::erase_if(groups, [](const GroupSummary& group) { return group.jobs == 0; });
  return groups;
}

/// 0, under 1, 1, and then up to each power of two.
std::vector<GroupSummary> summarise_by_size(const Outcome& outcome) {
  constexpr int kPowers = 62;
  std::vector<std::string> names = {"0", "under 1", "1", "2"};
  for (int power = 2; power <= kPowers; ++power)
    names.push_back(fmt::format("{} to {}", (std::uint64_t{1} << (power - 1)) + 1, std::uint64_t{1} << power));
  return summarise(outcome, names, [](const JobOutcome& job) {
    if (job.size < 1) return std::size_t{job.size > 0};
    return static_cast<std::size_t>(2 + std::min<double>(std::ceil(std::log2(job.size)), kPowers));
  });
}

}  // namespace

Summary::Summary(const Outcome& outcome)
    : all(summarise(outcome, {""}, [](const JobOutcome&) { return 0; }).front()),
      by_queue(summarise(outcome, outcome.queues, [](const JobOutcome& job) { return job.queue; })),
      by_user(summarise(outcome, outcome.users, [](const JobOutcome& job) { return job.user; })),
      by_size(summarise_by_size(outcome)) {
  std::ranges::sort(by_queue, {}, &GroupSummary::name);
  std::ranges::sort(by_user, {}, &GroupSummary::name);
  std::vector<Time> waits;
  for (const JobOutcome& job : outcome.jobs) {
    if (job.has_finished()) waits.push_back(job.wait());
  }
  std::ranges::sort(waits);
  for (std::size_t percentile = 0; percentile <= 100 && !waits.empty(); ++percentile)
    wait_percentiles.push_back(static_cast<double>(waits[rank_of(percentile, waits.size())]));
}

const Contender& best_of(const std::vector<Contender>& contenders) {
  return *std::ranges::min_element(contenders, {}, [](const Contender& each) {
    return std::pair(each.summary.all.jobs - each.summary.all.finished, each.summary.all.wait.mean);
  });
}

}  // namespace stowage::simulate
