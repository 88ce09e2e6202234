#include "stowage/scheduler.h"

#include <mutex>

#include <fmt/format.h>

#include "host/run/backend_choice.h"
#include "host/session/session.h"
#include "io/read/cluster_reader.h"
#include "io/read/object_reader.h"
#include "io/read/operators/operators.h"
#include "io/wire/stream_file.h"
#include "library/allocated_claim.h"
#include "optimize/optimize.h"

namespace stowage {
namespace {

void read_objects(const char* argument, std::string_view text, Warnings& warnings, io::ObjectReader::Sink sink,
                  std::function<void(io::CustomObject)> custom_sink = {}) {
  io::Source source{argument, std::string(text)};
  io::ObjectReader reader(source.name, io::ObjectReader::Setting::kStream, warnings, std::move(sink));
  reader.custom_sink = std::move(custom_sink);
  io::for_each_document(source, [&](io::Field object, io::ListType implied) { reader.read(object, implied); });
}

std::vector<Pod> read_pods(const char* argument, std::string_view text, Warnings& warnings) {
  std::vector<Pod> pods;
  read_objects(argument, text, warnings, [&](Change&& object, io::Field field) {
    if (!std::holds_alternative<Pod>(object)) field["kind"].fail("expected Pod; upsert takes other kinds");
    pods.push_back(std::get<Pod>(std::move(object)));
  });
  return pods;
}

Pod read_one_pod(std::string_view text, Warnings& warnings) {
  std::vector<Pod> pods = read_pods("pod", text, warnings);
  if (pods.size() != 1) throw InputError(fmt::format("pod: expected one Pod, found {}", pods.size()));
  return std::move(pods.front());
}

std::vector<Scheduler::Decision> spell_out(const Result& result) {
  std::vector<Scheduler::Decision> spelt;
  spelt.reserve(result.summary().pods);
  absl::flat_hash_map<const Explanation*, std::shared_ptr<const Explanation>> copies;
  result.for_each([&](const Decision& decision) {
    std::shared_ptr<const Explanation>& copy = copies[decision.reason];
    if (!decision.is_placed() && !copy) copy = std::make_shared<Explanation>(*decision.reason);
    spelt.push_back({std::string(decision.pod), std::string(decision.node), copy, decision.was_placed_before});
    spelt.back().victims.assign(decision.victims().begin(), decision.victims().end());
    for (const ClaimBinding& each : decision.claims()) spelt.back().claims.push_back({each.claim, each.volume});
    for (const ClaimAllocation& each : decision.devices()) spelt.back().devices.push_back(allocated_claim_of(each));
    spelt.back().deallocated.assign(decision.deallocated().begin(), decision.deallocated().end());
    if (const GpuShares* shares = decision.gpus()) spelt.back().gpus = shares->cards();
  });
  return spelt;
}

}  // namespace

struct [[gnu::visibility("hidden")]] Scheduler::State {
  explicit State(const Options& options)
      : session(
            {options.backend, options.threads, options.seed, {}, static_cast<stowage::GpuPolicy>(options.gpu_policy)},
            std::vector<Profile>(1)),
        preemption(options.preempts ? Preemption::kOn : Preemption::kOff),
        reclaims(options.reclaims),
        threads(options.threads) {}

  std::vector<Warning> apply(std::vector<Change> changes, Warnings warnings) {
    const std::scoped_lock lock(mutex);
    session.apply(std::move(changes), warnings);
    return warnings.list();
  }

  Placements place(host::Batch batch, Mode mode, Warnings warnings) {
    batch.is_dry_run = mode == Mode::kDryRun;
    batch.preemption = preemption;
    batch.reclaims = reclaims;
    std::unique_lock lock(mutex);
    batch.improve = optimize::toward(objective);
    const StoredResult result = session.place(std::move(batch), warnings);
    last_summary = result.summary();
    lock.unlock();
    return {spell_out(result), warnings.list()};
  }

