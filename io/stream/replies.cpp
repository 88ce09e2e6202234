#include "io/stream/replies.h"

#include <algorithm>

#include "io/stream/allocations.h"
#include "io/wire/limits.h"
#include "io/wire/wire_format.h"
#include "stowage/v1/stream.pb.h"

namespace stowage::io {
namespace {

static_assert(std::ranges::max(kRefusals, {}, &RefusalTraits::wire_code).wire_code == v1::Cause::Code_MAX);
static_assert(static_cast<int>(Answer::Error::Code::kInternal) == v1::Error::INTERNAL);

void encode(const Explanation& explanation, v1::Reason& reason) {
  reason.set_code(static_cast<v1::Reason::Code>(wire_code_of(explanation.kind)));
  reason.set_text(explanation.text);
  for (const auto& [objection, nodes] : explanation.nodes_by_objection) {
    v1::Cause& cause = *reason.add_causes();
    cause.set_code(static_cast<v1::Cause::Code>(traits_of(objection.refusal).wire_code));
    cause.set_resource(objection.resource);
    cause.set_nodes(nodes);
  }
}

void encode(const Warnings& warnings, v1::Reply& reply) {
  std::size_t sent = 0;
  std::size_t bytes = 0;
  for (const auto& [message, subjects] : warnings.list()) {
    const auto named = std::span(subjects).first(std::min(subjects.size(), kMostWarningSubjects));
    bytes += message.size();
    for (const std::string& subject : named) bytes += subject.size();
    if (sent == kMostWarnings || bytes > kChunkBytes) break;
    v1::Warning& warning = *reply.add_warnings();
    warning.set_message(message);
    warning.set_subject_count(subjects.size());
    warning.mutable_subjects()->Add(named.begin(), named.end());
    ++sent;
  }
  if (const std::size_t rest = warnings.list().size() - sent)
    reply.add_warnings()->set_message(std::to_string(rest) + " more warnings are left out");
}

void encode(const host::NamedRanking& ranking, v1::Ranking& encoded) {
  for (const auto& [node, score] : ranking.best) {
    v1::Ranking::Entry& entry = *encoded.add_best();
    entry.set_node(node);
    entry.set_score(score);
  }
  encoded.set_feasible_nodes(ranking.feasible_nodes);
  if (ranking.reason) encode(*ranking.reason, *encoded.mutable_reason());
}

void encode(const ClusterStatus& status, v1::Status& encoded) {
  encoded.set_nodes(status.nodes);
  encoded.set_bound_pods(status.bound_pods);
  encoded.set_unbound_pods(status.unbound_pods);
  encoded.set_backend(std::string(name_of(status.backend)));
  encoded.set_device_fault(status.device_fault);
}

/// Returns the bytes that they take.
std::size_t encode(const Prerequisites& prerequisites, v1::Decision& decision) {
  decision.mutable_victims()->Add(prerequisites.victims.begin(), prerequisites.victims.end());
  for (const ClaimBinding& each : prerequisites.claims) {
    v1::ClaimBinding& binding = *decision.add_claims();
    binding.set_claim(each.claim);
    binding.set_volume(each.volume);
  }
  for (const ClaimAllocation& each : prerequisites.devices) {
    v1::ClaimAllocation& claim = *decision.add_devices();
    claim.set_name(each.name);
    claim.set_claim(each.claim);
    claim.set_is_new(each.is_new);
    encode_allocation(*each.allocation, *claim.mutable_allocation());
  }
  if (prerequisites.gpus) {
    for (const std::uint32_t card : prerequisites.gpus->cards()) decision.add_gpus(card);
  }
  decision.mutable_deallocated()->Add(prerequisites.deallocated.begin(), prerequisites.deallocated.end());
  return decision.ByteSizeLong();
}

std::size_t encode(const PolicyReport::Queue& queue, v1::QueueReport& encoded) {
  encoded.set_name(queue.name);
  encoded.set_parent(queue.parent);
  encoded.set_running(queue.running);
  encoded.set_placed(queue.placed);
  encoded.set_waiting(queue.waiting);
  for (const PolicyReport::Resource& each : queue.resources) {
    v1::QueueReport::Resource& resource = *encoded.add_resources();
    resource.set_name(each.name);
    if (each.entitlement) resource.set_entitlement(*each.entitlement);
    if (each.grant) resource.set_grant(*each.grant);
    resource.set_demand(each.demand);
    resource.set_used(each.used);
    resource.set_borrowed(each.borrowed);
  }
  return encoded.ByteSizeLong();
}

std::size_t encode(const PolicyReport::ClusterQueue& queue, v1::ClusterQueueReport& encoded) {
  encoded.set_name(queue.name);
  encoded.set_cohort(queue.cohort);
  encoded.set_running(queue.running);
  encoded.set_admitted(queue.admitted);
  encoded.set_waiting(queue.waiting);
  for (const PolicyReport::ClusterQueue::Quota& each : queue.quotas) {
    v1::ClusterQueueReport::Quota& quota = *encoded.add_quotas();
    quota.set_flavor(each.flavor);
    quota.set_resource(each.resource);
    quota.set_nominal(each.nominal);
    quota.set_used(each.used);
    quota.set_borrowed(each.borrowed);
  }
  return encoded.ByteSizeLong();
}

std::size_t encode(const PolicyReport::Booking& booking, v1::Booking& encoded) {
  encoded.set_pod(booking.pod);
  encoded.set_node(booking.node);
  encoded.set_start(booking.start);
  encoded.set_wait_seconds(booking.wait_seconds);
  return encoded.ByteSizeLong();
}

std::size_t encode(const PolicyReport::Suspension& suspension, v1::Suspension& encoded) {
  encoded.set_pod(suspension.pod);
  encoded.set_node(suspension.node);
  encoded.set_queue(suspension.queue);
  encoded.set_superior(suspension.superior);
  return encoded.ByteSizeLong();
}

void encode(const Optimization& report, v1::Optimization& encoded) {
  encoded.set_objective(static_cast<v1::Objective>(static_cast<int>(report.kind) + 1));
  encoded.set_by_default(report.by_default);
  encoded.set_optimized(report.optimized);
  encoded.set_bound(report.bound);
  encoded.set_hit_time_limit(report.hit_time_limit);
}

/// The first of an answer's replies has its warnings.
v1::Reply& start_reply(const Answer& answer, bool is_first, google::protobuf::Arena& arena) {
  v1::Reply& reply = *google::protobuf::Arena::CreateMessage<v1::Reply>(&arena);
  reply.set_id(answer.id);
  reply.set_revision(answer.revision);
  reply.set_epoch(answer.epoch);
  if (is_first) encode(answer.warnings, reply);
  return reply;
}

/// Sends a result in chunks: its decisions, then the items of its policy report.
class ChunkSender {
 public:
  ChunkSender(const Answer& answer, SendReply send)
      : answer_(answer), send_(send), reply_(&start_reply(answer, true, arena_)) {}

