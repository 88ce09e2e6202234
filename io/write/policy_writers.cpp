#include "io/write/policy_writers.h"

#include <algorithm>

#include "model/resources.h"

namespace stowage::io {
namespace {

/// Each queue's name, after the lines that tie it to its parent.
std::vector<std::string> draw_tree(const std::vector<PolicyReport::Queue>& queues) {
  std::vector<std::string> lines(queues.size(), "(all)");
  std::vector<bool> continues;  // By depth: whether a sibling is further down.
  for (std::size_t i = queues.size(); i-- > 1;) {
    const std::uint32_t depth = queues[i].depth;
    continues.resize(depth + 1);
    lines[i].clear();
    for (std::uint32_t level = 1; level < depth; ++level) lines[i] += continues[level] ? "│  " : "   ";
    lines[i] += (continues[depth] ? "├─ " : "└─ ") + queues[i].name;
    continues[depth] = true;
  }
  return lines;
}

std::vector<std::string> cells_of(const PolicyReport::Resource& resource) {
  const auto cell = [&](std::optional<double> amount) {
    return amount ? describe_amount(resource.name, *amount * (resource.name == kCpu ? 1000 : 1)) : "-";
  };
  return {resource.name,        cell(resource.entitlement), cell(resource.demand),
          cell(resource.grant), cell(resource.used),        resource.grant ? cell(resource.borrowed) : "-"};
}

void write_queue_tree(const std::vector<PolicyReport::Queue>& queues, Output& out) {
  const std::vector<std::string> tree = draw_tree(queues);
  Rows rows;
  for (std::size_t i = 0; i < queues.size(); ++i) {
    std::vector<std::string> row = {tree[i], with_commas(queues[i].running), with_commas(queues[i].placed),
                                    with_commas(queues[i].waiting)};
    for (const PolicyReport::Resource& resource : queues[i].resources) {
      std::ranges::move(cells_of(resource), std::back_inserter(row));
      rows.push_back(std::exchange(row, std::vector<std::string>(4)));
    }
  }
  write_columns(
      {"QUEUE", "RUNNING", "PLACED", "WAITING", "RESOURCE", "ENTITLED", "DEMAND", "GRANTED", "USED", "BORROWED"}, rows,
      out);
}

void write_cluster_queues(const std::vector<PolicyReport::ClusterQueue>& queues, Output& out) {
  Rows rows;
  for (const PolicyReport::ClusterQueue& queue : queues) {
    std::vector<std::string> row = {queue.name, queue.cohort.empty() ? "-" : queue.cohort, with_commas(queue.running),
                                    with_commas(queue.admitted), with_commas(queue.waiting)};
    for (const PolicyReport::ClusterQueue::Quota& quota : queue.quotas) {
      row.insert(row.end(), {quota.flavor, quota.resource});
      for (const double amount : {quota.nominal, quota.used, quota.borrowed})
        row.push_back(describe_amount(quota.resource, amount * (quota.resource == kCpu ? 1000 : 1)));
      rows.push_back(std::exchange(row, std::vector<std::string>(5)));
    }
    if (!queue.quotas.empty()) continue;
    row.resize(10, "-");
    rows.push_back(std::move(row));
  }
  write_columns(
      {"CLUSTERQUEUE", "COHORT", "RUNNING", "ADMITTED", "WAITING", "FLAVOR", "RESOURCE", "NOMINAL", "USED", "BORROWED"},
      rows, out);
}

Json json_of_amount(double value) { return Json::number(fmt::to_string(value)); }

Json json_of_cluster_queue(const PolicyReport::ClusterQueue& queue) {
  const auto quota = [](const PolicyReport::ClusterQueue::Quota& each) {
    return Json::object({{"flavor", each.flavor},
                         {"resource", each.resource},
                         {"nominal", json_of_amount(each.nominal)},
                         {"used", json_of_amount(each.used)},
                         {"borrowed", json_of_amount(each.borrowed)}});
  };
  return Json::object({{"name", queue.name},
                       {"cohort", queue.cohort},
                       {"running", queue.running},
                       {"admitted", queue.admitted},
                       {"waiting", queue.waiting},
                       {"quotas", Json::list(queue.quotas, quota)}});
}

Json json_of_resource(const PolicyReport::Resource& resource) {
  const bool has_quota = resource.grant.has_value();
  return Json::object({{"demand", json_of_amount(resource.demand)},
                       {"used", json_of_amount(resource.used)},
                       {"entitlement", Json::only_if(has_quota, json_of_amount(resource.entitlement.value_or(0)))},
                       {"grant", Json::only_if(has_quota, json_of_amount(resource.grant.value_or(0)))},
                       {"borrowed", Json::only_if(has_quota, json_of_amount(resource.borrowed))}});
}

Json json_of_queue(const PolicyReport::Queue& queue) {
  Json::Members resources;
  for (const PolicyReport::Resource& each : queue.resources) resources.emplace_back(each.name, json_of_resource(each));
  return Json::object({{"name", queue.name},
                       {"parent", queue.depth == 0 ? Json() : Json(queue.parent)},
                       {"running", queue.running},
                       {"placed", queue.placed},
                       {"waiting", queue.waiting},
                       {"resources", Json::object(std::move(resources))}});
}

}  // namespace

void write_policy_tables(const PolicyReport& report, Output& out) {
  Rows bookings;
  for (const auto& [pod, node, start, wait_seconds] : report.bookings)
    bookings.push_back({pod, node, start, with_commas(wait_seconds) + " s"});
  write_columns({"BOOKED", "NODE", "START", "WAIT"}, bookings, out);
  Rows suspended;
  for (const auto& [pod, node, queue, superior] : report.suspended) suspended.push_back({pod, node, queue, superior});
  write_columns({"SUSPENDED", "NODE", "QUEUE", "BY"}, suspended, out);
  write_queue_tree(report.queues, out);
  write_cluster_queues(report.cluster_queues, out);
}

Json::Members members_of(const PolicyReport& report) {
  const auto booking = [](const PolicyReport::Booking& each) {
    return Json::object(
        {{"pod", each.pod}, {"node", each.node}, {"start", each.start}, {"waitSeconds", each.wait_seconds}});
  };
  const auto suspension = [](const PolicyReport::Suspension& each) {
    return Json::object({{"pod", each.pod}, {"node", each.node}, {"queue", each.queue}, {"superior", each.superior}});
  };
  Json::Members members = {{"queues", Json::list(report.queues, json_of_queue)},
                           {"bookings", Json::list(report.bookings, booking)},
                           {"suspended", Json::list(report.suspended, suspension)}};
  if (!report.cluster_queues.empty())
    members.emplace_back("clusterQueues", Json::list(report.cluster_queues, json_of_cluster_queue));
  return members;
}

}  // namespace stowage::io
