#include <algorithm>
#include <map>

#include "io/write/disruptions.h"
#include "io/write/luck.h"

namespace stowage::whatif {
namespace {

using io::counted;
using io::with_commas;

/// Tables that show only their first rows, unless all are asked for.
class ShortTables {
 public:
  ShortTables(bool lists_all, io::Output& out) : lists_all_(lists_all), out_(out) {}

  bool lists_all() const { return lists_all_; }
  io::Output& out() const { return out_; }

  void write(const std::vector<std::string>& headings, io::Rows rows, std::size_t most = 5) const {
    if (!lists_all_ && rows.size() > most + 1) {
      std::string more = fmt::format("and {} more", with_commas(rows.size() - most));
      rows.resize(most);
      rows.push_back({std::move(more)});
      has_left_out_ = true;
    }
    io::write_columns(headings, rows, out_);
  }

  void write_footer(const PendingPods& pending) const {
    if (pending.count > 0) out_.print("{}\n", describe_pending(pending));
    if (has_left_out_) out_.print("--all lists the rest.\n");
  }

 private:
  static std::string describe_pending(const PendingPods& pending) {
    const std::string start = fmt::format("Pods that were pending before: {}.", with_commas(pending.count));
    if (!pending.are_placed_first)
      return start + " They compete for room, but do not count. --settle places them first, and counts them.";
    return fmt::format("{} Placed first{}: {}.{}", start, pending.count_as_running ? ", and counted as running" : "",
                       with_commas(pending.placed),
                       pending.count_as_running || pending.placed == 0 ? "" : " They do not count without --settle.");
  }

