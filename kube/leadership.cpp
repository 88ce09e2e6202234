#include "kube/leadership.h"

#include "io/write/output.h"

namespace stowage::kube {

Leadership::Leadership(Credentials& credentials, const LiveOptions& options, Monitor& monitor)
    : options_(options), monitor_(monitor), client_(credentials) {}

void Leadership::step() {
  const auto has_work = [&] {
    return mirror_.is_current() && waitlist_.may_have_work() && !devices_.awaits_deallocation() &&
           !extended_.awaits_removal();
  };
  client_.run_once(has_work() ? std::clamp<Duration>(next_round_ - Clock::now(), 0s, 100ms) : 100ms);
  if (mirror_.is_current() && !std::exchange(has_been_current_, true)) {
    monitor_.say("ready", fmt::format("{}, {}", io::counted(mirror_.store().nodes().size(), "node"),
                                      io::counted(waitlist_.size(), "pending pod")));
  }
  if (has_work() && Clock::now() >= next_round_) {
    const auto began = Clock::now();
    run_round();
    const Duration took = Clock::now() - began;
    monitor_.metrics.round_seconds.Increment(std::chrono::duration<double>(took).count());
    next_round_ = Clock::now() + std::max<Duration>(2 * took, 10ms);  // The watches and the binds need their share.
  }
  monitor_.is_ready = mirror_.is_current();
  monitor_.metrics.nodes.Set(static_cast<double>(mirror_.store().nodes().size()));
  monitor_.metrics.pending_pods.Set(static_cast<double>(waitlist_.size()));
  monitor_.metrics.assumed_pods.Set(static_cast<double>(binder_.size()));
}

void Leadership::write(Clock::time_point deadline) {
  if (mirror_.is_current()) outbox_.flush(deadline);
}

bool Leadership::wind_up() {
  for (const auto deadline = Clock::now() + 5s; outbox_.in_flight() > 0 && Clock::now() < deadline;)
    client_.run_once(100ms);
  return !binder_.has_doubts() && !devices_.has_doubts();
}

void Leadership::pod_pending(const std::string& key, Pod pod, io::Field object, Verdict shown, std::string fault) {
  reporter_.note_shown(key, std::move(shown));
  if (fault.empty()) {
    const bool shows_other_claim = !options_.is_dry_run && extended_.pod_pending(key, pod, object);
    return binder_.pod_pending(key, waitlist_.put(key, std::move(pod)) || shows_other_claim);
  }
  binder_.pod_pending(key, true);
  waitlist_.erase(key);
  report(key, {kSchedulerError, std::move(fault)});
}

void Leadership::rival_pending(const std::string& key, const Pod& pod) {
  if (!rivals_.put(key, pod)) return;
  binder_.withdraw_from(pod.nominated_node);
  wake(kRoom | kCounts | kStorage);
}

bool Leadership::forget_rival(const std::string& key, bool is_bound) {
  if (rivals_.has_nomination(key)) wake(kRoom | kCounts | kStorage);
  return rivals_.erase(key, is_bound);
}

void Leadership::room_opened(const std::string& node) {
  if (has_been_current_) rivals_.room_opened(node);
}

void Leadership::pod_bound(const std::string& key, const std::string& node) {
  waitlist_.erase(key);
  reporter_.forget(key);
  devices_.forget(key);
  extended_.forget(key);
  binder_.pod_bound(key, node);
  if (!forget_rival(key, true)) return;
  binder_.withdraw_from(node);  // What is left has been bound, or sent.
  if (!mirror_.is_overcommitted(node, mirror_.find_bound(key)->cohort->pod.spec->requests.ask)) return;
  monitor_.metrics.overcommits.Increment();
  monitor_.warn("another scheduler has taken the same room", fmt::format("{} on node {}", key, node));
}

void Leadership::pod_gone(const std::string& key) {
  if (waitlist_.erase(key)) wake(kRoom);  // It may have had a nomination, a booking or a part of a grant.
  forget_rival(key, false);
  reporter_.forget(key);
  devices_.forget(key);
  extended_.forget(key);
  binder_.pod_gone(key);
  evictor_.pod_left(key);
}

void Leadership::run_round() {
  host::Batch batch = waitlist_.take_batch(Policy::is_in(mirror_.catalog()));
  if (batch.size() == 0) return;
  batch.foreign_nominees = rivals_.nominees();
  batch.reclaims = options_.reclaims;
  monitor_.metrics.rounds.Increment();
  monitor_.metrics.attempts.Increment(static_cast<double>(batch.size()));
  std::vector<std::string> keys;
  for (const host::Batch::Pods& each : batch.pods()) keys.push_back(each.pod.qualified_name());

  StoredResult result;
  try {
    result = mirror_.place(std::move(batch));
  } catch (const InputError& error) {
    monitor_.warn("no pods are placed", error.what());
    for (const std::string& key : keys) refuse(key, {Explanation::Kind::kSchedulerError, error.what()});
    return;
  }

  if (!options_.is_dry_run && deallocate_first(result)) return;
  std::vector<std::string> placed;
  result.for_each([&](const Decision& decision) {
    const std::string key(decision.pod);
    if (!decision.is_placed()) {
      refuse(key, *decision.reason);
    } else if (mirror_.find_bound(key) == nullptr) {  // A later pod of the round has evicted it.
      waitlist_.retry(key, false);
    } else {
      waitlist_.mark_placed(placed.emplace_back(key));
      reporter_.retract(key);
      const std::string& nominated = waitlist_.pod(key).nominated_node;
      if (!nominated.empty() && nominated != decision.node) wake(kRoom);
    }
  });
  if (placed.empty()) return;
  wake(kCounts);
  if (options_.is_dry_run) return describe(placed);
  evict_for(placed);
  bind(placed);
}

/// Other pods may rest on the devices that a deallocation frees, and it may fail. So such a round is dropped, and made
/// again once the claims have changed. If they do not, the pods that need that rest, and let the others by.
bool Leadership::deallocate_first(const StoredResult& result) {
  bool has_any = false;
  result.for_each([&](const Decision& decision) { has_any |= !decision.deallocated().empty(); });
  if (!has_any) return false;
  result.for_each([&](const Decision& decision) {
    const std::string key(decision.pod);
    mirror_.release(key);
    bool has_failed = false;
    for (const std::string& claim : decision.deallocated()) has_failed |= !devices_.deallocate(claim);
    waitlist_.retry(key, has_failed);
  });
  return true;
}

void Leadership::refuse(const std::string& key, const Explanation& reason) {
  waitlist_.mark_refused(key, reason);
  if (reason.kind == Explanation::Kind::kGated) return;  // The API server has said so.
  report(key, {reason.kind == Explanation::Kind::kSchedulerError ? kSchedulerError : kUnschedulable, reason.text,
               lasting_nomination(key)});
}

std::string Leadership::lasting_nomination(const std::string& key) const {
  const std::string& node = waitlist_.pod(key).nominated_node;
  return mirror_.is_being_cleared(node) ? node : "";
}

void Leadership::report(const std::string& key, Verdict verdict) {
  if (!options_.is_dry_run) return reporter_.report(key, std::move(verdict));
  monitor_.say("would not place", fmt::format("{}: {}", key, verdict.message));
}

void Leadership::describe(const std::vector<std::string>& placed) {
  for (const std::string& key : placed) {
    const host::SessionPod& assumed = *mirror_.find_bound(key);
    const bool evicts = assumed.prerequisites && !assumed.prerequisites->victims.empty();
    monitor_.say(
        "would bind",
        fmt::format("{} to {}{}", key, *assumed.site->name,
                    evicts ? fmt::format(", evicting {}", fmt::join(assumed.prerequisites->victims, ", ")) : ""));
  }
}

void Leadership::evict_for(const std::vector<std::string>& placed) {
  evictor_.begin_round();
  for (const std::string& key : placed) {
    const std::shared_ptr<const Prerequisites> prerequisites = mirror_.find_bound(key)->prerequisites;
    if (!prerequisites) continue;
    std::vector<std::string> victims = prerequisites->victims;
    for (const std::string& victim : victims) binder_.withdraw(victim);  // If it is not on its node yet, it can live.
    std::erase_if(victims, [&](const std::string& victim) { return mirror_.find_bound(victim) == nullptr; });
    if (victims.empty()) continue;
    const std::string node = *mirror_.find_bound(key)->site->name;
    report(key, {kUnschedulable,
                 fmt::format("Nominated to node {}, once it has evicted {}.", node, io::counted(victims.size(), "pod")),
                 node});
    for (const std::string& victim : victims) evictor_.evict(victim, key, node);
  }
}

void Leadership::bind(const std::vector<std::string>& placed) {
  std::vector<std::pair<std::vector<std::string>, Latches>> crews;
  absl::flat_hash_map<std::string, std::size_t> by_gang;
  std::vector<std::pair<std::string, std::weak_ptr<Latch>>> behind_victims;
  for (const std::string& key : placed) {
    const Pod& pod = waitlist_.pod(key);
    const std::size_t index = pod.group ? by_gang.emplace(gang_key_of(pod), crews.size()).first->second : crews.size();
    auto& [members, latches] = index == crews.size() ? crews.emplace_back() : crews[index];
    const host::SessionPod& assumed = *mirror_.find_bound(members.emplace_back(key));
    if (const auto latch = evictor_.latch_for(pod, *assumed.site->name)) {
      latches.push_back(latch);
      if (!pod.group) behind_victims.emplace_back(key, latch);
    }
    // A preemptor that gave way would lose the room that it has cleared, and evict again.
    const bool has_cleared_node =
        pod.nominated_node == *assumed.site->name || (assumed.prerequisites && !assumed.prerequisites->victims.empty());
    if (const auto latch = rivals_.latch_for(*assumed.site->name); latch && !has_cleared_node) latches.push_back(latch);
    claims_.prepare(pod, *assumed.site->name, assumed.prerequisites.get(), latches);
    devices_.prepare(pod, assumed.prerequisites.get(), latches);
    extended_.prepare(pod, assumed.prerequisites.get(), latches);
  }
  for (auto& [members, latches] : crews) binder_.start(std::move(members), std::move(latches));
  if (!behind_victims.empty())
    client_.after(1s, std::bind_front(&Leadership::stop_waiting_for_victims, this, std::move(behind_victims)));
}

/// Victims can take long to leave. Once the cluster shows what has been set in motion, the nomination keeps a
/// preemptor's room, and the pods are free to take any other that comes up. A gang has only its placement to keep it.
void Leadership::stop_waiting_for_victims(std::vector<std::pair<std::string, std::weak_ptr<Latch>>> waiting) {
  const bool are_leaving = evictor_.are_all_leaving();
  std::erase_if(waiting, [&](const auto& each) {
    const auto& [key, weak] = each;
    const std::shared_ptr<Latch> latch = weak.lock();
    const host::SessionPod* assumed = mirror_.find_bound(key);
    if (!latch || latch->is_open() || assumed == nullptr || !assumed->is_assumed) return true;
    const bool preempts = assumed->prerequisites && !assumed->prerequisites->victims.empty();
    if (!are_leaving || (preempts && waitlist_.pod(key).nominated_node != *assumed->site->name)) return false;
    binder_.withdraw(key);
    return true;
  });
  if (!waiting.empty())
    client_.after(1s, std::bind_front(&Leadership::stop_waiting_for_victims, this, std::move(waiting)));
}

void Leadership::take_back(const std::string& key, const std::string& failure) {
  mirror_.release(key);
  devices_.unreserve(key);
  extended_.withdraw(key);
  waitlist_.retry(key, !failure.empty());
  if (!failure.empty()) report(key, {kSchedulerError, failure, lasting_nomination(key)});
  evictor_.pod_left(key);
}

}  // namespace stowage::kube
