#include "kube/snapshot.h"

#include <google/protobuf/util/json_util.h>

#include "io/read/object_reader.h"
#include "io/read/operators/operators.h"
#include "io/read/operators/workload_kind.h"
#include "io/stream/excerpts.h"
#include "kube/lister.h"
#include "stowage/v1/stream.pb.h"

namespace stowage::kube {
namespace {

std::string excerpt_of(io::Field object, io::ListType type, const ObjectKind& kind) {
  v1::Change change;
  const google::protobuf::Message& message = io::fill_excerpt(object, kind, change);
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(message, &json).ok())
    throw std::runtime_error(fmt::format("cannot write a {}", kind.name));
  return fmt::format(R"({{"apiVersion":"{}","kind":"{}",{})", type.api_version, kind.name, json.substr(1));
}

/// What the expansion of operators' objects goes by.
struct Listed {
  Catalog catalog;
  std::vector<Service> services;
  std::vector<io::CustomObject> custom_objects;
};

/// There are none of a kind that has no message.
std::vector<std::string> excerpts_of(const ObjectKind& kind, Client& client, Listed& listed, Warnings& warnings) {
  // What `place` would say of the fields that are left out must be said here.
  io::ObjectReader reader("the cluster", io::ObjectReader::Setting::kFile, warnings, [&](Change&& object, io::Field) {
    if (auto* record = std::get_if<Record>(&object)) listed.catalog.put(std::move(*record));
    if (auto* service = std::get_if<Service>(&object)) listed.services.push_back(std::move(*service));
  });
  reader.custom_sink = [&](io::CustomObject object) { listed.custom_objects.push_back(std::move(object)); };
  const auto earlier_custom_objects = std::ssize(listed.custom_objects);
  std::vector<std::string> excerpts;
  const auto take = [&](io::Field object, io::ListType type) {
    try {
      reader.read(object, type);
    } catch (const InputError& error) {
      warnings.add("place will refuse these objects", error.what());
    }
    if (!kind.stream_field.empty()) excerpts.push_back(excerpt_of(object, type, kind));
  };
  std::optional<Listing> listing;
  Lister lister(client, kind, take, [&](Listing ended) { listing = std::move(ended); });
  lister.start();
  for (int retries = 5;; --retries) {
    while (!listing) client.run_once(1s);
    if (!listing->failure) return excerpts;
    const Response failure = *std::exchange(listing, {})->failure;
    if (failure.status == 403 && kind.has(ObjectKind::kMayBeForbidden)) {
      warnings.add("the snapshot lacks these kinds, which it may not list; apply deploy/rbac.yaml again",
                   std::string(kind.name));
      return {};
    }
    if (retries == 0 || (failure.status != 410 && failure.status != 429))
      throw std::runtime_error(fmt::format("cannot list {}: {}", kind.plural, failure.describe()));
    excerpts.clear();
    listed.custom_objects.erase(listed.custom_objects.begin() + earlier_custom_objects, listed.custom_objects.end());
    client.after(failure.retry_after, [&] { lister.start(); });
  }
}

void list_custom_objects(Client& client, const SnapshotOptions& options, Listed& listed, Warnings& warnings) {
  io::WorkloadKinds kinds;
  for (const io::CustomObject& each : options.workload_kinds) kinds.add(each);
  for (const io::WorkloadKind* described : kinds.all()) {
    if (described->is_scheduled && !options.runs_cron_jobs) continue;
    ObjectKind kind{.name = described->kind,
                    .plural = described->plural,
                    .traits = ObjectKind::kOptional | ObjectKind::kMayBeForbidden};
    std::ranges::copy(described->api_versions, kind.versions.begin());
    excerpts_of(kind, client, listed, warnings);
  }
}

}  // namespace

std::size_t write_snapshot(Client& client, const SnapshotOptions& options, io::Output& out, Warnings& warnings) {
  std::size_t count = 0;
  out.print(R"({{"apiVersion":"v1","kind":"List","items":[)");
  const auto write = [&](const std::string& excerpt) { out.write_verbatim((count++ == 0 ? "\n" : ",\n") + excerpt); };
  Listed listed;
  for (const ObjectKind& kind : kObjectKinds) {
    if (!kind.has(ObjectKind::kNeverServed)) std::ranges::for_each(excerpts_of(kind, client, listed, warnings), write);
  }
  list_custom_objects(client, options, listed, warnings);
  const auto write_implied = [&](Change&&, io::Field object, const io::CustomObject&) {
    const ObjectKind& kind = *find_kind(group_in(object["apiVersion"].text()), object["kind"].text());
    write(excerpt_of(object, {kind.versions.front()}, kind));
  };
  const auto warn = [&](std::string error) {
    warnings.add("the snapshot lacks pods of these objects", std::move(error));
  };
  io::expand_custom_objects(listed.custom_objects,
                            {listed.catalog, listed.services, {}, options.workload_kinds, options.runs_cron_jobs},
                            {.take = write_implied, .on_error = warn}, warnings);
  out.print("\n]}}\n");
  return count;
}

}  // namespace stowage::kube