  bool lists_all_;
  io::Output& out_;
  mutable bool has_left_out_ = false;
};

std::string name_of_domain(const SurviveAnswer& answer, const std::string& domain) {
  return answer.each == kEachNode ? domain : fmt::format("{}={}", answer.each, domain);
}

/// The last part of a label's key, as a heading.
std::string heading_for(std::string_view label) {
  std::string heading(label.substr(label.rfind('/') + 1));
  for (char& c : heading) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return heading;
}

void write_effects(const SurviveAnswer& answer, const Loss& loss, const ShortTables& tables) {
  if (loss.workloads.empty() && loss.volumes.empty() && loss.harmed() == 0) return;
  tables.out().print("Without {}:\n\n", name_of_domain(answer, loss.name));
  std::map<std::string_view, std::string_view> reasons;
  for (const PodMove& move : loss.moves) {
    if (move.to.empty()) reasons.emplace(move.workload, move.reason);
  }
  io::Rows rows;
  for (const Loss::WorkloadEffect& each : loss.workloads) {
    const auto reason = reasons.find(each.name);
    rows.push_back(
        {each.name, fmt::format("{} of {}", with_commas(each.after), with_commas(each.before)),
         std::string(reason != reasons.end() ? reason->second
                                             : "All of its pods are there, so it is down until they move.")});
  }
  tables.write({"WORKLOAD", "PODS LEFT", "WHY"}, std::exchange(rows, {}));
  for (const Loss::BudgetEffect& each : loss.budgets)
    rows.push_back({each.name, with_commas(each.desired), with_commas(each.after)});
  tables.write({"BUDGET", "NEEDS", "HEALTHY"}, std::exchange(rows, {}), 3);
  for (const std::string& claim : loss.volumes) rows.push_back({claim});
  tables.write({"CLAIM CUT OFF"}, std::exchange(rows, {}), 3);
  if (!tables.lists_all()) return;
  for (const PodMove& move : loss.moves) {
    if (move.to.empty())
      rows.push_back({move.pod, move.from, (move.is_victim ? "It is preempted. " : "") + move.reason});
  }
  tables.write({"POD", "FROM", "WHY IT HAS NOWHERE TO GO"}, rows);
}

std::string describe_remedy(const Remedy& remedy) {
  const std::string like = fmt::format("like {}", fmt::join(remedy.templates, ", "));
  if (remedy.nodes == 0)
    return remedy.beyond_help.empty() ? "Add no nodes." : fmt::format("No number of nodes {} would help.", like);
  constexpr std::size_t kMostDomainsNamed = 6;
  std::vector<std::string> shares;
  for (const auto& [domain, nodes] : remedy.by_domain)
    shares.push_back(fmt::format("{} in {}", with_commas(nodes), domain));
  const bool names_shares = !shares.empty() && shares.size() <= kMostDomainsNamed;
  return fmt::format("Add {} {}{}. Then {}.", counted(remedy.nodes, "node"), like,
                     names_shares ? fmt::format(" ({})", fmt::join(shares, ", ")) : "",
                     remedy.beyond_help.empty() ? "every loss is survived"
                                                : fmt::format("{} would still strand pods, however many more you add",
                                                              counted(remedy.beyond_help.size(), "loss", "es")));
}

std::string describe_surge(std::optional<std::int64_t> surge) { return surge ? with_commas(*surge) : "none works"; }

std::string_view describe_kind(Obstacle::Kind kind) {
  constexpr std::array kWords = {"budget", "local volume", "pinned pod", "bare pod", "not replaced", "no room"};
  return kWords.at(static_cast<std::size_t>(kind));
}

/// One row for each budget, claim or workload.
io::Rows sum_up_obstacles(const UpgradeAnswer& answer) {
  struct Sum {
    const Obstacle* first = nullptr;
    std::size_t pods = 0;
  };
  std::map<std::pair<Obstacle::Kind, std::string_view>, Sum> by_subject;
  for (const PoolUpgrade& pool : answer.pools) {
    for (const Obstacle& each : pool.obstacles)
      ++by_subject.try_emplace({each.kind, each.subject}, Sum{&each}).first->second.pods;
  }
  // The kinds take turns, so that a short table shows each.
  std::map<Obstacle::Kind, std::size_t> turns;
  std::map<std::pair<std::size_t, Obstacle::Kind>, Sum> in_turn;
  for (const auto& [key, sum] : by_subject) in_turn[{turns[key.first]++, key.first}] = sum;
  io::Rows rows;
  for (const auto& [turn, sum] : in_turn) {
    rows.push_back({std::string(describe_kind(sum.first->kind)), sum.first->subject, with_commas(sum.pods),
                    sum.first->move.from, sum.first->move.reason});
  }
  return rows;
}

void write_waves(const PoolUpgrade& pool, const ShortTables& tables) {
  io::Rows rows;
  for (const Wave& wave : pool.waves) {
    rows.push_back({pool.name, with_commas(rows.size() + 1), with_commas(wave.evictions), with_commas(wave.rounds),
                    fmt::to_string(fmt::join(wave.nodes, ", "))});
  }
  tables.write({"POOL", "WAVE", "EVICTIONS", "ROUNDS", "NODES"}, std::exchange(rows, {}));
  if (!tables.lists_all()) return;
  for (const Obstacle& each : pool.obstacles) {
    rows.push_back({each.move.pod, with_commas(each.wave), each.move.from, std::string(describe_kind(each.kind)),
                    each.move.reason + (each.move.to.empty() ? "" : " It goes to " + each.move.to + " later.")});
  }
  tables.write({"POD", "WAVE", "NODE", "OBSTACLE", "WHY"}, rows);
}

}  // namespace

std::string headline_of(const SurviveAnswer& answer) {
  const std::size_t all = answer.losses.size();
  const std::string what =
      answer.each == kEachNode ? counted(all, "node") : fmt::format("{} of {}", counted(all, "value"), answer.each);
  if (answer.passes()) return fmt::format("Yes: the cluster survives the loss of any one of {}.", what);
  const Loss& worst = answer.losses.front();
  return fmt::format("No: the cluster does not survive the loss of {} of {}. Losing {} strands {}{}.",
                     with_commas(answer.failures()), what, worst.name, counted(worst.stranded, "pod"),
                     worst.displaced > 0 ? fmt::format(", and displaces {} more", with_commas(worst.displaced)) : "");
}

void write_table(const Repeated<SurviveAnswer>& repeated, bool lists_all, io::Output& out) {
  const SurviveAnswer& answer = repeated.answer;
  const ShortTables tables(lists_all, out);
  out.print("{}\n", headline_of(answer));
  if (answer.remedy) out.print("{}\n", describe_remedy(*answer.remedy));
  out.print("\n");
  write_table(repeated.luck, out);
  io::Rows rows;
  for (const Loss& loss : answer.losses) {
    rows.push_back({loss.name, with_commas(loss.nodes), with_commas(loss.pods), with_commas(loss.stranded),
                    with_commas(loss.displaced), with_commas(loss.workloads_at_zero()),
                    with_commas(loss.budgets.size()), with_commas(loss.volumes.size())});
  }
  tables.write({heading_for(answer.each), "NODES", "PODS", "STRANDED", "DISPLACED", "WORKLOADS AT ZERO", "BELOW BUDGET",
                "VOLUMES CUT OFF"},
               std::exchange(rows, {}), 8);
  for (const Loss& loss : std::span(answer.losses).first(lists_all ? answer.losses.size() : 1))
    write_effects(answer, loss, tables);
  if (answer.remedy) {
    for (const Remedy::Shortfall& each : answer.remedy->beyond_help)
      rows.push_back({each.domain, with_commas(each.pods), each.reason});
    tables.write({"BEYOND HELP", "PODS", "WHY"}, rows, 3);
  }
  tables.write_footer(answer.pending);
}

std::string headline_of(const UpgradeAnswer& answer) {
  const std::optional<std::int64_t> least = answer.least_surge();
  const std::string work = fmt::format("Replacing {} takes {} and {}.", counted(answer.nodes(), "node"),
                                       counted(answer.waves(), "wave"), counted(answer.evictions(), "eviction"));
  const std::size_t hopeless = std::ranges::count_if(answer.pools, [](const auto& pool) { return !pool.least_surge; });
  const std::string surge = least ? fmt::format("The least surge that works is {}.", with_commas(*least))
                                  : fmt::format("No surge would help {}.", counted(hopeless, "pool"));
  if (answer.passes()) return fmt::format("Yes: the upgrade goes through. {} {}", work, surge);
  return fmt::format("No: the upgrade is blocked in {} of {}. {} {}", with_commas(answer.blocked_pools()),
                     counted(answer.pools.size(), "pool"), surge, work);
}

void write_table(const Repeated<UpgradeAnswer>& repeated, bool lists_all, io::Output& out) {
  const UpgradeAnswer& answer = repeated.answer;
  const ShortTables tables(lists_all, out);
  out.print("{}\n\n", headline_of(answer));
  write_table(repeated.luck, out);
  std::vector<const PoolUpgrade*> pools;
  for (const PoolUpgrade& pool : answer.pools) pools.push_back(&pool);
  std::ranges::stable_sort(pools, std::greater(), [](const PoolUpgrade* pool) { return pool->obstacles.size(); });
  io::Rows rows;
  for (const PoolUpgrade* pool : pools) {
    rows.push_back({pool->name, with_commas(pool->nodes), with_commas(pool->surge), with_commas(pool->unavailable),
                    with_commas(pool->waves.size()), with_commas(pool->evictions()),
                    with_commas(pool->obstacles.size()), describe_surge(pool->least_surge)});
  }
  tables.write({"POOL", "NODES", "SURGE", "UNAVAILABLE", "WAVES", "EVICTIONS", "OBSTACLES", "LEAST SURGE"}, rows, 8);
  tables.write({"OBSTACLE", "NAME", "PODS", "FIRST ON", "WHY"}, sum_up_obstacles(answer), 8);
  for (const PoolUpgrade& pool : answer.pools) {
    if (lists_all || answer.pools.size() == 1) write_waves(pool, tables);
  }
  tables.write_footer(answer.pending);
}

}  // namespace stowage::whatif
