#include <algorithm>
#include <map>
#include <span>

#include "io/write/disruptions.h"
#include "io/write/luck.h"

namespace stowage::whatif {
namespace {

using io::counted;
using io::with_commas;
using Section = io::Report::Section;

std::string describe_pending(const PendingPods& pending) {
  const std::string start = fmt::format("Pods that were pending before: {}.", with_commas(pending.count));
  if (!pending.are_placed_first)
    return start + " They compete for room, but do not count. --settle places them first, and counts them.";
  return fmt::format("{} Placed first{}: {}.{}", start, pending.count_as_running ? ", and counted as running" : "",
                     with_commas(pending.placed),
                     pending.count_as_running || pending.placed == 0 ? "" : " They do not count without --settle.");
}

Section section_on(const PendingPods& pending) {
  return pending.count > 0 ? Section{.title = "Pending pods", .notes = {describe_pending(pending)}} : Section();
}

/// Tables that show only their first rows, unless all are asked for.
class ShortTables {
 public:
  ShortTables(bool lists_all, io::Output& out) : lists_all_(lists_all), out_(out) {}

  void write(Section section, std::size_t most = 5) {
    if (!lists_all_) has_left_out_ |= io::keep_first_rows(section.rows, most);
    io::write_columns(section, out_);
  }

  void write_footer(const PendingPods& pending) const {
    if (pending.count > 0) out_.print("{}\n", describe_pending(pending));
    if (has_left_out_) out_.print("--all lists the rest.\n");
  }

