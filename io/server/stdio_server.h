#pragma once

#include "io/server/stop_signal.h"
#include "io/stream/handler.h"

namespace stowage::io {

/// Answers framed requests from standard input on standard output, until the input ends or a signal comes. Throws
/// InputError if the input is no stream, and std::system_error if the output is closed.
void serve_stdio(StreamHandler& handler, const StopSignal& stop);

}  // namespace stowage::io
