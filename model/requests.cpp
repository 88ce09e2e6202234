#include "model/requests.h"

#include <algorithm>

namespace stowage {
namespace {

using Role = ContainerResources::Role;

const Quantities kStandIns = {{"cpu", 100}, {"memory", Thousandths{200 << 20} * 1000}};

struct Counting {
  bool pod_level = false;
  bool resize_status = false;
  const Quantities* stand_ins = nullptr;
  Quantities Requirements::*side = &Requirements::requests;
};

Quantities aggregate(const PodResources& pod, Counting counting) {
  Quantities running;
  Quantities sidecars;
  Quantities peak;
  for (const ContainerResources& container : pod.containers) {
    Quantities requests = container.declared.*counting.side;
    if (counting.resize_status && container.actual && container.role != Role::kInit) {
      if (pod.resize_is_infeasible) requests = {};
      requests.raise_to(*container.actual);
    }
    if (counting.stand_ins != nullptr) requests.fill_gaps(*counting.stand_ins);
    if (container.role == Role::kInit) {
      requests.add(sidecars);
      peak.raise_to(requests);
    } else {
      running.add(requests);
      if (container.role == Role::kSidecar) sidecars.add(requests);
    }
  }
  running.raise_to(peak);
  return running;
}

Quantities total(const PodResources& pod, Counting counting) {
  Quantities sum = aggregate(pod, counting);
  if (counting.pod_level) {
    for (const auto& [name, amount] : pod.pod_level.requests) sum[name] = amount;
  }
  sum.add(pod.overhead);
  return sum;
}

template <class Keep>
Quantities only(const Quantities& quantities, Keep keep) {
  Quantities kept;
  for (const auto& [name, amount] : quantities) {
    if (keep(name)) kept[name] = amount;
  }
  return kept;
}

Resources rounded(const Quantities& quantities) {
  Resources resources;
  for (const auto& [name, amount] : quantities) {
    if (name != kPods && amount > 0) resources.set(name, amount);
  }
  return resources;
}

}  // namespace

Thousandths& Quantities::operator[](std::string_view name) {
  auto* const found = std::ranges::find(entries_, name, &Entry::first);
  return found != entries_.end() ? found->second : entries_.emplace_back(name, 0).second;
}

bool Quantities::contains(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::first) != entries_.end();
}

std::optional<Thousandths> Quantities::find(std::string_view name) const {
  const auto* const found = std::ranges::find(entries_, name, &Entry::first);
  return found != entries_.end() ? std::optional(found->second) : std::nullopt;
}

void Quantities::add(const Quantities& other) {
  for (const auto& [name, amount] : other) (*this)[name] += amount;
}

void Quantities::raise_to(const Quantities& floor) {
  for (const auto& [name, amount] : floor) {
    Thousandths& own = (*this)[name];
    own = std::max(own, amount);
  }
}

void Quantities::fill_gaps(const Quantities& defaults) {
  for (const Entry& entry : defaults) {
    if (!contains(entry.first)) entries_.push_back(entry);
  }
}

void default_requests(PodResources& pod) {
  for (ContainerResources& container : pod.containers) container.declared.requests.fill_gaps(container.declared.limits);

  const auto is_core = [](std::string_view name) { return name == kCpu || name == kMemory; };
  Requirements& own = pod.pod_level;
  if (!own.limits.empty()) {
    own.requests.fill_gaps(only(aggregate(pod, {}), is_core));
    own.requests.fill_gaps(own.limits);
  }
  own.requests =
      only(own.requests, [&](std::string_view name) { return is_core(name) || name.starts_with("hugepages-"); });
}

Quantities sum_over_containers(const PodResources& pod, Quantities Requirements::*side) {
  return aggregate(pod, {.side = side});
}

PodLimits total_limits(const PodResources& pod) {
  const auto has_cpu_or_memory = [](const Requirements& each) {
    const auto counts = [](const Quantities::Entry& entry) {
      return entry.second > 0 && (entry.first == kCpu || entry.first == kMemory);
    };
    return std::ranges::any_of(each.requests, counts) || std::ranges::any_of(each.limits, counts);
  };
  PodLimits limits{.is_best_effort =
                       !has_cpu_or_memory(pod.pod_level) &&
                       std::ranges::none_of(pod.containers, has_cpu_or_memory, &ContainerResources::declared)};
  Quantities sum = pod.pod_level.limits;
  if (std::ranges::any_of(pod.containers, [](const ContainerResources& each) { return !each.declared.limits.empty(); }))
    sum.fill_gaps(sum_over_containers(pod, &Requirements::limits));
  for (const auto& [name, amount] : sum) {
    const Thousandths with_overhead = amount > 0 ? amount + pod.overhead.find(name).value_or(0) : 0;
    if (name == kCpu) limits.cpu = to_thousandths(with_overhead);
    if (name == kMemory) limits.memory = round_up_to_units(with_overhead);
    if (name == kEphemeralStorage) limits.ephemeral_storage = round_up_to_units(with_overhead);
  }
  return limits;
}

static std::vector<ExtendedRequest> extended_requests(const PodResources& pod) {
  std::vector<ExtendedRequest> found;
  for (std::uint32_t container = 0; container < pod.containers.size(); ++container) {
    const Quantities& requests = pod.containers[container].declared.requests;
    for (const Quantities::Entry& entry : requests) {
      if (entry.second == 0 || !is_extended_resource(entry.first)) continue;
      const auto position =
          std::ranges::count_if(requests, [&](const auto& other) { return other.first < entry.first; });
      found.push_back(
          {std::string(entry.first), container, static_cast<std::uint32_t>(position), round_up_to_units(entry.second)});
    }
  }
  std::ranges::sort(found);
  return found;
}

Requests total_requests(PodResources pod) {
  default_requests(pod);
  const Quantities held = total(pod, {.pod_level = true, .resize_status = true});
  const Quantities held_stand_ins =
      only(kStandIns, [&](std::string_view name) { return pod.pod_level.requests.empty() || !held.contains(name); });
  Requests requests{
      .ask = rounded(total(pod, {.pod_level = true})),
      .ask_scored = rounded(total(pod, {.stand_ins = &kStandIns})),
      .held = rounded(held),
      .held_scored = rounded(total(pod, {.pod_level = true, .resize_status = true, .stand_ins = &held_stand_ins}))};
  requests.held.pods = 1;
  if (!requests.ask.scalars.empty()) requests.extended = extended_requests(pod);
  return requests;
}

}  // namespace stowage