  std::mutex mutex;
  host::Session session;
  Preemption preemption;
  bool reclaims;
  int threads;
  std::optional<Objective> objective;
  Result::Summary last_summary;
};

Scheduler::Scheduler() : Scheduler(Options{}) {}

Scheduler::Scheduler(const Options& options) {
  if (options.threads < 0 || options.threads > host::kMostThreads)
    throw InputError(fmt::format("threads: must be from 0 to {}", host::kMostThreads));
  state_ = std::make_unique<State>(options);
}

Scheduler::~Scheduler() = default;
Scheduler::Scheduler(Scheduler&&) noexcept = default;
Scheduler& Scheduler::operator=(Scheduler&&) noexcept = default;

std::vector<Warning> Scheduler::upsert(std::string_view objects) {
  Warnings warnings;
  std::vector<Change> changes;
  std::vector<io::CustomObject> custom_objects;
  read_objects(
      "objects", objects, warnings, [&](Change&& object, io::Field) { changes.push_back(std::move(object)); },
      [&](io::CustomObject object) {
        object.position = changes.size();
        custom_objects.push_back(std::move(object));
      });
  io::splice_custom_objects(custom_objects, changes, warnings);
  return state_->apply(std::move(changes), std::move(warnings));
}

std::vector<Warning> Scheduler::upsert_files(const std::vector<std::string>& paths) {
  Warnings warnings;
  // Names made up from `generateName` would repeat in the next call.
  const auto require_name = [](const Change&, io::Field object) { object["metadata"]["name"].required_text(); };
  const auto read_if_stream = [&](const io::Source& source) {
    return io::is_stream_file(source) ? std::optional(io::read_stream_file(source, warnings)) : std::nullopt;
  };
  io::ClusterReader reader(warnings, {.observe = require_name, .read_other_format = read_if_stream}, state_->threads);
  for (const std::string& path : paths) reader.read_path(path);
  const std::optional<std::vector<Profile>> profiles = reader.profiles();
  std::vector<Change> changes = changes_that_build(std::move(reader).finish());
  if (profiles) changes.emplace_back(Profiles{*profiles, true});
  return state_->apply(std::move(changes), std::move(warnings));
}

void Scheduler::remove(std::string_view kind, std::string_view name) { state_->apply({Removal::of(kind, name)}, {}); }

Scheduler::Placements Scheduler::place(std::string_view pods, Mode mode) {
  Warnings warnings;
  host::Batch batch;
  for (Pod& pod : read_pods("pods", pods, warnings)) batch.add({std::move(pod)});
  return state_->place(std::move(batch), mode, std::move(warnings));
}

Scheduler::Placements Scheduler::place_replicas(std::string_view pod, std::uint32_t count, std::uint32_t first,
                                                Mode mode) {
  Warnings warnings;
  host::Batch batch;
  batch.add({read_one_pod(pod, warnings), count, first});
  return state_->place(std::move(batch), mode, std::move(warnings));
}

Scheduler::Placements Scheduler::place_stored(Mode mode) {
  host::Batch batch;
  batch.with_stored_pods = true;
  return state_->place(std::move(batch), mode, {});
}

Scheduler::Placements Scheduler::place_backlog(Mode mode) {
  host::Batch batch;
  batch.with_stored_pods = batch.with_missing_replicas = true;
  return state_->place(std::move(batch), mode, {});
}

PolicyReport Scheduler::policy_report() const {
  const std::scoped_lock lock(state_->mutex);
  const auto& report = state_->last_summary.policy_report;
  return report ? *report : PolicyReport();
}

void Scheduler::optimize_for(std::optional<Objective> objective) {
  if (objective && !(objective->time_limit_seconds >= optimize::kLeastTimeLimit &&
                     objective->time_limit_seconds <= optimize::kMostTimeLimit))
    throw InputError(
        fmt::format("time_limit_seconds: must be from {} to {}", optimize::kLeastTimeLimit, optimize::kMostTimeLimit));
  const std::scoped_lock lock(state_->mutex);
  state_->objective = objective;
}

std::optional<Optimization> Scheduler::optimization() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->last_summary.optimization;
}

Scheduler::BestNodes Scheduler::rank(std::string_view pod, std::size_t most) {
  if (most < 1 || most > host::kMostRankedNodes)
    throw InputError(fmt::format("most: must be from 1 to {}", host::kMostRankedNodes));
  Warnings warnings;
  const Pod decoded = read_one_pod(pod, warnings);
  host::require_pending(decoded);
  const std::scoped_lock lock(state_->mutex);
  host::NamedRanking ranking = state_->session.rank(decoded, most, warnings);
  BestNodes nodes{{}, ranking.feasible_nodes, std::move(ranking.reason), warnings.list()};
  for (auto& [node, score] : ranking.best) nodes.best.push_back({std::move(node), score});
  return nodes;
}

bool Scheduler::release(std::string_view pod) {
  Removal::of("Pod", pod);
  Warnings unread;
  const std::scoped_lock lock(state_->mutex);
  return state_->session.release({std::string(pod)}, unread) > 0;
}

}  // namespace stowage
