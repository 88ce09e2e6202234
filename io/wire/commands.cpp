#include "io/wire/commands.h"

#include <fmt/format.h>

#include "io/read/config_reader.h"
#include "io/read/decode_rules.h"
#include "io/read/json_parser.h"
#include "io/read/object_reader.h"
#include "io/read/operators/operators.h"
#include "io/wire/limits.h"
#include "io/wire/message_document.h"
#include "model/kinds.h"
#include "optimize/optimize.h"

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

std::optional<std::uint64_t> number_in(Field field) {
  return field ? std::optional(std::stoull(std::string(field.text()))) : std::nullopt;
}

/// The member of a oneof that is set, if `message` has nothing else.
std::optional<Field> chosen_in(Field message) {
  for (const Field member : message.members()) {
    if (member) return member;
  }
  return std::nullopt;
}

ListType type_in(std::string_view stream_field) {
  if (stream_field == "configuration") return {.kind = kConfigurationKind};
  const ObjectKind& kind = *std::ranges::find(kObjectKinds, stream_field, &ObjectKind::stream_field);
  return {kind.versions.front(), kind.name};
}

std::optional<Objective> decode_objective(Field place) {
  constexpr std::uint64_t kMostPods = 1;
  constexpr std::uint64_t kFewestNodes = 2;
  const std::optional<std::uint64_t> kind = number_in(place["optimize"]);
  const std::optional<std::uint64_t> milliseconds = number_in(place["time_limit_ms"]);
  if (kind > kFewestNodes) throw InputError("place.optimize: is unknown to this version");
  if (milliseconds && (!kind || static_cast<double>(*milliseconds) > 1000 * optimize::kMostTimeLimit))
    throw InputError(
        fmt::format("place.time_limit_ms: needs optimize, and must be at most {}", 1000 * optimize::kMostTimeLimit));
  if (!kind) return std::nullopt;
  Objective objective{*kind == kMostPods ? Objective::Kind::kPods : Objective::Kind::kNodes};
  if (milliseconds) objective.time_limit_seconds = static_cast<double>(*milliseconds) / 1000;
  return objective;
}

/// A serialised `Pods` that has only `pod.metadata.name`. Each of those is the first field of its message.
std::string naming_the_pattern(std::string_view name) {
  const auto first_field = [](std::string_view bytes) { return '\x0a' + framed(bytes); };
  return first_field(first_field(first_field(name)));
}

class RequestDecoder {
 public:
  RequestDecoder(Command& command, Warnings& warnings, const Inspector& inspect)
      : command_(command), warnings_(warnings), inspect_(inspect) {}

  void decode(std::string_view message) {
    static const WireMessage& kRequest = WireMessage::named("Request");
    request_.read(message, kRequest);
    command_.id = number_in(request_.root()["id"]).value_or(0);
    // A later version's Hello may have more fields, and the version is what to complain of.
    if (const Field hello = request_.root()["hello"]) decode_hello(hello);
    const Field request = request_.checked_root("request");
    command_.if_revision = number_in(request["if_revision"]);
    command_.if_epoch = number_in(request["if_epoch"]);
    if (const Field update = request["update"]) {
      command_.body = Command::Update{};
      decode_changes(update["changes"]);
    }
    if (const Field place = request["place"]) decode_place(place);
    if (const Field release = request["release"]) decode_release(release);
    if (const Field rank = request["rank"]) decode_rank(rank);
    if (request["status"]) command_.body = Command::Status{};
    if (request["list_unconfirmed"]) command_.body = Command::ListUnconfirmed{};
    if (std::holds_alternative<std::monostate>(command_.body)) throw InputError("request: body: is required");
  }

 private:
  void decode_hello(Field hello) {
    command_.body = Command::Hello{};
    const std::uint64_t version = number_in(hello["version"]).value_or(0);
    if (version == 0 || version > kStreamVersion) {
      throw InputError(
          fmt::format("hello.version: is {}, and this release of stowage has version {}", version, kStreamVersion));
    }
  }

  void decode_changes(Field changes) {
    command_.changes.reserve(changes.items().size());
    std::size_t index = 0;
    for (const Field change : changes.items())
      decode_change(change.text(), fmt::format("{}.changes[{}]", command_.name(), index++));
    splice_custom_objects(custom_objects_, command_.changes, warnings_);
  }

  void decode_change(std::string_view bytes, const std::string& where) {
    static const WireMessage& kChange = WireMessage::named("Change");
    item_.read(bytes, kChange);
    const std::optional<Field> chosen = chosen_in(item_.checked_root(where));
    if (!chosen) throw InputError(where + ": is empty");
    const Field member = *chosen;
    const auto keep = [&](Change&& object, Field field) {
      if (inspect_) inspect_(object, field);
      if (command_.changes.size() == kMostChanges)
        throw InputError(fmt::format("{}: takes the request past the limit of {} changes", where, kMostChanges));
      command_.changes.push_back(std::move(object));
    };
    if (member.key() == "kubernetes_json") {
      read_json(member.text(), where, {}, keep, [&](CustomObject object) {
        object.position = command_.changes.size();
        custom_objects_.push_back(std::move(object));
      });
    } else if (member.key() == "remove") {
      with_prefix(where + ".remove.", [&] { keep(Removal::of(member["kind"].text(), member["name"].text()), member); });
    } else if (member.key() == "reset") {
      keep(Reset{}, member);
    } else if (member.key() == "profile") {
      try {
        keep(Profiles{{decode_profile(member, true, warnings_)}}, member);
      } catch (const FieldError& error) {
        throw InputError(member.explain(error, where, "Profile"));
      }
    } else {
      read_message(member, where, type_in(member.key()), keep);
    }
  }

