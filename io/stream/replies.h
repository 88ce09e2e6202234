#pragma once

#include <absl/functional/function_ref.h>

#include "host/session/session.h"
#include "io/write/plan_writers.h"

namespace stowage::io {

/// Takes a serialised `v1::Reply`. Returns false if the reader has gone.
using SendReply = absl::FunctionRef<bool(std::string_view)>;

struct ClusterStatus {
  std::size_t nodes = 0;
  std::size_t bound_pods = 0;
  std::size_t unbound_pods = 0;
  BackendKind backend{};
  std::string device_fault;
};

/// The result of a request. It points to nothing else.
struct Answer {
  struct Error {
    enum class Code { kInvalid = 1, kConflict, kInternal };

    Code code;
    std::string message;
  };
  struct Hello {};
  struct Updated {};
  struct Released {
    std::size_t count = 0;
  };

  std::uint64_t id = 0;
  std::uint64_t revision = 0;
  std::uint64_t epoch = 0;
  Warnings warnings;
  std::variant<Hello, Error, Updated, StoredResult, Released, host::NamedRanking, ClusterStatus> body;
};

/// As one reply or, for many decisions, several. Each is made only once the one before has been sent.
bool send_answer(const Answer& answer, SendReply send);

/// A plan as a stream file.
void write_replies(const PlanReport& report, Output& out);

}  // namespace stowage::io
