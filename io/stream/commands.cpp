#include "io/stream/commands.h"

#include <fmt/format.h>

#include "io/config_reader.h"
#include "io/decode_rules.h"
#include "io/json_parser.h"
#include "io/object_reader.h"
#include "io/stream/limits.h"
#include "io/stream/message_document.h"
#include "stowage/v1/stream.pb.h"

namespace stowage::io {
namespace {

/// Runs `work`, and puts `prefix` before the message of its InputError.
template <class Work>
void with_prefix(std::string_view prefix, Work work) {
  try {
    work();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}{}", prefix, error.what()));
  }
}

class RequestDecoder {
 public:
  RequestDecoder(Command& command, Warnings& warnings) : command_(command), warnings_(warnings) {}

  void decode(v1::Request& request) {
    refuse_unknown_fields(request, "request");
    if (request.has_if_revision()) command_.if_revision = request.if_revision();
    if (request.has_if_epoch()) command_.if_epoch = request.if_epoch();
    switch (request.body_case()) {
      case v1::Request::kHello: return decode_hello(request.hello());
      case v1::Request::kUpdate:
        begin<Command::Update>(request.update());
        return decode_changes(request.update().changes());
      case v1::Request::kPlace: return decode_place(*request.mutable_place());
      case v1::Request::kRelease: return decode_release(request.release());
      case v1::Request::kRank: return decode_rank(request.rank());
      case v1::Request::kStatus: begin<Command::Status>(request.status()); return;
      case v1::Request::kListUnconfirmed: begin<Command::ListUnconfirmed>(request.list_unconfirmed()); return;
      case v1::Request::BODY_NOT_SET: throw InputError("request: body: is required");
    }
  }

 private:
  template <class Body>
  Body& begin(const google::protobuf::Message& message) {
    Body& body = command_.body.emplace<Body>();
    refuse_unknown_fields(message, command_.name());
    return body;
  }

  void decode_hello(const v1::Hello& hello) {
    if (hello.version() == 0 || hello.version() > kStreamVersion) {
      throw InputError(fmt::format("hello.version: is {}, and this release of stowage has version {}", hello.version(),
                                   kStreamVersion));
    }
    begin<Command::Hello>(hello);
  }

  void decode_changes(const google::protobuf::RepeatedPtrField<v1::Change>& changes) {
    if (changes.size() > kMostChanges) {
      throw InputError(fmt::format("{}.changes: has more than the limit of {}", command_.name(), kMostChanges));
    }
    for (int i = 0; i < changes.size(); ++i)
      decode_change(changes[i], fmt::format("{}.changes[{}]", command_.name(), i));
  }

  void decode_change(const v1::Change& change, const std::string& where) {
    const Field::Children members = document_.view(change, where).members();
    if (members.empty()) throw InputError(where + ": is empty");
    const Field member = *members.begin();
    const auto keep = [&](Change&& object, Field) { command_.changes.push_back(std::move(object)); };
    if (change.has_kubernetes_json()) {
      read_json(change.kubernetes_json(), where, {}, keep);
    } else if (change.has_remove()) {
      with_prefix(where + ".remove.",
                  [&] { keep(Removal::of(change.remove().kind(), change.remove().name()), member); });
    } else if (change.has_reset()) {
      keep(Reset{}, member);
    } else if (change.has_profile()) {
      try {
        keep(Profiles{{decode_profile(member, true, warnings_)}}, member);
      } catch (const FieldError& error) {
        throw InputError(member.explain(error, where, "Profile"));
      }
    } else {
      std::string kind(change.has_configuration() ? kConfigurationKind : member.key());
      kind.front() = static_cast<char>(std::toupper(kind.front()));
      read_message(member, where, kind, keep);
    }
  }

  void decode_place(v1::Place& place) {
    host::Batch& batch = begin<host::Batch>(place);
    batch.with_stored_pods = place.with_stored_pods();
    batch.with_missing_replicas = place.with_missing_replicas();
    batch.is_dry_run = place.dry_run();
    if (!place.changes().empty() && (batch.is_dry_run || batch.with_missing_replicas)) {
      throw InputError("place.changes: must be empty with dry_run or with_missing_replicas; send an Update first");
    }
    decode_changes(place.changes());
    for (int i = 0; i < place.pods_size(); ++i) {
      const std::string where = fmt::format("place.pods[{}]", i);
      host::Batch::Pods pods = decode_pods(*place.mutable_pods(i), where);
      with_prefix(where + ": ", [&] { batch.add(std::move(pods)); });
    }
  }