 private:
  bool lists_all_;
  io::Output& out_;
  bool has_left_out_ = false;
};

std::string name_of_domain(const SurviveAnswer& answer, const std::string& domain) {
  return answer.each == kEachNode ? domain : fmt::format("{}={}", answer.each, domain);
}

/// "zone a".
std::string short_name_of(const SurviveAnswer& answer, const Loss& loss) {
  return fmt::format("{} {}", answer.each.substr(answer.each.rfind('/') + 1), loss.name);
}

/// The last part of a label's key, as a heading.
std::string heading_for(std::string_view label) {
  std::string heading(label.substr(label.rfind('/') + 1));
  for (char& c : heading) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return heading;
}

Section losses_of(const SurviveAnswer& answer) {
  Section section{"Each loss, the worst first",
                  {heading_for(answer.each), "NODES", "PODS", "STRANDED", "DISPLACED", "WORKLOADS AT ZERO",
                   "BELOW BUDGET", "VOLUMES CUT OFF"}};
  for (const Loss& loss : answer.losses) {
    section.rows.push_back({loss.name, with_commas(loss.nodes), with_commas(loss.pods), with_commas(loss.stranded),
                            with_commas(loss.displaced), with_commas(loss.workloads_at_zero()),
                            with_commas(loss.budgets.size()), with_commas(loss.volumes.size())});
  }
  return section;
}

Section workloads_hit_by(const Loss& loss) {
  std::map<std::string_view, std::string_view> reasons;
  for (const PodMove& move : loss.moves) {
    if (move.to.empty()) reasons.emplace(move.workload, move.reason);
  }
  Section section{"Workloads in the worst loss", {"WORKLOAD", "PODS LEFT", "WHY"}};
  for (const Loss::WorkloadEffect& each : loss.workloads) {
    const auto reason = reasons.find(each.name);
    const std::string_view outage = each.name.starts_with("Pod ")
                                        ? "It has no controller, so it is down until someone creates it again."
                                        : "All of its pods are there, so it is down until they move.";
    section.rows.push_back({each.name, fmt::format("{} of {}", with_commas(each.after), with_commas(each.before)),
                            std::string(reason != reasons.end() ? reason->second : outage)});
  }
  return section;
}

Section budgets_broken_by(const Loss& loss) {
  Section section{"Disruption budgets in the worst loss", {"BUDGET", "NEEDS", "HEALTHY"}};
  for (const Loss::BudgetEffect& each : loss.budgets)
    section.rows.push_back({each.name, with_commas(each.desired), with_commas(each.after)});
  return section;
}

Section claims_cut_off_by(const Loss& loss) {
  Section section{"Volumes in the worst loss", {"CLAIM CUT OFF"}};
  for (const std::string& claim : loss.volumes) section.rows.push_back({claim});
  return section;
}

Section pods_harmed_by(const Loss& loss) {
  Section section{"Pods with nowhere to go", {"POD", "FROM", "WHY IT HAS NOWHERE TO GO"}};
  for (const PodMove& move : loss.moves) {
    if (move.to.empty())
      section.rows.push_back({move.pod, move.from, (move.is_victim ? "It is preempted. " : "") + move.reason});
  }
  return section;
}

Section losses_beyond_help(const std::optional<Remedy>& remedy) {
  Section section{"Losses that no new node helps", {"BEYOND HELP", "PODS", "WHY"}};
  if (!remedy) return section;
  for (const Remedy::Shortfall& each : remedy->beyond_help)
    section.rows.push_back({each.domain, with_commas(each.pods), each.reason});
  return section;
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

std::string describe_surges(const PoolUpgrade& pool) {
  if (!pool.least_surge_alone || pool.least_surge_alone >= pool.least_surge) return describe_surge(pool.least_surge);
  return fmt::format("{}, or {} with none unavailable", describe_surge(pool.least_surge),
                     describe_surge(pool.least_surge_alone));
}

std::string describe_least_surge(std::int64_t surge, const Portion& unavailable) {
  const std::string start = fmt::format("The least surge that works is {}", with_commas(surge));
  if (unavailable.number == 0) return start + (surge == 0 ? ", with --max-unavailable 1." : ".");
  return fmt::format("{}, with --max-unavailable {}{}.", start, unavailable.number,
                     unavailable.is_percentage ? "%" : "");
}

std::string_view describe_kind(Obstacle::Kind kind) {
  constexpr std::array kWords = {"budget", "local volume", "pinned pod", "bare pod", "not replaced", "no room"};
  return kWords.at(static_cast<std::size_t>(kind));
}

/// One row for each budget, claim or workload.
Section sum_up_obstacles(const UpgradeAnswer& answer) {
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
  Section section{"Obstacles", {"OBSTACLE", "NAME", "PODS", "FIRST ON", "WHY"}};
  for (const auto& [turn, sum] : in_turn) {
    section.rows.push_back({std::string(describe_kind(sum.first->kind)), sum.first->subject, with_commas(sum.pods),
                            sum.first->move.from, sum.first->move.reason});
  }
  return section;
}

/// Those with the most obstacles come first.
Section pools_of(const UpgradeAnswer& answer) {
  std::vector<const PoolUpgrade*> pools;
  for (const PoolUpgrade& pool : answer.pools) pools.push_back(&pool);
  std::ranges::stable_sort(pools, std::greater(), [](const PoolUpgrade* pool) { return pool->obstacles.size(); });
  Section section{"Pools", {"POOL", "NODES", "SURGE", "UNAVAILABLE", "WAVES", "EVICTIONS", "OBSTACLES", "LEAST SURGE"}};
  for (const PoolUpgrade* pool : pools) {
    section.rows.push_back({pool->name, with_commas(pool->nodes), with_commas(pool->surge),
                            with_commas(pool->unavailable), with_commas(pool->waves.size()),
                            with_commas(pool->evictions()), with_commas(pool->obstacles.size()),
                            describe_surges(*pool)});
  }
  return section;
}

Section waves_of(std::span<const PoolUpgrade> pools) {
  Section section{"Waves", {"POOL", "WAVE", "EVICTIONS", "ROUNDS", "NODES"}};
  for (const PoolUpgrade& pool : pools) {
    for (const Wave& wave : pool.waves) {
      section.rows.push_back({pool.name, with_commas(&wave - pool.waves.data() + 1), with_commas(wave.evictions),
                              with_commas(wave.rounds), fmt::to_string(fmt::join(wave.nodes, ", "))});
    }
  }
  return section;
}

Section obstacles_in(const PoolUpgrade& pool) {
  Section section{"Obstacles in " + pool.name, {"POD", "WAVE", "NODE", "OBSTACLE", "WHY"}};
  for (const Obstacle& each : pool.obstacles) {
    section.rows.push_back(
        {each.move.pod, with_commas(each.wave), each.move.from, std::string(describe_kind(each.kind)),
         each.move.reason + (each.move.to.empty() ? "" : " It goes to " + each.move.to + " later.")});
  }
  return section;
}

}  // namespace

std::string headline_of(const SurviveAnswer& answer) {
  const std::size_t all = answer.losses.size();
  const std::string what =
      answer.each == kEachNode ? counted(all, "node") : fmt::format("{} of {}", counted(all, "value"), answer.each);
  if (answer.passes()) return fmt::format("Yes: the cluster survives the loss of any one of {}.", what);
  const Loss& worst = answer.losses.front();
  return fmt::format("No: the cluster does not survive the loss of {} of {}. Losing {} strands {}{}.",
                     with_commas(answer.failures()), what, short_name_of(answer, worst), counted(worst.stranded, "pod"),
                     worst.displaced > 0 ? fmt::format(", and displaces {} more", with_commas(worst.displaced)) : "");
}

void write_table(const Repeated<SurviveAnswer>& repeated, bool lists_all, io::Output& out) {
  const SurviveAnswer& answer = repeated.answer;
  ShortTables tables(lists_all, out);
  out.print("{}\n", headline_of(answer));
  if (answer.remedy) out.print("{}\n", describe_remedy(*answer.remedy));
  out.print("\n");
  write_table(repeated.luck, out);
  tables.write(losses_of(answer), 8);
  for (const Loss& loss : std::span(answer.losses).first(lists_all ? answer.losses.size() : 1)) {
    if (loss.workloads.empty() && loss.volumes.empty() && loss.harmed() == 0) continue;
    out.print("Without {}:\n\n", name_of_domain(answer, loss.name));
    tables.write(workloads_hit_by(loss));
    tables.write(budgets_broken_by(loss), 3);
    tables.write(claims_cut_off_by(loss), 3);
    if (lists_all) tables.write(pods_harmed_by(loss));
  }
  tables.write(losses_beyond_help(answer.remedy), 3);
  tables.write_footer(answer.pending);
}

io::Report report_of(const Repeated<SurviveAnswer>& repeated) {
  const SurviveAnswer& answer = repeated.answer;
  const Loss& worst = answer.losses.front();
  io::Report report{
      .verdict = io::Report::verdict_of(answer.passes()),
      .answer = headline_of(answer) + (answer.remedy ? ' ' + describe_remedy(*answer.remedy) : ""),
      .cards = {{with_commas(answer.losses.size() - answer.failures()),
                 fmt::format("of {} survived", counted(answer.losses.size(), "loss", "es"))},
                {with_commas(worst.stranded), "stranded at worst"},
                {with_commas(worst.workloads_at_zero()), "workloads at zero then"},
                {with_commas(worst.volumes.size()), "volumes cut off then"}},
      .sections = {losses_of(answer), workloads_hit_by(worst), budgets_broken_by(worst), claims_cut_off_by(worst),
                   losses_beyond_help(answer.remedy), section_on(answer.pending)},
      .states = {{"Before", answer.before}, {"Without " + short_name_of(answer, worst), answer.after}},
      .label = answer.each == kEachNode ? "" : answer.each};
  return with_luck(std::move(report), repeated.luck);
}

std::string headline_of(const UpgradeAnswer& answer) {
  const std::optional<std::int64_t> least = answer.least_surge();
  const std::string work = fmt::format("Replacing {} takes {} and {}.", counted(answer.nodes(), "node"),
                                       counted(answer.waves(), "wave"), counted(answer.evictions(), "eviction"));
  const std::size_t hopeless = std::ranges::count_if(answer.pools, [](const auto& pool) { return !pool.least_surge; });
  const std::string surge = least ? describe_least_surge(*least, answer.settings.unavailable)
                                  : fmt::format("No surge would help {}.", counted(hopeless, "pool"));
  if (answer.passes()) return fmt::format("Yes: the upgrade goes through. {} {}", work, surge);
  return fmt::format("No: the upgrade is blocked in {} of {}. {} {}", with_commas(answer.blocked_pools()),
                     counted(answer.pools.size(), "pool"), surge, work);
}

void write_table(const Repeated<UpgradeAnswer>& repeated, bool lists_all, io::Output& out) {
  const UpgradeAnswer& answer = repeated.answer;
  ShortTables tables(lists_all, out);
  out.print("{}\n\n", headline_of(answer));
  write_table(repeated.luck, out);
  tables.write(pools_of(answer), 8);
  tables.write(sum_up_obstacles(answer), 8);
  for (const PoolUpgrade& pool : answer.pools) {
    if (lists_all || answer.pools.size() == 1) tables.write(waves_of({&pool, 1}));
    if (lists_all) tables.write(obstacles_in(pool));
  }
  tables.write_footer(answer.pending);
}

io::Report report_of(const Repeated<UpgradeAnswer>& repeated) {
  const UpgradeAnswer& answer = repeated.answer;
  io::Report report{
      .verdict = io::Report::verdict_of(answer.passes()),
      .answer = headline_of(answer),
      .cards = {{with_commas(answer.blocked_pools()),
                 fmt::format("of {} blocked", counted(answer.pools.size(), "pool"))},
                {with_commas(answer.waves()), "waves"},
                {with_commas(answer.evictions()), "evictions"},
                {describe_surge(answer.least_surge()), "least surge"}},
      .sections = {pools_of(answer), sum_up_obstacles(answer), waves_of(answer.pools), section_on(answer.pending)},
      .states = {{"Before", answer.before}, {"After", answer.after}},
      .label = answer.settings.label};
  return with_luck(std::move(report), repeated.luck);
}

}  // namespace stowage::whatif