  bool send(const Result& result) && {
    result.for_each([&](const Decision& decision) {
      if (make_room()) add(decision);
    });
    if (const auto& report = result.summary().policy_report) {
      add_all(report->queues, &v1::Decisions::add_queues);
      add_all(report->bookings, &v1::Decisions::add_bookings);
      add_all(report->suspended, &v1::Decisions::add_suspended);
      add_all(report->cluster_queues, &v1::Decisions::add_cluster_queues);
    }
    v1::Decisions& last = chunk();
    if (const auto& report = result.summary().optimization) encode(*report, *last.mutable_optimization());
    return has_reader_ && send_(reply_->SerializeAsString());
  }

 private:
  v1::Decisions& chunk() { return *reply_->mutable_decisions(); }

  /// Sends the chunk if it is full. Returns false once the reader has gone.
  bool make_room() {
    if (bytes_ < kChunkBytes) return has_reader_;
    reply_->set_more(true);
    has_reader_ = send_(reply_->SerializeAsString());
    arena_.Reset();
    reply_ = &start_reply(answer_, false, arena_);
    reasons_.clear();
    bytes_ = 0;
    return has_reader_;
  }

  void add(const Decision& decision) {
    constexpr std::size_t kBytesOfFraming = 8;
    v1::Decision& encoded = *chunk().add_decisions();
    encoded.set_pod(decision.pod.data(), decision.pod.size());
    encoded.set_placed_before(decision.was_placed_before);
    bytes_ += decision.pod.size() + decision.node.size() + kBytesOfFraming;
    if (decision.prerequisites != nullptr) bytes_ += encode(*decision.prerequisites, encoded);
    if (decision.is_placed()) return encoded.set_node(decision.node.data(), decision.node.size());
    const auto [known, is_new] = reasons_.try_emplace(decision.reason->text, reasons_.size());
    if (is_new) encode(*decision.reason, *chunk().add_reasons());
    bytes_ += is_new ? 2 * decision.reason->text.size() : 0;
    encoded.set_reason(known->second);
  }

  template <class Item, class Encoded>
  void add_all(const std::vector<Item>& items, Encoded* (v1::Decisions::*add_one)()) {
    for (const Item& item : items) {
      if (make_room()) bytes_ += encode(item, *(chunk().*add_one)());
    }
  }

  const Answer& answer_;
  SendReply send_;
  google::protobuf::Arena arena_;
  v1::Reply* reply_;
  absl::flat_hash_map<std::string_view, std::uint32_t> reasons_;  ///< By text: backends differ in which they share.
  std::size_t bytes_ = 0;
  bool has_reader_ = true;
};

}  // namespace

bool send_answer(const Answer& answer, SendReply send) {
  if (const auto* result = std::get_if<StoredResult>(&answer.body)) return ChunkSender(answer, send).send(*result);
  google::protobuf::Arena arena;
  v1::Reply& reply = start_reply(answer, true, arena);
  std::visit(Overloaded{[&](const Answer::Error& error) {
                          reply.mutable_error()->set_code(static_cast<v1::Error::Code>(error.code));
                          reply.mutable_error()->set_message(error.message);
                        },
                        [&](Answer::Hello) { reply.mutable_hello()->set_version(kStreamVersion); },
                        [&](Answer::Updated) { reply.mutable_updated(); },
                        [&](Answer::Released released) { reply.mutable_released()->set_count(released.count); },
                        [&](const host::NamedRanking& ranking) { encode(ranking, *reply.mutable_ranking()); },
                        [&](const ClusterStatus& status) { encode(status, *reply.mutable_status()); },
                        [](const StoredResult&) {}},
             answer.body);
  return send(reply.SerializeAsString());
}

void write_replies(const PlanReport& report, Output& out) {
  const auto write = [&](std::string_view reply) {
    out.write_verbatim(framed(reply));
    return true;
  };
  send_answer({.body = Answer::Hello{}}, write);
  ChunkSender({.warnings = report.warnings}, write).send(result_of(report.placement));
}

}  // namespace stowage::io
