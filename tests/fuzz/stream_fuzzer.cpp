// libFuzzer on the stream handler. An input is a row of framed requests, which the cpu backend and the reference
// scheduler must answer alike. The reference gets them as the Protobuf library reads them. scripts/fuzz runs it.
#include <fmt/format.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "io/stream/framing.h"
#include "io/stream/handler.h"
#include "stowage/v1/stream.pb.h"
#include "tests/fuzz/mutator.h"

namespace stowage::test {
namespace {

std::vector<std::string> frames_in(const std::uint8_t* data, std::size_t size) {
  google::protobuf::io::ArrayInputStream input(data, static_cast<int>(size));
  io::FrameReader reader(input);
  std::vector<std::string> frames;
  try {
    for (auto length = reader.next_length(); length && *length <= size; length = reader.next_length())
      frames.push_back(reader.read(*length));
  } catch (const InputError&) {
  }
  return frames;
}

void require(bool holds, const char* promise, const v1::Reply& reply) {
  if (holds) return;
  fmt::print(stderr, "broken: {}\n{}", promise, reply.DebugString());
  std::abort();
}

/// Millions of pods are allowed, but would take all the time.
bool asks_for_many_pods(const v1::Request& request) {
  const std::string text = request.ShortDebugString();
  for (const std::string_view word : {" count", "replicas", "parallelism"}) {
    for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
      const std::size_t number = text.find_first_of("0123456789", at);
      if (number != std::string::npos && std::strtod(&text[number], nullptr) > 60) return true;
    }
  }
  return false;
}

bool depends_on_the_clock(const v1::Place& place) {
  return place.optimize() != v1::OBJECTIVE_UNSPECIFIED && place.time_limit_ms() > 0 && place.time_limit_ms() < 30'000;
}

std::vector<v1::Reply> replies_to(const std::string& message, io::StreamHandler& handler) {
  std::vector<v1::Reply> replies;
  handler.handle(message, [&](std::string_view bytes) {
    v1::Reply& reply = replies.emplace_back();
    require(reply.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())), "a client can read each reply", reply);
    reply.clear_epoch();
    reply.clear_warnings();  // Their order follows that of map entries.
    if (reply.has_status()) reply.mutable_status()->clear_backend();
    return true;
  });
  return replies;
}

void replay(const std::vector<std::string>& messages) {
  io::StreamHandler cpu({.backend = BackendKind::kCpu, .threads = 1}, std::vector<Profile>(1));
  io::StreamHandler reference({.backend = BackendKind::kReference}, std::vector<Profile>(1));
  std::uint64_t revision = 0;
  for (const std::string& message : messages) {
    v1::Request request;
    const bool is_whole = request.ParseFromString(message);
    if (asks_for_many_pods(request) || depends_on_the_clock(request.place())) continue;
    const std::vector<v1::Reply> replies = replies_to(message, cpu);
    const v1::Reply& last = replies.at(replies.size() - 1);
    require(!last.more() && (!is_whole || last.id() == request.id()), "a request is answered in full, under its id",
            last);
    require(last.error().code() != v1::Error::INTERNAL, "the engine does not fail", last);
    if (!is_whole && !last.has_error()) return;  // The flaw was in a field that a later one replaced.
    const bool changes =
        request.has_update() || request.has_release() || (request.has_place() && !request.place().dry_run());
    revision += changes && !last.has_error() ? 1 : 0;
    require(last.revision() == revision, "the revision counts the changes", last);
    if (last.has_error()) continue;  // The reference never sees it, so any trace of it will show as a difference.
    const v1::Reply expected = replies_to(request.SerializeAsString(), reference).back();
    require(last.SerializeAsString() == expected.SerializeAsString(),
            (last.DebugString() + "equals the reference's").c_str(), expected);
  }
}

}  // namespace
}  // namespace stowage::test

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const google::protobuf::LogSilencer silence;
  stowage::test::replay(stowage::test::frames_in(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  const google::protobuf::LogSilencer silence;
  stowage::test::Dice dice(seed);
  if (dice.chance(0.1)) return LLVMFuzzerMutate(data, size, most);
  std::vector<std::string> messages = stowage::test::frames_in(data, size);
  stowage::test::mutate_requests(messages, dice, [](std::string text) {
    const std::size_t length = text.size();
    text.resize(length + 8);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), length, text.size()));
    return text;
  });
  std::string stream;
  for (const std::string& message : messages) stream += stowage::io::framed(message);
  return stream.copy(reinterpret_cast<char*>(data), most);
}
