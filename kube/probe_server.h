#pragma once

#include "io/server/address.h"
#include "kube/journal.h"

struct mg_context;

namespace stowage::kube {

/// Serves /healthz, /readyz and /metrics over HTTP, on threads of its own.
class ProbeServer {
 public:
  /// Throws std::runtime_error if it cannot listen.
  ProbeServer(io::Address address, Journal& journal);

  /// With the port that it got.
  const io::Address& address() const { return address_; }

 private:
  io::Address address_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace stowage::kube
