// kube-scheduler breaks ties at random, so one run shows only one of the things that may happen.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "host/run/placement.h"

namespace stowage::whatif {

inline constexpr std::uint32_t kMostTrials = 1000;

/// A question's answers under several orders of ties.
struct Luck {
  struct Trial {
    std::optional<std::uint64_t> seed;  ///< Without one, ties go by node name.
    bool passes = false;
    std::string outcome;  ///< A few words, such as "3 pods stranded".
  };

  std::size_t passed() const;
  bool decides() const;

  std::vector<Trial> trials;
  std::size_t shown = 0;     ///< The first of the worst.
  bool is_yes_or_no = true;  ///< If not, the outcome is the answer.
};

/// The first trial has the given seed or none, and the others count on from there.
std::optional<std::uint64_t> seed_of_trial(std::optional<std::uint64_t> given, std::uint32_t trial);

/// Adds what `warnings` does not say yet, and each subject once.
void add_new_warnings(const Warnings& others, Warnings& warnings);

template <class Answer>
struct Repeated {
  Answer answer;  ///< That of `luck.shown`. It passes only if all do.
  Luck luck;
};

/// Calls `ask(options, warnings)` under each seed. Its answer has `bool passes()` and `std::string outcome()`.
template <class Ask, class Answer = std::invoke_result_t<Ask, const host::PlaceOptions&, Warnings&>>
Repeated<Answer> ask_under_seeds(std::uint32_t trials, const host::PlaceOptions& given, Warnings& warnings, Ask ask) {
  std::optional<Answer> shown;
  Luck luck;
  host::PlaceOptions options = given;
  for (std::uint32_t trial = 0; trial < trials; ++trial) {
    options.seed = seed_of_trial(given.seed, trial);
    Warnings own;
    Answer answer = ask(std::as_const(options), own);
    add_new_warnings(own, warnings);
    luck.trials.push_back({options.seed, answer.passes(), answer.outcome()});
    if (shown && (answer.passes() || !shown->passes())) continue;
    shown.emplace(std::move(answer));
    luck.shown = trial;
  }
  return {std::move(shown).value(), std::move(luck)};
}

/// What one trial of a question that is not answered by yes or no comes to.
struct Standing {
  bool passes = false;
  std::string outcome;
  std::vector<std::int64_t> costs;  ///< The weightiest first. More is worse.
};

/// Likewise for such a question. `judge(answer)` returns its `Standing`.
template <class Ask, class Judge, class Answer = std::invoke_result_t<Ask, const host::PlaceOptions&, Warnings&>>
Repeated<Answer> ask_for_the_worst(std::uint32_t trials, const host::PlaceOptions& given, Warnings& warnings, Ask ask,
                                   Judge judge) {
  std::optional<Answer> shown;
  std::pair<bool, std::vector<std::int64_t>> worst;
  Luck luck{.is_yes_or_no = false};
  host::PlaceOptions options = given;
  for (std::uint32_t trial = 0; trial < trials; ++trial) {
    options.seed = seed_of_trial(given.seed, trial);
    Warnings own;
    Answer answer = ask(std::as_const(options), trial == 0 ? warnings : own);
    add_new_warnings(own, warnings);
    Standing standing = judge(std::as_const(answer));
    luck.trials.push_back({options.seed, standing.passes, std::move(standing.outcome)});
    if (shown && std::pair(!standing.passes, standing.costs) <= worst) continue;
    worst = {!standing.passes, standing.costs};
    shown.emplace(std::move(answer));
    luck.shown = trial;
  }
  return {std::move(shown).value(), std::move(luck)};
}

}  // namespace stowage::whatif
