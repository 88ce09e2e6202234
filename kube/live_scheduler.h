// The entry point of `stowage kube`.
#pragma once

#include "io/server/stop_signal.h"
#include "kube/options.h"

namespace stowage::kube {

/// Schedules whenever it leads, until a signal comes. Throws InputError if, at the start, the server's certificate or
/// the credentials are no good. It outlasts every other failure of the server.
void run_live(Credentials& credentials, const LiveOptions& options, Journal& journal, const io::StopSignal& stop);

}  // namespace stowage::kube
