#include <algorithm>
#include <map>

#include <absl/strings/str_replace.h>

#include "io/write/consolidation_writers.h"

namespace stowage::whatif {
namespace {

constexpr std::string_view kScriptFunctions = R"(set -eu

# Seconds to wait for one drain, and then for its pods' replacements to get a node.
patience=${PATIENCE:-600}

count() {
  names=$(kubectl get "$@" --output name) || exit
  printf '%s\n' "$names" | grep -c . || true
}

pending_pods() {
  count pods --all-namespaces --field-selector 'spec.nodeName=,status.phase=Pending'
}

require_nodes() {
  found=$(count nodes --selector "$2")
  [ "$found" -ge "$1" ] && return
  printf 'Add the new nodes first. %s must match %s, and %s do.\n' "$1" "$2" "$found" >&2
  exit 1
}

await_replacements() {
  waited=0
  while pending=$(pending_pods) || exit; [ "$pending" -gt "$pending_before" ]; do
    if [ "$waited" -ge "$patience" ]; then
      echo 'Pods are still pending, so the plan stops here.' >&2
      exit 1
    fi
    sleep 1
    waited=$((waited + 1))
  done
}
)";

std::string quoted_for_shell(const std::string& text) {
  return '\'' + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + '\'';
}

void write_node_checks(const ConsolidationAnswer& answer, io::Output& out) {
  std::map<Labels, std::size_t> sorts;
  for (const ConsolidationAnswer::Addition& each : answer.additions) {
    Labels labels = each.labels;
    labels.set(kInstanceTypeLabel, each.type);
    if (!zone_of(each.node).empty()) labels.set(kZoneLabel, zone_of(each.node));
    ++sorts[labels];
  }
  for (const auto& [labels, added] : sorts) {
    const LabelSelector selector = LabelSelector::requiring(labels);
    const std::size_t known =
        std::ranges::count_if(answer.before, [&](const NodeUse& node) { return selector.matches(node.labels); });
    out.print("require_nodes {} {}  # {} new\n", known + added, quoted_for_shell(describe_as_selector(labels)), added);
  }
}

}  // namespace

std::string describe_as_selector(const Labels& labels) {
  std::string text;
  for (const auto& [key, value] : labels) text += fmt::format("{}{}={}", text.empty() ? "" : ",", key, value);
  return text;
}

void write_script(const ConsolidationAnswer& answer, io::Output& out) {
  out.print("#!/bin/sh\n# {}\n", headline_of(answer));
  if (!answer.passes()) return;
  out.print("# This cordons and drains nodes of kubectl's current cluster. It creates and deletes none.\n");
  out.write_verbatim(kScriptFunctions);
  out.print(
      "\n# Runs if the plan stops early, so that pending pods can use these nodes again.\nuncordon_all() {{\n  set "
      "+e\n");
  for (const ConsolidationAnswer::Removal& each : answer.removals) {
    if (!each.is_cordoned) out.print("  kubectl uncordon -- {}\n", quoted_for_shell(each.node));
  }
  out.print("}}\n\n");
  write_node_checks(answer, out);
  out.print("pending_before=$(pending_pods)\ntrap uncordon_all EXIT\ntrap 'exit 1' HUP INT TERM\n\n");
  for (const ConsolidationAnswer::Removal& each : answer.removals)
    out.print("kubectl cordon -- {}\n", quoted_for_shell(each.node));
  out.print("\n");
  for (const ConsolidationAnswer::Removal& each : answer.removals) {
    out.print("kubectl drain --ignore-daemonsets --delete-emptydir-data{} --timeout \"${{patience}}s\" -- {}\n",
              each.has_bare_pods ? " --force" : "", quoted_for_shell(each.node));
    if (each.evictions > 0) out.print("await_replacements\n");
  }
  // A StatefulSet creates its replacement only once the old pod has gone.
  out.print("\nsleep 2\nawait_replacements\ntrap - EXIT\necho 'The drained nodes can now be deleted.'\n");
}

}  // namespace stowage::whatif
