#include "controlplane/quota_tree.h"

#include <algorithm>

#include <gmpxx.h>

#include "model/quantity.h"

namespace stowage {
namespace {

using Fraction = mpq_class;

Fraction exactly(Amount amount) {
  return {(mpz_class(static_cast<std::uint64_t>(amount >> 64)) << 64) + static_cast<std::uint64_t>(amount)};
}

mpz_class floor_of(const Fraction& value) { return value.get_num() / value.get_den(); }

Amount whole_part(const Fraction& value) {
  const mpz_class whole = floor_of(value);
  return Amount{mpz_class(whole >> 64).get_ui()} << 64 | whole.get_ui();
}

std::optional<mpz_class> parse_digits(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  return mpz_class(text, 10);
}

class Division {
 public:
  Division(const Policy& policy, std::string_view resource, std::span<const QuotaClaim> claims)
      : groups_(policy.queues().size()),
        slot_(policy.settings().units.find(resource)->second),
        entitles_by_demand_(policy.entitles_by_demand()) {
    for (QueueId id = 0; id < groups_.size(); ++id) {
      const Policy::Branch& queue = policy.queues()[id];
      Group& group = groups_[id];
      group.queue = &queue;
      group.demand = exactly(claims[id].demand);
      group.kept = exactly(claims[id].kept);
      if (queue.share) group.share = Fraction(*queue.share, 10);
      if (queue.quota) group.quota = slots_in(*queue.quota, resource).value_or(0);
      group.guarantee = floor_of(slots_in(queue.guarantee, resource).value_or(0));
      if (const auto ceiling = slots_in(queue.ceiling, resource)) group.ceiling = floor_of(*ceiling);
      if (id != kRootQueue && queue.holder == id)
        groups_[policy.queues()[queue.parent_id].holder].children.push_back(&group);
    }
  }

  std::vector<QuotaAward> run(Amount pool) && {
    Group& root = groups_.front();
    raise_to_guarantees(root);
    entitle(root, exactly(pool));
    serve(root);
    round(root);
    restore_what_is_kept(root);
    std::vector<QuotaAward> awards;
    for (Group& group : groups_) {
      if (entitles_by_demand_ && &group != &root) group.own_part = group.entitlement = group.grant;
      awards.push_back({group.entitlement.get_d(), whole_part(group.grant), in_amounts(group.own_part),
                        in_amounts(group.entitlement)});
    }
    return awards;
  }

 private:
  struct Group {
    const Queue* queue = nullptr;
    std::vector<Group*> children;
    Fraction share, quota, guarantee, demand, kept;
    std::optional<Fraction> ceiling;
    Fraction entitlement, own_part, grant;
  };

  /// A child that borrows, or the group's own pods.
  struct Claimant {
    Group* child = nullptr;
    Fraction weight, want, received;
  };

  std::optional<Fraction> slots_in(const Amounts& amounts, std::string_view resource) const {
    const auto found = amounts.find(resource);
    return found != amounts.end() ? std::optional<Fraction>(exactly(found->second) / slot_) : std::nullopt;
  }

  Entitlement in_amounts(const Fraction& slots) const {
    const Fraction amount = slots * slot_;
    return {whole_part(amount), whole_part(amount) + (amount.get_den() == 1 ? 0 : 1)};
  }

  /// A guarantee is never lent, so it counts as demand. Returns that of the subtree.
  static Fraction raise_to_guarantees(Group& group) {
    Fraction below;
    for (Group* child : group.children) below += raise_to_guarantees(*child);
    group.demand = std::max(group.demand, Fraction(group.guarantee - below));
    return group.demand + below;
  }

  static void entitle(Group& group, const Fraction& offered) {
    const Fraction entitlement = std::min(offered, group.ceiling.value_or(offered));
    Fraction quotas;
    Fraction shares;
    for (const Group* child : group.children) {
      quotas += child->quota;
      shares += child->share;
    }
    const auto falls_short = [&](const Group* each) {
      return each->guarantee > 0 && each->share > 0 && (entitlement - quotas) * each->share < each->guarantee * shares;
    };
    // A share that would come to less than the guarantee gives way to that, as a quota.
    for (auto child = group.children.begin();
         (child = std::ranges::find_if(group.children, falls_short)) != group.children.end();) {
      quotas += (*child)->quota = (*child)->guarantee;
      shares -= std::exchange((*child)->share, 0);
    }
    const Fraction scale = quotas > entitlement ? Fraction(entitlement / quotas) : Fraction(1);
    const Fraction for_a_whole_share = (entitlement - quotas * scale) / std::max(shares, Fraction(1));
    group.own_part = group.entitlement = entitlement;
    for (Group* child : group.children) {
      entitle(*child, child->quota * scale + child->share * for_a_whole_share);
      group.own_part -= child->entitlement;
    }
  }

  static Fraction want_of(const Group& group) {
    Fraction want = group.demand - group.grant;
    for (const Group* child : group.children) {
      if (child->queue->borrows) want += want_of(*child);
    }
    return group.ceiling ? std::min(want, Fraction(*group.ceiling - granted_within(group))) : want;
  }

  static Fraction granted_within(const Group& group) {
    Fraction granted = group.grant;
    for (const Group* child : group.children) granted += granted_within(*child);
    return granted;
  }

  /// Those that want any.
  static std::vector<Claimant> claimants_of(const Group& group) {
    std::vector<Claimant> claimants = {{nullptr, group.own_part, group.demand - group.grant}};
    for (Group* child : group.children) {
      if (child->queue->borrows) claimants.push_back({child, child->entitlement, want_of(*child)});
    }
    std::erase_if(claimants, [](const Claimant& each) { return each.want == 0; });
    return claimants;
  }