  void decode_place(Field place) {
    host::Batch& batch = command_.body.emplace<host::Batch>();
    batch.with_stored_pods = place["with_stored_pods"].boolean_or(false);
    batch.with_missing_replicas = place["with_missing_replicas"].boolean_or(false);
    batch.is_dry_run = place["dry_run"].boolean_or(false);
    if (place["with_preemption"].boolean_or(false)) batch.preemption = Preemption::kOn;
    batch.reclaims = place["with_reclaim"].boolean_or(false);
    batch.improve = optimize::toward(decode_objective(place));
    if (place["changes"] && (batch.is_dry_run || batch.with_missing_replicas)) {
      throw InputError("place.changes: must be empty with dry_run or with_missing_replicas; send an Update first");
    }
    decode_changes(place["changes"]);
    for (const Field item : place["pods"].items()) {
      const std::string where = fmt::format("place.pods[{}]", batch.pods().size());
      host::Batch::Pods pods = decode_pods(item.text(), where);
      with_prefix(where + ": ", [&] { batch.add(std::move(pods)); });
    }
  }

  host::Batch::Pods decode_pods(std::string_view bytes, const std::string& where) {
    static const WireMessage& kPods = WireMessage::named("Pods");
    item_.read(bytes, kPods);
    const Field given = item_.checked_root(where);
    host::Batch::Pods pods{.names = given["names"].texts()};
    for (std::size_t i = 0; i < pods.names.size(); ++i) {
      if (const auto fault = fault_in_name(pods.names[i]))
        throw InputError(fmt::format("{}.names[{}]: {}", where, i, *fault));
    }
    if (const auto count = number_in(given["count"])) {
      if (!pods.names.empty()) throw InputError(where + ".count: must be unset if there are names");
      pods.count = *count;
      pods.first_ordinal = number_in(given["first_ordinal"]).value_or(0);
    } else if (given["first_ordinal"]) {
      throw InputError(where + ".first_ordinal: needs a count");
    }
    if (!pods.names.empty()) pods.count = pods.names.size();
    std::string naming;
    if (!pods.names.empty() && given["pod"]) item_.merge(naming = naming_the_pattern(pods.names.front()));
    pods.pod = decode_pattern(item_.root(), where);
    return pods;
  }

  void decode_release(Field release) {
    std::vector<std::string>& pods = command_.body.emplace<Command::Release>().pods;
    for (const Field name : release["pods"].items()) {
      with_prefix(fmt::format("release.pods[{}]: ", pods.size()), [&] { Removal::of("Pod", name.text()); });
      pods.emplace_back(name.text());
    }
  }

  void decode_rank(Field given) {
    command_.body = Command::Rank{{}, number_in(given["best"]).value_or(0)};
    auto& [pod, best] = std::get<Command::Rank>(command_.body);
    if (best < 1 || best > host::kMostRankedNodes)
      throw InputError(fmt::format("rank.best: must be from 1 to {}", host::kMostRankedNodes));
    pod = decode_pattern(given, "rank");
    with_prefix("rank: ", [&pod = pod] { host::require_pending(pod); });
  }

  Pod decode_pattern(Field message, const std::string& where) {
    std::optional<Pod> pod;
    const auto keep = [&](Change&& object, Field field) {
      if (pod || !std::holds_alternative<Pod>(object)) field.fail("expected one Pod and nothing else");
      pod = std::get<Pod>(std::move(object));
    };
    if (const Field typed = message["pod"]) read_message(typed, where, {"v1", "Pod"}, keep);
    if (const Field json = message["kubernetes_json"]) read_json(json.text(), where, {"v1", "Pod"}, keep);
    if (!pod) throw InputError(where + ": a pod is required");
    return *std::move(pod);
  }

  void read_message(Field object, const std::string& where, ListType type, ObjectReader::Sink sink) {
    ObjectReader(where, ObjectReader::Setting::kStream, warnings_, std::move(sink)).read(object, type);
  }

  void read_json(std::string_view text, const std::string& where, ListType if_untyped, ObjectReader::Sink sink,
                 std::function<void(CustomObject)> custom_sink = {}) {
    Source source{where + ".kubernetes_json", std::string(text)};
    ObjectReader reader(source.name, ObjectReader::Setting::kStream, warnings_, std::move(sink));
    reader.custom_sink = std::move(custom_sink);
    parse_json(source, [&](Field object, ListType implied) {
      reader.read(object, implied.kind.empty() ? if_untyped : implied);
    });
  }

  Command& command_;
  Warnings& warnings_;
  const Inspector& inspect_;
  MessageDocument request_;
  MessageDocument item_;
  std::vector<CustomObject> custom_objects_;
};

}  // namespace

std::string_view Command::name() const {
  constexpr std::array<std::string_view, std::variant_size_v<decltype(body)>> kNames = {
      "unknown", "hello", "update", "place", "release", "rank", "status", "list_unconfirmed"};
  return kNames.at(body.index());
}

void decode_request(std::string_view message, Command& command, Warnings& warnings, const Inspector& inspect) {
  RequestDecoder(command, warnings, inspect).decode(message);
}

}  // namespace stowage::io
