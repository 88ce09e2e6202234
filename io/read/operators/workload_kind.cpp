#include "io/read/operators/workload_kind.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "io/read/decode_rules.h"
#include "io/read/source.h"
#include "model/kinds.h"
#include "stowage/v1/workload_kinds.h"

namespace stowage::io {
namespace {

/// It becomes part of a URL, and of the name by which an object is removed.
std::string decode_api_word(Field field, std::string_view punctuation = "-") {
  const auto belongs = [&](char c) { return absl::ascii_isalnum(c) || punctuation.find(c) != std::string_view::npos; };
  if (!std::ranges::all_of(decode_name(field), belongs))
    field.fail(
        fmt::format("{} has other characters than letters, digits and {}", in_quotes(field.text()), punctuation));
  return std::string(field.text());
}

Template decode_list_template(Field list, VariableNames& names) {
  list.items();
  return {list, names};
}

bool have_same_content(Field a, Field b) {
  if (a.kind() != b.kind() || a.key() != b.key()) return false;
  if (!a || a.kind() == Element::Kind::kScalar) return a.text() == b.text();
  const bool is_list = a.kind() == Element::Kind::kSequence;
  const Field::Children others = is_list ? b.items() : b.members();
  Field::Iterator other = others.begin();
  for (const Field child : is_list ? a.items() : a.members()) {
    if (other == others.end() || !have_same_content(child, *other)) return false;
    ++other;
  }
  return other == others.end();
}

}  // namespace

WorkloadKind::WorkloadKind(const CustomObject& object) try {
  const Field root = object.root();
  if (object.api_version != "stowage.io/v1alpha1") root["apiVersion"].fail("expected stowage.io/v1alpha1");
  root.allow_only({"apiVersion", "kind", "metadata", "spec"});
  decode_name(root["metadata"]["name"]);
  const Field spec = root["spec"];
  spec.allow_only({"group", "kind", "plural", "versions", "scope", "scheduled", "queued", "let", "finished",
                   "suspended", "unsupported", "warnings", "creates"});
  group = decode_api_word(spec["group"], "-.");
  kind = decode_api_word(spec["kind"]);
  if (find_kind(group, kind) != nullptr || !may_be_described(group, kind))
    spec["group"].fail(fmt::format("{} of {} is not a custom resource that can be described", kind, group));
  plural = spec["plural"] ? decode_api_word(spec["plural"]) : absl::AsciiStrToLower(kind) + 's';
  for (const Field version : spec["versions"].items()) api_versions.push_back(group + '/' + decode_api_word(version));
  if (api_versions.empty() || api_versions.size() > ObjectKind().versions.size())
    spec["versions"].fail("must list from 1 to 4 versions, such as [v1]");
  is_namespaced = spec["scope"].choice_or_first({"Namespaced", "Cluster"}) == 0;
  is_scheduled = spec["scheduled"].boolean_or(false);
  is_queued = spec["queued"].boolean_or(static_cast<bool>(spec["suspended"]));

  VariableNames names(kVariables.begin(), kVariables.end());
  variables = Template::bindings_in(spec["let"], names);
  finished = Template(spec["finished"], names);
  suspended = Template(spec["suspended"], names);
  unsupported = decode_list_template(spec["unsupported"], names);
  warnings = decode_list_template(spec["warnings"], names);
  if (!spec["creates"]) spec["creates"].fail("is required; use [] for a kind that is only looked up");
  creates = decode_list_template(spec["creates"], names);
  is_only_looked_up = spec["creates"].kind() == Element::Kind::kSequence && spec["creates"].items().empty();
} catch (const FieldError& error) {
  throw InputError(object.explain(error));
}

const std::vector<WorkloadKind>& built_in_workload_kinds() {
  static const std::vector<WorkloadKind> kKinds = [] {
    Source source{"workload_kinds.yaml", std::string(kBuiltInWorkloadKinds)};
    std::vector<WorkloadKind> kinds;
    for_each_document(source, [&](Field list, ListType) {
      for (const Field item : list["items"].items()) {
        CustomObject object(item, item["apiVersion"].text(), kWorkloadKind);
        object.source = source.name;
        object.subject = item["metadata"]["name"].text();
        kinds.emplace_back(object);
      }
    });
    return kinds;
  }();
  return kKinds;
}

void WorkloadKinds::add(const CustomObject& object) {
  if (!is_workload_kind(object.group(), object.kind)) return;
  WorkloadKind added(object);
  for (const auto& [earlier, its_object] : own_) {
    if (earlier.group != added.group || earlier.kind != added.kind) continue;
    if (have_same_content(its_object.root()["spec"], object.root()["spec"])) return;
    throw InputError(fmt::format("{}: {}: spec.kind: {} in {} describes {} differently", object.source, object.subject,
                                 its_object.subject, its_object.source, added.kind));
  }
  own_.emplace_back(std::move(added), object);
}

const WorkloadKind* WorkloadKinds::find(std::string_view group, std::string_view kind) const {
  const auto is_it = [&](const WorkloadKind& each) { return each.kind == kind && each.group == group; };
  for (const auto& [each, object] : own_) {
    if (is_it(each)) return &each;
  }
  const auto found = std::ranges::find_if(built_in_workload_kinds(), is_it);
  return found == built_in_workload_kinds().end() ? nullptr : &*found;
}

std::vector<const WorkloadKind*> WorkloadKinds::all() const {
  std::vector<const WorkloadKind*> kinds;
  for (const auto& [each, object] : own_) kinds.push_back(&each);
  for (const WorkloadKind& each : built_in_workload_kinds()) {
    if (find(each.group, each.kind) == &each) kinds.push_back(&each);
  }
  return kinds;
}

}  // namespace stowage::io
