#pragma once

#include "kube/binder.h"
#include "kube/claim_binder.h"
#include "kube/device_binder.h"
#include "kube/evictor.h"
#include "kube/extended_claims.h"
#include "kube/options.h"
#include "kube/rivals.h"
#include "kube/waitlist.h"

namespace stowage::kube {

/// The scheduler, from when this process becomes the leader until it stops leading. It keeps nothing from an earlier
/// leadership, and learns the cluster from the API server.
class Leadership final : private Mirror::Observer {
 public:
  Leadership(Credentials& credentials, const LiveOptions& options, Monitor& monitor);

  /// Takes in what has come, waiting briefly if nothing has, and places the pods that are due.
  void step();
  /// Starts the writes that may go now. The server is to give up on them by `deadline`.
  void write(Clock::time_point deadline);
  /// Waits a little for the writes under way. Returns whether the outcome of every bind and allocation is known.
  bool wind_up();

 private:
  void pod_pending(const std::string& key, Pod pod, io::Field object, Verdict shown, std::string fault) override;
  void rival_pending(const std::string& key, const Pod& pod) override;
  void pod_bound(const std::string& key, const std::string& node) override;
  void pod_gone(const std::string& key) override;
  void node_upset(const std::string& name) override { binder_.withdraw_from(name); }
  void room_opened(const std::string& node) override;
  void claim_changed(const std::string& key) override { claims_.claim_changed(key); }
  void resource_claim_changed(const std::string& key, std::optional<io::Field> object) override {
    devices_.claim_changed(key, object);
    extended_.claim_changed(key);
  }
  void device_class_changed(const std::string& name, std::optional<io::Field> object) override {
    devices_.class_changed(name, object);
  }
  void wake(unsigned changes) override { waitlist_.wake(changes); }

  bool forget_rival(const std::string& key, bool is_bound);
  void run_round();
  bool deallocate_first(const StoredResult& result);
  void refuse(const std::string& key, const Explanation& reason);
  std::string lasting_nomination(const std::string& key) const;
  void report(const std::string& key, Verdict verdict);
  void describe(const std::vector<std::string>& placed);
  void evict_for(const std::vector<std::string>& placed);
  void bind(const std::vector<std::string>& placed);
  void stop_waiting_for_victims(std::vector<std::pair<std::string, std::weak_ptr<Latch>>> waiting);
  void take_back(const std::string& key, const std::string& failure);

  const LiveOptions& options_;
  Monitor& monitor_;
  Client client_;
  Outbox outbox_{client_, options_.limits, monitor_};
  Waitlist waitlist_{client_};
  Rivals rivals_{client_};
  Mirror mirror_{client_, options_.engine, options_.profiles, options_.watch_length(), monitor_, *this};
  Reporter reporter_{client_, outbox_, mirror_, options_.lease.holder, monitor_};
  Evictor evictor_{outbox_, mirror_, reporter_, monitor_};
  ClaimBinder claims_{outbox_, mirror_};
  DeviceBinder devices_{client_, outbox_, mirror_, monitor_};
  ExtendedClaims extended_{client_, outbox_, mirror_, devices_, monitor_};
  Binder binder_{client_, outbox_, mirror_, reporter_, monitor_, std::bind_front(&Leadership::take_back, this)};
  Clock::time_point next_round_;
  bool has_been_current_ = false;
};

}  // namespace stowage::kube
