#include "io/wire/stream_file.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "host/session/store.h"
#include "io/wire/commands.h"
#include "io/wire/limits.h"
#include "io/wire/message_document.h"

namespace stowage::io {
namespace {

/// `type` is "Request" or "Reply".
bool starts_with_hello(std::string_view text, std::string_view type) {
  const std::size_t length = text.empty() ? 0 : static_cast<unsigned char>(text.front());
  if (length >= std::min<std::size_t>(text.size(), 128)) return false;
  const WireMessage& message = WireMessage::named(type);
  bool has_only_known_fields = true;  // But for those of a later version's Hello.
  const bool is_whole = for_each_wire_field(text.substr(1, length), [&](WireTag tag, std::uint64_t, std::string_view) {
    const WireField* field = message.find(tag.number);
    has_only_known_fields &= field != nullptr && field->encoding() == tag.encoding;
  });
  if (!is_whole || !has_only_known_fields) return false;
  MessageDocument first;
  first.read(text.substr(1, length), message);
  return static_cast<bool>(first.root()["hello"]["version"]);
}

std::string_view take_message(std::string_view& text) {
  const std::optional<std::uint64_t> length = take_varint(text);
  if (!length || *length > INT32_MAX) throw InputError(kCutShort);
  if (*length > kMostMessageBytes) throw InputError(describe_excess(*length));
  if (*length > text.size()) throw InputError(kCutShort);
  return std::exchange(text, text.substr(*length)).substr(0, *length);
}

class Replay {
 public:
  Replay(Warnings& warnings, const Inspector& inspect) : warnings_(warnings), inspect_(inspect) {}

  bool has_placed() const { return has_placed_; }

  void take(std::string_view message) {
    Command command;
    decode_request(message, command, warnings_, inspect_);
    auto* batch = std::get_if<host::Batch>(&command.body);
    const bool builds =
        std::holds_alternative<Command::Hello>(command.body) || std::holds_alternative<Command::Update>(command.body);
    if (has_placed_ || !(builds || batch != nullptr)) {
      throw InputError(fmt::format(
          "{}: only updates and one last Place describe a cluster; stowage serve --stdio answers any request",
          command.name()));
    }
    Warnings repeated;  // Placing gives these again.
    for (Change& change : command.changes) {
      const auto* removal = std::get_if<Removal>(&change);
      sets_profiles_ |=
          std::holds_alternative<Profiles>(change) || (removal != nullptr && removal->kind == Removal::Kind::kProfile);
      store_.apply(std::move(change), repeated);
    }
    if (batch == nullptr) return;
    has_placed_ = true;
    if (batch->improve) warnings_.add("a stream file's optimize is not read; give --optimize");
    for (const host::Batch::Pods& pods : batch->pods()) {
      for (std::uint32_t i = 0; i < pods.count; ++i) {
        Pod pod = pods.slice(i, i + 1).spell_out(0, {});
        if (store_.bound().find(pod.qualified_name()) == nullptr) store_.apply(std::move(pod), repeated);
      }
    }
  }

  std::vector<Change> objects() const {
    Cluster cluster = store_.copy_objects();
    cluster.nodes = store_.nodes();
    cluster.namespaces = store_.surroundings().namespaces;
    cluster.priority_classes = store_.surroundings().priority_classes;
    cluster.catalog = store_.surroundings().catalog;
    std::vector<Change> objects = changes_that_build(std::move(cluster));
    if (sets_profiles_) objects.emplace_back(Profiles{store_.profiles(), true});
    return objects;
  }

 private:
  Warnings& warnings_;
  const Inspector& inspect_;
  host::Driver idle_{{}, host::Driver::Use::kOneRun};  ///< Nothing is run.
  host::Store store_{std::vector<Profile>(1), idle_};
  bool sets_profiles_ = false;
  bool has_placed_ = false;
};

}  // namespace

bool is_stream_file(const Source& source) {
  return starts_with_hello(source.text, "Request") || starts_with_hello(source.text, "Reply");
}

std::vector<Change> read_stream_file(const Source& source, Warnings& warnings, const Inspector& inspect) {
  if (starts_with_hello(source.text, "Reply"))
    throw InputError(fmt::format("{}: holds a plan's replies, not a cluster", source.name));
  Replay replay(warnings, inspect);
  std::size_t number = 1;
  try {
    for (std::string_view rest = source.text; !rest.empty(); ++number) replay.take(take_message(rest));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: message {}: {}", source.name, number, error.what()));
  }
  if (!replay.has_placed())
    throw InputError(fmt::format("{}: does not end with a Place; is the file cut short?", source.name));
  return replay.objects();
}

}  // namespace stowage::io
