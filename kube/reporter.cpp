#include "kube/reporter.h"

#include <fmt/format.h>

#include "model/names.h"

namespace stowage::kube {

Request status_patch(const std::string& key, const Stamp& stamp, const Verdict& verdict, bool is_first) {
  const Json condition = Json::object({{"type", "PodScheduled"},
                                       {"status", "False"},
                                       {"reason", verdict.reason},
                                       {"message", verdict.message},
                                       {"lastProbeTime", timestamp()},
                                       {"lastTransitionTime", Json::only_if(is_first, timestamp())}});
  const Json metadata = Json::object({{"uid", stamp.uid}, {"resourceVersion", stamp.version}});
  const Json status = Json::object(
      {{"nominatedNodeName", Json::null_if_empty(verdict.nominated_node)}, {"conditions", Json::list({condition})}});
  return {"PATCH", path_of("pods", key) + "/status", io::compact_json({{"metadata", metadata}, {"status", status}}),
          kStrategicPatch};
}

void Reporter::note_shown(const std::string& key, Verdict shown) {
  File& file = files_[key];
  file.shown = std::move(shown);
  if (std::exchange(file.awaits_version, false)) post(key, Outbox::kBackground);
}

void Reporter::report(const std::string& key, Verdict verdict) {
  File& file = files_[key];
  const bool nominates = !verdict.nominated_node.empty() && verdict.nominated_node != file.shown.nominated_node;
  file.wanted = std::move(verdict);
  if (nominates) {
    post(key, Outbox::kUrgent);
  } else if (file.wanted != file.shown) {
    post_when_due(key, file);
  }
}

void Reporter::post_when_due(const std::string& key, File& file) {
  if (std::exchange(file.is_posted, true)) return;
  client_.after(file.quiet_until - Clock::now(), [this, key] { post(key, Outbox::kBackground); });
}

void Reporter::post(const std::string& key, std::int64_t rank) {
  const auto sent = std::make_shared<std::pair<Stamp, Verdict>>();
  const auto compose = [=, this]() -> std::optional<Request> {
    const auto found = files_.find(key);
    if (found == files_.end()) return std::nullopt;
    File& file = found->second;
    file.is_posted = false;
    if (!file.wanted || file.wanted == file.shown) return std::nullopt;
    const Stamp& stamp = *mirror_.stamp_of("Pod", key);
    *sent = {stamp, *file.wanted};
    file.quiet_until = Clock::now() + file.quiet.next();
    return status_patch(key, stamp, *file.wanted, file.shown.reason.empty());
  };
  const auto on_response = [=, this](const Response& response) {
    const auto& [stamp, verdict] = *sent;
    if (response.ok()) return emit(key, stamp.uid, {"FailedScheduling", "Scheduling", verdict.message, true});
    if (response.is_deferral() || response.status == 404) return;
    if (response.status != 409) monitor_.warn("cannot update a pod's status", response.describe());
    if (!files_.contains(key)) return;
    // After a pause, the pod's next attempt could retract the report, and so each time.
    if (response.status == 409 && mirror_.stamp_of("Pod", key)->version != stamp.version)
      return post(key, Outbox::kBackground);
    files_.at(key).awaits_version = response.status == 409;
    post_when_due(key, files_.at(key));
  };
  outbox_.post(rank, {compose, on_response});
}

void Reporter::emit(const std::string& key, const std::string& uid, Event event) {
  constexpr std::size_t kMostWaitingEvents = 10'000;
  constexpr std::size_t kLongestNote = 1000;
  constexpr std::size_t kLongestPrefix = 57;
  if (waiting_events_ >= kMostWaitingEvents) {
    monitor_.metrics.dropped_events.Increment();
    return;
  }
  ++waiting_events_;
  const auto compose = [=, this, time = timestamp(), event = std::move(event)] {
    const std::string_view name = name_in(key);
    const std::string prefix(name.substr(0, name.find_last_not_of(".-", kLongestPrefix - 1) + 1));
    const Json pod = Json::object(
        {{"apiVersion", "v1"}, {"kind", "Pod"}, {"namespace", namespace_in(key)}, {"name", name}, {"uid", uid}});
    return Request{"POST", fmt::format("/apis/events.k8s.io/v1/namespaces/{}/events", url_escaped(namespace_in(key))),
                   io::compact_json({{"metadata", Json::object({{"generateName", prefix + '-'}})},
                                     {"eventTime", time},
                                     {"reportingController", "stowage"},
                                     {"reportingInstance", instance_},
                                     {"type", event.is_warning ? "Warning" : "Normal"},
                                     {"reason", event.reason},
                                     {"action", event.action},
                                     {"note", event.note.substr(0, kLongestNote)},
                                     {"regarding", pod}})};
  };
  const auto on_response = [this](const Response& response) {
    if (response.is_deferral()) return;
    --waiting_events_;
    if (!response.ok()) monitor_.warn("cannot create an event", response.describe());
  };
  outbox_.post(Outbox::kBackground - 1, {compose, on_response});
}

}  // namespace stowage::kube
