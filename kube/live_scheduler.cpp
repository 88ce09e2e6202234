#include "kube/live_scheduler.h"

#include <fmt/format.h>

#include "kube/term.h"

namespace stowage::kube {
namespace {

void require_welcome(Credentials& credentials) {
  const Response response = Client(credentials).call({.path = "/version", .timeout = 10s});
  if (response.is_tls_failure || response.status == 401)
    throw InputError(fmt::format("{}: {}", credentials.access().endpoint.server, response.describe()));
}

}  // namespace

void run_live(Credentials& credentials, const LiveOptions& options, Journal& journal, const io::StopSignal& stop) {
  require_welcome(credentials);
  std::optional<Elector> elector;
  if (options.elects_leader && !options.is_dry_run) elector.emplace(credentials, options.lease, journal);
  const auto mandate = [&] {
    return elector ? elector->mandate() : Mandate{0, Clock::time_point::max(), Clock::time_point::max()};
  };

  std::optional<Term> term;
  Mandate held;
  while (!stop.has_come()) {
    journal.last_heartbeat = Clock::now();
    if (term) term->step();
    const Mandate now = mandate();
    if (term && now.holds() && now.number == held.number) {
      term->write((held = now).expiry);
    } else if (term) {
      term.reset();
      journal.counts.is_leader = journal.counts.pending_pods = journal.counts.assumed_pods = 0;
      journal.say("standing by", "the Lease could not be renewed, so binding has stopped");
    } else if (now.holds() && Clock::now() >= held.expiry) {  // Until then, the last term's binds might still land.
      held = now;
      term.emplace(credentials, options, journal);
      journal.counts.is_ready = 0;
      journal.counts.is_leader = 1;
      if (elector) journal.say("leading", "as " + options.lease.holder);
    } else {
      journal.counts.is_ready = elector->is_in_touch() && !now.holds() ? 1 : 0;
      std::this_thread::sleep_for(50ms);
    }
  }
  if (term && term->wind_up() && elector) elector->resign();
}

}  // namespace stowage::kube
