// Lets Abseil's maps take the model's values as keys. A hash may leave fields out; equality decides.
#pragma once

#include <utility>

#include <absl/hash/hash.h>

#include "model/pod.h"

namespace stowage {

/// A pointer, perhaps null, that is hashed and compared as what it points to.
template <class T>
struct ByValue {
  const T* pointer = nullptr;

  const T* operator->() const { return pointer; }

  bool operator==(const ByValue& other) const {
    return pointer == other.pointer || (pointer != nullptr && other.pointer != nullptr && *pointer == *other.pointer);
  }

  template <class H>
  friend H AbslHashValue(H hash, const ByValue& value) {
    return value.pointer == nullptr ? std::move(hash) : H::combine(std::move(hash), *value.pointer);
  }
};

template <class T>
ByValue<T> by_value(const std::optional<T>& value) {
  return {value ? &*value : nullptr};
}

template <class H>
H AbslHashValue(H hash, const Labels& labels) {
  for (const Labels::Label& label : labels) hash = H::combine(std::move(hash), label);
  return hash;
}

template <class H>
H AbslHashValue(H hash, const Requirement& requirement) {
  return H::combine(std::move(hash), requirement.key, requirement.op, requirement.values);
}

template <class H>
H AbslHashValue(H hash, const LabelSelector& selector) {
  return H::combine(std::move(hash), selector.requirements);
}

template <class H>
H AbslHashValue(H hash, const Taint& taint) {
  return H::combine(std::move(hash), taint.key, taint.value, taint.effect);
}

template <class H>
H AbslHashValue(H hash, const Toleration& toleration) {
  return H::combine(std::move(hash), toleration.key, toleration.value, toleration.effect);
}

template <class H>
H AbslHashValue(H hash, const NodeSelectorTerm& term) {
  return H::combine(std::move(hash), term.labels, term.name);
}

template <class H>
H AbslHashValue(H hash, const PreferredNodeTerm& preferred) {
  return H::combine(std::move(hash), preferred.weight, preferred.term);
}

template <class H>
H AbslHashValue(H hash, const NodeAffinity& affinity) {
  return H::combine(std::move(hash), affinity.selector, affinity.required, affinity.preferred);
}

template <class H>
H AbslHashValue(H hash, const HostPort& port) {
  return H::combine(std::move(hash), port.number, port.address);
}

template <class H>
H AbslHashValue(H hash, const SpreadConstraint& constraint) {
  return H::combine(std::move(hash), constraint.max_skew, by_value(constraint.selector));
}

template <class H>
H AbslHashValue(H hash, const PodAffinityTerm& term) {
  return H::combine(std::move(hash), term.weight, by_value(term.selector), term.namespaces);
}

template <class H>
H AbslHashValue(H hash, const GpuAsk& ask) {
  return H::combine(std::move(hash), ask.milli, ask.count, ask.mebibytes);
}

template <class H>
H AbslHashValue(H hash, const PodSpec& spec) {
  const Resources& ask = spec.requests.ask;
  if (spec.gpus) hash = H::combine(std::move(hash), spec.gpus->asks, spec.gpus->models);
  return H::combine(std::move(hash), ask.cpu, ask.memory, ask.ephemeral_storage, ask.scalars, spec.images, spec.ports,
                    spec.tolerations, spec.node_affinity, spec.spread, spec.affinity, spec.priority);
}

template <class H>
H AbslHashValue(H hash, const PodLimits& limits) {
  return H::combine(std::move(hash), limits.cpu, limits.memory);
}

template <class H>
H AbslHashValue(H hash, const PodVolumes& volumes) {
  for (const ClaimUse& use : volumes.claims) hash = H::combine(std::move(hash), use.name);
  for (const Disk& disk : volumes.disks) hash = H::combine(std::move(hash), disk.id);
  return hash;
}

template <class H>
H AbslHashValue(H hash, const PodResourceClaim& claim) {
  return H::combine(std::move(hash), claim.claim, claim.claim_template, by_value(claim.generated));
}

template <class H>
H AbslHashValue(H hash, const DeviceRequest& request) {
  for (const DeviceSelector& selector : request.selectors) hash = H::combine(std::move(hash), selector.expression);
  for (const auto& [name, amount] : request.capacity) hash = H::combine(std::move(hash), to_thousandths(amount));
  return H::combine(std::move(hash), request.name, request.device_class, request.count);
}

template <class H>
H AbslHashValue(H hash, const DeviceClaimSpec& spec) {
  return H::combine(std::move(hash), spec.requests);
}

template <class H>
H AbslHashValue(H hash, const GroupRef& group) {
  return H::combine(std::move(hash), group.name, group.workload, group.replica);
}

}  // namespace stowage
