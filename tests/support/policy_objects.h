// YAML documents for tests of batch policy. Each argument but a name is the inside of a flow mapping.
#pragma once

#include <fmt/format.h>

#include "tests/support/placing.h"

namespace stowage::test {

inline std::string policy_object(const std::string& kind, const std::string& name, const std::string& spec) {
  return fmt::format("--- {{apiVersion: stowage.io/v1alpha1, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}\n", kind,
                     name, spec);
}

inline std::string queue(const std::string& name, const std::string& spec = "") {
  return policy_object("Queue", name, spec);
}

inline std::string queue_policy(const std::string& spec) { return policy_object("QueuePolicy", "policy", spec); }

inline std::string limit_set(const std::string& name, const std::string& rules) {
  return policy_object("LimitSet", name, "rules: [" + rules + ']');
}

inline std::string in_queue(const std::string& name, const std::string& user = "", const std::string& more = "") {
  return fmt::format("labels: {{stowage.io/queue: '{}', stowage.io/user: '{}', {}}}", name, user, more);
}

inline constexpr const char* kReserves = ", annotations: {stowage.io/reserve: 'true'}";

/// A Job of so many tasks.
inline std::string array(const std::string& name, int tasks, const std::string& metadata, const std::string& spec = "",
                         const std::string& requests = "cpu: 1") {
  return fmt::format(
      "--- {{kind: Job, metadata: {{name: {}}}, spec: {{parallelism: {}, template: {{metadata: {{{}}}, "
      "spec: {{containers: [{{resources: {{requests: {{{}}}}}}}], {}}}}}}}}}\n",
      name, tasks, metadata, requests, spec);
}

/// n0, n1 and so on.
inline std::string nodes(int count, const std::string& allocatable = "cpu: 1", const std::string& labels = "",
                         int first = 0) {
  std::string all;
  for (int i = first; i < first + count; ++i) all += node("n" + std::to_string(i), labels, allocatable);
  return all;
}

/// How many tasks of each array have a node.
inline std::map<std::string, int> placed_by_array(const Outcome& outcome) {
  std::map<std::string, int> counts;
  for (const std::string& line : outcome.decisions) {
    const std::string name = line.substr(0, line.find(' '));
    counts[name.substr(name.find('/') + 1, name.rfind('-') - name.find('/') - 1)] += name.ends_with(':') ? 0 : 1;
  }
  return counts;
}

}  // namespace stowage::test
