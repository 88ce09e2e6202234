#include "io/read/operators/lineage.h"

#include <fmt/format.h>

#include "io/read/decode_rules.h"
#include "io/read/decode_topology.h"
#include "model/kueue_objects.h"

namespace stowage::io {
namespace {

constexpr std::string_view kKueuePrefix = "kueue.x-k8s.io/";

/// The decoders either apply these, or warn that they have no effect there.
Value inherited_marks(const Value& marks, bool with_those_of_kueue) {
  Value::Children kept;
  for (const auto& [key, value] : marks.children()) {
    const bool is_kept = key.starts_with(kKueuePrefix) ? with_those_of_kueue : key.starts_with("stowage.io/");
    if (is_kept || is_topology_annotation(key)) kept.emplace_back(key, value);
  }
  return Value::mapping(std::move(kept));
}

}  // namespace

bool names_local_queue(const Value& object) { return !object["metadata"]["labels"][kKueueQueueLabel].is_empty(); }

void Lineage::add(const Value& object, const WorkloadKind& kind, bool is_suspended) {
  const Value metadata = object["metadata"];
  const bool is_submitted_here = !is_submitted() && kind.is_queued && names_local_queue(object);
  if (is_submitted_here || unit_.empty()) unit_ = fmt::format("{}/{}", kind.kind, metadata["name"].text());
  if (is_submitted_here) submitted_at_ = depth;
  if (is_submitted_here && !is_suspended) uid_ = metadata["uid"];
  metadata_ = Value::mapping({{"labels", inherited_marks(metadata["labels"], is_submitted_here)},
                              {"annotations", inherited_marks(metadata["annotations"], is_submitted_here)}})
                  .merged_with(metadata_);
}

Value Lineage::mark(const Value& workload, const std::string& made_by) const {
  // A WorkloadKind may divide its object into units, unless an outer object is admitted as a whole.
  const bool has_own_unit =
      !workload["metadata"]["annotations"][kUnitAnnotation].is_null() && (!is_submitted() || submitted_at_ == depth);
  Value::Children annotations = {{std::string(kMadeByAnnotation), Value::of_text(made_by)}};
  if (!has_own_unit) annotations.emplace_back(kUnitAnnotation, Value::of_text(unit_));
  const Value own =
      Value::mapping({{"annotations", Value::mapping(std::move(annotations))}, {"uid", has_own_unit ? Value() : uid_}});
  Value marked = workload.merged_with(Value::nested_in({"metadata"}, metadata_.merged_with(own)));
  const Value gang_topology = metadata_["annotations"][kGangTopologyAnnotation];
  if (gang_topology.is_null()) return marked;
  return marked.merged_with(
      Value::nested_in({"spec", "template", "metadata", "annotations", kGangTopologyAnnotation}, gang_topology));
}

}  // namespace stowage::io
