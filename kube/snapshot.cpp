#include "kube/snapshot.h"

#include <google/protobuf/util/json_util.h>

#include "io/read/object_reader.h"
#include "io/stream/message_document.h"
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

std::vector<std::string> excerpts_of(const ObjectKind& kind, Client& client, Warnings& warnings) {
  // What `place` would say of the fields that are left out must be said here.
  io::ObjectReader reader("the cluster", io::ObjectReader::Setting::kFile, warnings, [](Change&&, io::Field) {});
  std::vector<std::string> excerpts;
  const auto take = [&](io::Field object, io::ListType type) {
    try {
      reader.read(object, type);
    } catch (const InputError& error) {
      warnings.add("place will refuse these objects", error.what());
    }
    excerpts.push_back(excerpt_of(object, type, kind));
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
    client.after(failure.retry_after, [&] { lister.start(); });
  }
}

}  // namespace

std::size_t write_snapshot(Client& client, io::Output& out, Warnings& warnings) {
  std::size_t count = 0;
  out.print(R"({{"apiVersion":"v1","kind":"List","items":[)");
  for (const ObjectKind& kind : kObjectKinds) {
    for (const std::string& excerpt : excerpts_of(kind, client, warnings))
      out.write_verbatim((count++ == 0 ? "\n" : ",\n") + excerpt);
  }
  out.print("\n]}}\n");
  return count;
}

}  // namespace stowage::kube
