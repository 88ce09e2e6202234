#include "io/stream/stream_file.h"

#include <algorithm>

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "io/stream/commands.h"
#include "io/stream/framing.h"
#include "io/stream/limits.h"
#include "io/stream/replies.h"
#include "stowage/v1/stream.pb.h"

namespace stowage::io {
namespace {

template <class Message>
bool starts_with_hello(std::string_view text) {
  const std::size_t length = text.empty() ? 0 : static_cast<unsigned char>(text.front());
  const google::protobuf::LogSilencer silence;
  Message first;
  return length < std::min<std::size_t>(text.size(), 128) &&
         first.ParseFromArray(text.data() + 1, static_cast<int>(length)) && first.has_hello() &&
         first.GetReflection()->GetUnknownFields(first).empty() && first.hello().version() > 0;
}

/// Gives Protobuf, which counts in `int`, a text of any size.
class TextStream final : public google::protobuf::io::CopyingInputStream {
 public:
  explicit TextStream(std::string_view text) : rest_(text) {}

  int Read(void* buffer, int size) override {
    const std::size_t copied = rest_.copy(static_cast<char*>(buffer), size);
    rest_.remove_prefix(copied);
    return static_cast<int>(copied);
  }

 private:
  std::string_view rest_;
};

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
  return starts_with_hello<v1::Request>(source.text) || starts_with_hello<v1::Reply>(source.text);
}

std::vector<Change> read_stream_file(const Source& source, Warnings& warnings, const Inspector& inspect) {
  if (starts_with_hello<v1::Reply>(source.text))
    throw InputError(fmt::format("{}: holds a plan's replies, not a cluster", source.name));
  TextStream text(source.text);
  google::protobuf::io::CopyingInputStreamAdaptor input(&text);
  FrameReader frames(input);
  Replay replay(warnings, inspect);
  std::size_t number = 1;
  try {
    for (; const auto length = frames.next_length(); ++number) {
      if (*length > kMostMessageBytes) throw InputError(describe_excess(*length));
      replay.take(frames.read(*length));
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: message {}: {}", source.name, number, error.what()));
  }
  if (!replay.has_placed())
    throw InputError(fmt::format("{}: does not end with a Place; is the file cut short?", source.name));
  return replay.objects();
}

void write_replies(const PlanReport& report, Output& out) {
  const auto write = [&](std::string_view reply) {
    out.write_verbatim(framed(reply));
    return true;
  };
  send_answer({.body = Answer::Hello{}}, write);
  send_result(result_of(report.placement), report.warnings, write);
}

}  // namespace stowage::io
