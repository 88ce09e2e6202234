#include "serve/stdio_server.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <unistd.h>

#include "io/stream/framing.h"
#include "io/wire/limits.h"
#include "io/write/output.h"

namespace stowage::serve {
namespace {

/// Standard input, which a signal ends.
class InputUntilStop final : public google::protobuf::io::CopyingInputStream {
 public:
  explicit InputUntilStop(const StopSignal& stop) : stop_(stop) {}

  int Read(void* buffer, int size) override {
    return stop_.wait_for_input(STDIN_FILENO) ? static_cast<int>(read(STDIN_FILENO, buffer, size)) : 0;
  }

 private:
  const StopSignal& stop_;
};

}  // namespace

void serve_stdio(io::StreamHandler& handler, const StopSignal& stop) {
  constexpr int kBufferBytes = 1 << 16;
  InputUntilStop file(stop);
  google::protobuf::io::CopyingInputStreamAdaptor input(&file, kBufferBytes);
  io::FrameReader frames(input);
  io::Output out(stdout);
  const auto send = [&](std::string_view reply) {
    out.write_verbatim(io::framed(reply));
    out.flush();
    return true;
  };
  try {
    for (auto length = frames.next_length(); length && !stop.has_come(); length = frames.next_length()) {
      if (*length <= io::kMostMessageBytes) {
        handler.handle(frames.read(*length), send);
      } else {
        handler.refuse(io::describe_excess(*length), send);
        frames.skip(*length);
      }
    }
  } catch (const InputError& error) {
    if (!stop.has_come()) throw InputError(fmt::format("standard input: {}", error.what()));
  }
}

}  // namespace stowage::serve