  host::Batch::Pods decode_pods(v1::Pods& given, const std::string& where) {
    refuse_unknown_fields(given, where);
    host::Batch::Pods pods{.names = {given.names().begin(), given.names().end()}};
    for (std::size_t i = 0; i < pods.names.size(); ++i) {
      if (const auto fault = fault_in_name(pods.names[i]))
        throw InputError(fmt::format("{}.names[{}]: {}", where, i, *fault));
    }
    if (!pods.names.empty()) {
      if (given.has_count()) throw InputError(where + ".count: must be unset if there are names");
      if (given.has_pod()) given.mutable_pod()->mutable_metadata()->set_name(pods.names.front());
      pods.count = static_cast<std::uint32_t>(pods.names.size());
    } else if (given.has_count()) {
      pods.count = given.count();
      pods.first_ordinal = given.first_ordinal();
    }
    if (given.first_ordinal() > 0 && !given.has_count()) throw InputError(where + ".first_ordinal: needs a count");
    pods.pod = decode_pattern(given, where);
    return pods;
  }

  void decode_release(const v1::Release& release) {
    std::vector<std::string>& pods = begin<Command::Release>(release).pods;
    for (const std::string& name : release.pods()) {
      with_prefix(fmt::format("release.pods[{}]: ", pods.size()), [&] { Removal::of("Pod", name); });
      pods.push_back(name);
    }
  }

  void decode_rank(const v1::Rank& given) {
    Command::Rank& rank = begin<Command::Rank>(given);
    if (given.best() < 1 || given.best() > host::kMostRankedNodes)
      throw InputError(fmt::format("rank.best: must be from 1 to {}", host::kMostRankedNodes));
    rank = {decode_pattern(given, "rank"), given.best()};
    with_prefix("rank: ", [&] { host::require_pending(rank.pod); });
  }

  template <class Message>
  Pod decode_pattern(const Message& message, const std::string& where) {
    std::optional<Pod> pod;
    const auto keep = [&](Change&& object, Field field) {
      if (pod || !std::holds_alternative<Pod>(object)) field.fail("expected one Pod and nothing else");
      pod = std::get<Pod>(std::move(object));
    };
    if (message.has_pod()) read_message(document_.view(message.pod(), where + ".pod"), where, "Pod", keep);
    if (message.has_kubernetes_json()) read_json(message.kubernetes_json(), where, {"v1", "Pod"}, keep);
    if (!pod) throw InputError(where + ": a pod is required");
    return *std::move(pod);
  }

  void read_message(Field object, const std::string& where, std::string_view kind, ObjectReader::Sink sink) {
    ObjectReader(where, ObjectReader::Setting::kStream, warnings_, std::move(sink)).read(object, {.kind = kind});
  }

  void read_json(const std::string& text, const std::string& where, ListType if_untyped, ObjectReader::Sink sink) {
    Source source{where + ".kubernetes_json", text};
    ObjectReader reader(source.name, ObjectReader::Setting::kStream, warnings_, std::move(sink));
    parse_json(source, [&](Field object, ListType implied) {
      reader.read(object, implied.kind.empty() ? if_untyped : implied);
    });
  }

  Command& command_;
  Warnings& warnings_;
  MessageDocument document_;
};

}  // namespace

std::string_view Command::name() const {
  constexpr std::array<std::string_view, std::variant_size_v<decltype(body)>> kNames = {
      "unknown", "hello", "update", "place", "release", "rank", "status", "list_unconfirmed"};
  return kNames.at(body.index());
}

void decode_request(std::string_view message, Command& command, Warnings& warnings) {
  const google::protobuf::LogSilencer silence;
  google::protobuf::Arena arena;
  v1::Request& request = *google::protobuf::Arena::CreateMessage<v1::Request>(&arena);
  const bool is_whole = request.ParseFromArray(message.data(), static_cast<int>(message.size()));
  command.id = request.id();
  if (!is_whole) throw InputError("request: is not a stowage.v1.Request, or has a string that is not UTF-8");
  RequestDecoder(command, warnings).decode(request);
}

}  // namespace stowage::io