  // Each of the next four returns what it hands up.

  static Fraction serve(Group& group) {
    group.grant = std::min(group.demand, group.own_part);
    Fraction surplus = group.own_part - group.grant;
    for (Group* child : group.children) surplus += serve(*child);
    return lend(group, surplus);
  }

  static Fraction lend(Group& group, Fraction surplus) {
    if (surplus == 0) return surplus;
    std::vector<Claimant> claimants = claimants_of(group);
    const auto weightless = std::ranges::partition(claimants, [](const Claimant& each) { return each.weight > 0; });
    for (Claimant& each : weightless) each.weight = 1;
    split({claimants.begin(), weightless.begin()}, surplus);
    split(weightless, surplus);
    pass_on(group, claimants, lend);
    return surplus;
  }

  static Fraction round(Group& group) {
    Fraction pool = group.grant - floor_of(group.grant);
    group.grant -= pool;
    for (Group* child : group.children) pool += round(*child);
    return deal(group, pool);
  }

  static Fraction deal(Group& group, Fraction pool) {
    if (pool < 1) return pool;
    std::vector<Claimant> claimants = claimants_of(group);
    std::ranges::sort(claimants, [](const Claimant& a, const Claimant& b) {
      if (a.weight != b.weight) return a.weight > b.weight;
      if (a.want != b.want) return a.want > b.want;
      return a.child != nullptr && (b.child == nullptr || a.child->queue->key < b.child->queue->key);
    });
    std::vector<Claimant*> wanting;
    for (Claimant& each : claimants) wanting.push_back(&each);
    for (std::size_t turn = 0; turn < wanting.size() && pool >= 1; ++turn, --pool) {
      if (++wanting[turn]->received < wanting[turn]->want) wanting.push_back(wanting[turn]);
    }
    pass_on(group, claimants, deal);
    return pool;
  }

  /// By weight, up to each one's want. Those that are soonest satisfied go first, so one pass does.
  static void split(std::span<Claimant> claimants, Fraction& surplus) {
    std::ranges::sort(claimants,
                      [](const Claimant& a, const Claimant& b) { return a.want * b.weight < b.want * a.weight; });
    Fraction weights;
    for (const Claimant& each : claimants) weights += each.weight;
    for (Claimant& each : claimants) {
      each.received = std::min(each.want, Fraction(surplus * each.weight / weights));
      surplus -= each.received;
      weights -= each.weight;
    }
  }

  static void pass_on(Group& group, const std::vector<Claimant>& claimants, Fraction (*divide)(Group&, Fraction)) {
    for (const Claimant& each : claimants) {
      if (each.child != nullptr) {
        divide(*each.child, each.received);
      } else {
        group.grant += each.received;
      }
    }
  }

  /// A remainder can fall to another queue than in the round before, although the first has used it. It keeps the
  /// slot, at the cost of whoever has gained most under the same ceiling. Returns the groups of the subtree.
  static std::vector<Group*> restore_what_is_kept(Group& group) {
    group.grant = std::max(group.grant, group.kept);
    std::vector<Group*> subtree = {&group};
    for (Group* child : group.children) std::ranges::copy(restore_what_is_kept(*child), std::back_inserter(subtree));
    const std::optional<Fraction> most = group.queue->borrows ? group.ceiling : group.entitlement;
    const auto gain_of = [](const Group* each) { return Fraction(each->grant - each->kept); };
    for (Fraction excess = most ? Fraction(granted_within(group) - *most) : Fraction(0); excess > 0;) {
      // Slots can be as small as a byte, so a large excess is not taken back one at a time.
      Group& gainer = *std::ranges::max(subtree, {}, gain_of);
      const Fraction step = std::max(Fraction(1), Fraction(floor_of(excess / Fraction(4096 * subtree.size()))));
      gainer.grant -= step;
      excess -= step;
    }
    return subtree;
  }

  std::vector<Group> groups_;
  std::int64_t slot_;
  bool entitles_by_demand_;
};

}  // namespace

std::optional<std::string> parse_share(std::string_view text) {
  constexpr std::int64_t kMostDigits = 64;
  if (std::ssize(text) > kMostDigits) return std::nullopt;
  const std::size_t mark = text.find_first_of("/eE");
  const std::string after(mark == std::string_view::npos ? "0" : text.substr(mark + 1));
  const bool is_quotient = mark != std::string_view::npos && text[mark] == '/';
  std::string digits(text.substr(0, mark));
  const std::optional<std::int64_t> exponent = is_quotient ? 0 : parse_integer(after);
  if (!exponent || *exponent < -kMostDigits || *exponent > kMostDigits) return std::nullopt;
  std::int64_t places = -*exponent;
  if (const std::size_t point = digits.find('.'); point != std::string::npos)
    places += std::ssize(digits.erase(point, 1)) - static_cast<std::int64_t>(point);
  if (digits.empty()) return std::nullopt;
  const auto zeros = [](std::int64_t count) { return std::string(std::max<std::int64_t>(count, 0), '0'); };
  const auto numerator = parse_digits(digits + zeros(-places));
  const auto denominator = parse_digits((is_quotient ? after : "1") + zeros(places));
  if (!numerator || !denominator || *denominator == 0 || *numerator > *denominator) return std::nullopt;
  return Fraction(Fraction(*numerator) / *denominator).get_str();
}

std::vector<QuotaAward> divide_pool(const Policy& policy, std::string_view resource, Amount pool,
                                    std::span<const QuotaClaim> claims) {
  return Division(policy, resource, claims).run(pool);
}

}  // namespace stowage
