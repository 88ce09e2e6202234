#include "io/write/plan_writers.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "io/write/policy_writers.h"
#include "model/gpu_usage.h"

namespace stowage::io {
namespace {

template <class Visit>
void for_each_device(const Decision& decision, Visit visit) {
  for (const ClaimAllocation& claim : decision.devices()) {
    for (const DeviceResult& result : claim.allocation->results) visit(claim.name, result);
  }
}

std::string path_of(const DeviceResult& result) {
  return fmt::format("{}/{}/{}", result.driver, result.pool, result.device);
}

void write_devices(const Decision& decision, JsonWriter& json) {
  json.key("devices").begin_list();
  for_each_device(decision, [&](const std::string& claim, const DeviceResult& result) {
    json.begin_object();
    json.key("claim").string(claim);
    json.key("request").string(result.request);
    json.key("driver").string(result.driver);
    json.key("pool").string(result.pool);
    json.key("device").string(result.device);
    if (result.admin_access) json.key("adminAccess").value(true);
    if (!result.consumed.empty()) {
      json.key("consumedCapacity").begin_object();
      for (const auto& [name, amount] : result.consumed) json.key(name).string(to_quantity(amount));
      json.end_object();
    }
    json.end_object();
  });
  json.end_list();
}

std::string cards_of(const Decision& decision, std::string_view separator) {
  return decision.gpus() != nullptr ? fmt::to_string(fmt::join(decision.gpus()->cards(), separator)) : "";
}

bool shares_any_gpu(const Plan& plan) {
  return std::ranges::any_of(plan.all_prerequisites(), [](const auto& each) { return each.second->gpus != nullptr; });
}

double in_gpus(std::int64_t milli) { return static_cast<double>(milli) / kWholeGpu; }

Json json_of_gpus(const GpuUsage& usage) {
  return Json::object({{"total", Json::fixed(in_gpus(usage.total), 0)},
                       {"allocated", Json::fixed(in_gpus(usage.allocated()), 3)},
                       {"free", Json::fixed(in_gpus(usage.free), 3)},
                       {"fragmented", Json::fixed(in_gpus(usage.fragmented), 3)}});
}

void write_gpu_usage(const GpuUsage& usage, Output& out) {
  if (usage.total == 0) return;
  out.print("GPUs: {} of {} allocated ({:.2f}%). Of the {} free, {} are fragments that no pod of this run could use.\n",
            in_gpus(usage.allocated()), in_gpus(usage.total), 100 * in_gpus(usage.allocated()) / in_gpus(usage.total),
            in_gpus(usage.free), in_gpus(usage.fragmented));
}

void write_decision(const Decision& decision, JsonWriter& json) {
  json.begin_object();
  json.key("pod").string(decision.pod);
  json.key(decision.is_placed() ? "node" : "reason")
      .string(decision.is_placed() ? decision.node : decision.reason->text);
  if (!decision.victims().empty()) {
    json.key("victims").begin_list();
    for (const std::string& victim : decision.victims()) json.string(victim);
    json.end_list();
  }
  if (!decision.claims().empty()) {
    json.key("claims").begin_list();
    for (const ClaimBinding& each : decision.claims()) {
      json.begin_object();
      json.key("claim").string(each.claim);
      if (!each.volume.empty()) json.key("volume").string(each.volume);
      json.end_object();
    }
    json.end_list();
  }
  if (!decision.devices().empty()) write_devices(decision, json);
  if (const GpuShares* shares = decision.gpus()) json.key("gpus").value(Json::list(shares->cards(), std::identity()));
  if (!decision.deallocated().empty()) json.key("deallocated").value(decision.prerequisites->deallocated);
  json.end_object();
}

void begin_core_object(std::string_view kind, JsonWriter& json) {
  json.begin_object();
  json.key("apiVersion").string("v1");
  json.key("kind").string(kind);
}

void write_binding(const Decision& decision, JsonWriter& json) {
  begin_core_object("Binding", json);
  json.key("metadata").begin_object();
  json.key("name").string(decision.name());
  json.key("namespace").string(decision.ns());
  if (decision.gpus() != nullptr && decision.gpus()->scheme == GpuScheme::kFgd)
    json.key("annotations").value(Json::object({{kFgdGpuIndex, cards_of(decision, "-")}}));
  json.end_object();
  begin_core_object("Node", json.key("target"));
  json.key("name").string(decision.node);
  json.end_object();
  json.end_object();
}

}  // namespace

void write_prerequisites(const PlanResult& result, Output& out) {
  Rows victims;
  Rows claims;
  Rows deallocated;
  Rows devices;
  absl::flat_hash_set<std::string_view> listed;
  result.for_each_with_prerequisites([&](const Decision& decision) {
    for (const std::string& victim : decision.victims()) victims.push_back({victim, std::string(decision.pod)});
    for (const std::string& claim : decision.deallocated()) deallocated.push_back({claim, std::string(decision.pod)});
    for_each_device(decision, [&](const std::string& claim, const DeviceResult& each) {
      devices.push_back({std::string(decision.pod), claim, each.request, path_of(each)});
    });
    for (const auto& each : decision.claims()) {
      if (!listed.insert(each.claim).second) continue;
      claims.push_back({each.claim, each.volume.empty() ? fmt::format("(new, for {})", decision.node) : each.volume});
    }
  });
  write_columns({"EVICTED", "FOR"}, victims, out);
  write_columns({"CLAIM", "VOLUME"}, claims, out);
  write_columns({"DEALLOCATED", "FOR"}, deallocated, out);
  write_columns({"POD", "CLAIM", "REQUEST", "DEVICE"}, devices, out);
}

void write_unplaced(const PlanResult& result, std::string_view heading, Output& out) {
  for (const PlanResult::UnplacedGroup& group : result.unplaced_groups()) {
    out.print("{}, {}: {}\n", heading, counted(group.pods, "pod"), group.reason);
    for (const PlanResult::PodRange range : group.ranges) out.print("  {}\n", result.describe(range));
    out.print("\n");
  }
}

Json json_of(const Warnings& warnings) {
  return Json::list(warnings.list(), [](const Warning& each) {
    return Json::object({{"message", each.message}, {"subjects", each.subjects}});
  });
}

Json json_of(const Optimization& report) {
  return Json::object({{"objective", report.kind == Objective::Kind::kPods ? "pods" : "nodes"},
                       {"default", report.by_default},
                       {"optimized", report.optimized},
                       {"bound", report.bound},
                       {"hitTimeLimit", report.hit_time_limit}});
}

std::string describe(const Optimization& report) {
  const bool is_of_pods = report.kind == Objective::Kind::kPods;
  return fmt::format(
      "{}: {} by default, {} optimised, and {} {} possible{}.{}", is_of_pods ? "Pods placed" : "Nodes in use",
      with_commas(report.by_default), with_commas(report.optimized), is_of_pods ? "at most" : "at least",
      with_commas(report.bound), report.hit_time_limit ? "; stopped at the time limit" : "",
      is_of_pods ? "" : " This moves no running pod; `stowage consolidate` finds the nodes that can be removed.");
}

void write_table(const PlanReport& report, Output& out) {
  const host::Placement& placement = report.placement;
  const PlanResult result = result_of(placement);
  const Result::Summary& summary = result.summary();
  if (summary.placed > 0) {
    std::size_t width = 3;
    result.for_each_placed([&](const Decision& decision) { width = std::max(width, decision.pod.size()); });
    std::size_t node_width = 0;
    if (shares_any_gpu(placement.plan)) {
      result.for_each_placed([&](const Decision& decision) {
        node_width = std::max({node_width, decision.node.size(), std::size_t{4}});
      });
    }
    const auto write_row = [&](std::string_view pod, std::string_view node, std::string_view cards) {
      if (cards.empty()) return out.print("{:{}}   {}\n", pod, width, node);
      out.print("{:{}}   {:{}}   {}\n", pod, width, node, node_width, cards);
    };
    write_row("POD", "NODE", node_width > 0 ? "GPUS" : "");
    result.for_each_placed(
        [&](const Decision& decision) { write_row(decision.pod, decision.node, cards_of(decision, ",")); });
    out.print("\n");
  }
  write_prerequisites(result, out);
  write_unplaced(result, "Not placed", out);
  if (summary.policy_report) write_policy_tables(*summary.policy_report, out);
  write_totals(placement, out);
}

void write_totals(const host::Placement& placement, Output& out) {
  const PlanResult result = result_of(placement);
  const Result::Summary& summary = result.summary();
  out.print("Placed {} of {} on {} of {}{} in {:.3f} s ({}, {} backend).\n", with_commas(summary.placed),
            counted(summary.pods, "pending pod"), with_commas(result.chosen_node_count()),
            counted(result.node_count(), "node"),
            summary.victims == 0 ? "" : ", evicting " + with_commas(summary.victims) + ",", placement.seconds,
            counted(placement.classes, "class", "es"), name_of(placement.backend));
  if (const auto gpus = gpu_usage_after(*placement.backlog, placement.plan)) write_gpu_usage(*gpus, out);
  if (summary.optimization) out.print("{}\n", describe(*summary.optimization));
}

namespace {

void write_decision_rows(const PlanResult& result, JsonWriter& json) {
  json.key("decisions").begin_list();
  result.for_each([&](const Decision& decision) {
    json.break_line(2);
    write_decision(decision, json);
  });
  json.end_list();
}

/// The Python package finds each column by its line.
void write_decision_columns(const PlanResult& result, JsonWriter& json) {
  const auto write_column = [&](std::string_view name, Result::Visit write) {
    json.break_line(2);
    json.key(name).begin_list();
    result.for_each(write);
    json.end_list();
  };
  std::vector<std::string> reasons;
  absl::flat_hash_map<std::string, std::size_t> numbers;
  json.key("decisions").begin_object();
  write_column("pod", [&](const Decision& each) { json.string(each.pod); });
  write_column("node",
               [&](const Decision& each) { each.is_placed() ? json.string(each.node) : json.verbatim("null"); });
  write_column("reason", [&](const Decision& each) {
    if (each.is_placed()) return json.verbatim("null");
    const auto [known, is_new] = numbers.try_emplace(each.reason->text, reasons.size());
    if (is_new) reasons.push_back(each.reason->text);
    json.value(known->second);
  });
  json.end_object();

  json.break_line(1);
  json.key("details").begin_object();
  std::size_t row = 0;
  result.for_each([&](const Decision& each) {
    if (each.prerequisites != nullptr) write_decision(each, json.key(std::to_string(row)));
    ++row;
  });
  json.end_object();
  json.break_line(1);
  json.key("reasons").value(reasons);
}

template <class WriteDecisions>
void write_plan_object(const PlanReport& report, WriteDecisions write_decisions, Output& out) {
  constexpr int kSummaryIndent = 13;
  const host::Placement& placement = report.placement;
  const PlanResult result = result_of(placement);
  const Result::Summary& summary = result.summary();
  JsonWriter json(out);
  const auto write_lines = [&](int indent, const Json::Members& members) {
    for (const auto& [key, value] : members) {
      json.break_line(indent);
      json.key(key).value(value);
    }
  };

  json.begin_object();
  write_decisions(result, json);
  if (summary.policy_report) write_lines(1, members_of(*summary.policy_report));
  write_lines(1, report.further_members);
  write_lines(1, {{"warnings", json_of(report.warnings)}});

  json.break_line(1);
  json.key("summary").begin_object();
  json.members({{"backend", name_of(placement.backend)},
                {"nodes", result.node_count()},
                {"pods", summary.pods},
                {"placed", summary.placed},
                {"classes", placement.classes}});
  if (const auto gpus = gpu_usage_after(*placement.backlog, placement.plan))
    write_lines(kSummaryIndent, {{"gpus", json_of_gpus(*gpus)}});
  if (summary.optimization) write_lines(kSummaryIndent, {{"optimization", json_of(*summary.optimization)}});
  const Json seconds =
      Json::object({{"read", Json::fixed(report.read_seconds, 6)}, {"schedule", Json::fixed(placement.seconds, 6)}});
  write_lines(kSummaryIndent, {{"seconds", seconds}});
  json.end_object();
  json.end_object();
}

}  // namespace

void write_json(const PlanReport& report, Output& out) { write_plan_object(report, write_decision_rows, out); }

void write_json_columns(const PlanReport& report, Output& out) {
  write_plan_object(report, write_decision_columns, out);
}

void write_csv(const PlanReport& report, Output& out) {
  const PlanResult result = result_of(report.placement);
  const bool has_victims = result.summary().victims > 0;
  const bool has_devices = std::ranges::any_of(report.placement.plan.all_prerequisites(),
                                               [](const auto& each) { return !each.second->devices.empty(); });
  const bool has_gpus = shares_any_gpu(report.placement.plan);
  out.print("pod,node,reason{}{}{}\n", has_victims ? ",victims" : "", has_devices ? ",devices" : "",
            has_gpus ? ",gpus" : "");
  result.for_each([&](const Decision& decision) {
    std::vector<std::string> devices;
    for_each_device(decision, [&](const std::string&, const DeviceResult& each) { devices.push_back(path_of(each)); });
    out.print("{},{},{}{}{}{}\n", csv_cell(decision.pod), csv_cell(decision.node),
              decision.is_placed() ? "" : csv_cell(decision.reason->text),
              has_victims ? ',' + csv_cell(fmt::to_string(fmt::join(decision.victims(), " "))) : "",
              has_devices ? ',' + csv_cell(fmt::to_string(fmt::join(devices, " "))) : "",
              has_gpus ? ',' + cards_of(decision, " ") : "");
  });
}

void write_bindings(const PlanReport& report, Output& out) {
  JsonWriter json(out);
  begin_core_object("List", json);
  json.key("items").begin_list();
  result_of(report.placement).for_each_placed([&](const Decision& decision) {
    if (decision.is_ousted) return;
    json.break_line(2);
    write_binding(decision, json);
  });
  json.end_list();
  json.end_object();
}

}  // namespace stowage::io
