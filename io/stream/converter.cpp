#include "io/stream/converter.h"

#include <algorithm>

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "io/read/config_reader.h"
#include "io/stream/excerpts.h"
#include "io/wire/limits.h"
#include "io/wire/stream_file.h"
#include "model/kinds.h"
#include "stowage/v1/stream.pb.h"

namespace stowage::io {
namespace {

/// With maps in order of key, so that equal input gives equal files.
std::string serialise(const google::protobuf::Message& message) {
  std::string bytes;
  google::protobuf::io::StringOutputStream output(&bytes);
  google::protobuf::io::CodedOutputStream coded(&output);
  coded.SetSerializationDeterministic(true);
  message.SerializeToCodedStream(&coded);
  coded.Trim();
  return bytes;
}

std::optional<std::vector<Change>> refuse_stream_file(const Source& source) {
  if (is_stream_file(source)) throw InputError(source.name + ": is a stream file already");
  return std::nullopt;
}

}  // namespace

/// Gathers changes into updates of a modest size.
class Converter::Requests {
 public:
  Requests() {
    next_.mutable_hello()->set_version(kStreamVersion);
    seal();
  }

  void add(v1::Change change) {
    bytes_ += change.ByteSizeLong();
    *next_.mutable_update()->add_changes() = std::move(change);
    if (bytes_ >= kChunkBytes) seal();
  }

  std::vector<std::string> finish() {
    if (next_.has_update()) seal();
    next_.mutable_place()->set_with_stored_pods(true);
    next_.mutable_place()->set_with_missing_replicas(true);
    next_.mutable_place()->set_with_preemption(true);
    seal();
    return std::move(sealed_);
  }

 private:
  void seal() {
    next_.set_id(sealed_.size() + 1);
    if (sealed_.emplace_back(serialise(next_)).size() > kMostMessageBytes) {
      throw InputError("an object is too large for one message of a stream");
    }
    next_.Clear();
    bytes_ = 0;
  }

  std::vector<std::string> sealed_;
  v1::Request next_;
  std::size_t bytes_ = 0;
};

Converter::Converter(Warnings& warnings)
    : warnings_(warnings),
      reader_(warnings, {[this](const Change& object, Field field) { add(object, field); },
                         refuse_stream_file,
                         {},
                         [this] {
                           if (!held_) held_.emplace();
                         }}),
      requests_(std::make_unique<Requests>()) {}

Converter::~Converter() = default;

void Converter::read_config(Source source) {
  io::read_config(source, warnings_);
  v1::Change change;
  for_each_document(source, [&](Field document, ListType) { fill_message(document, *change.mutable_configuration()); });
  requests_->add(std::move(change));
}

void Converter::add(const Change& object, Field field) {
  const ObjectKind* kind = kind_of(object);
  if (kind == nullptr || kind->is<Namespace>()) return;  // Namespaces are written once they have been merged.
  v1::Change change;
  google::protobuf::Message& message = fill_excerpt(field, *kind, change);

  const auto* workload = std::get_if<Workload>(&object);
  const Pod* pod = workload != nullptr ? &workload->pod : std::get_if<Pod>(&object);
  if (pod != nullptr && !field["metadata"]["name"]) {
    metadata_in(message).set_name(pod->name);
    warnings_.inform("these names are made up from a generateName, and another conversion may make up the same",
                     pod->qualified_name());
  }
  // A message cannot tell an empty quota from none.
  if (const auto* queue = std::get_if<Queue>(std::get_if<Record>(&object));
      queue != nullptr && queue->quota && queue->quota->empty()) {
    (*change.mutable_queue()->mutable_spec()->mutable_quota())["cpu"].assign(1, '0');
  }

  if (pod != nullptr && workload == nullptr && !pod->node_name.empty()) {
    bound_pods_.emplace_back(pod->qualified_name(), change.SerializeAsString());
  } else if (pod != nullptr && held_) {
    held_->emplace_back(pod->position, !is_finishing_, change.SerializeAsString());
  } else {
    requests_->add(std::move(change));
  }
}

std::vector<std::string> Converter::finish(const OperatorOptions& options) && {
  is_finishing_ = true;
  const Cluster cluster = std::move(reader_).finish(options);
  const auto add_serialised = [&](const std::string& bytes) {
    v1::Change change;
    change.ParseFromString(bytes);
    requests_->add(std::move(change));
  };
  if (held_) {
    std::ranges::stable_sort(*held_, {},
                             [](const auto& each) { return std::pair(std::get<0>(each), std::get<1>(each)); });
    for (const auto& [position, is_given, bytes] : *held_) add_serialised(bytes);
  }
  for (const auto& [name, labels] : cluster.namespaces) {
    v1::Change change;
    v1::Metadata& metadata = *change.mutable_namespace_()->mutable_metadata();
    metadata.set_name(name);
    for (const auto& [key, value] : labels) (*metadata.mutable_labels())[key] = value;
    requests_->add(std::move(change));
  }
  // A scheduler that starts on a running cluster meets its pods in order of name.
  std::ranges::sort(bound_pods_);
  for (const auto& [name, bytes] : bound_pods_) add_serialised(bytes);
  return requests_->finish();
}

}  // namespace stowage::io
