// survive and upgrade.
#include "io/write/disruptions.h"

#include "cli/commands.h"
#include "cli/give.h"
#include "cli/verification.h"

namespace stowage::cli {
namespace {

/// Gives the answer of `ask(input, options, warnings)` under each seed.
template <class Ask>
ExitStatus rehearse(const DisruptionCommand& command, Input input, std::string_view verb, std::string_view noun,
                    Warnings& warnings, Ask ask) {
  Verification verification;
  const auto verify = [&](const host::Placement& placement) { verification.check(placement); };
  std::optional<ProgressBar> bar(std::in_place, verb, noun);
  std::uint32_t begun = 0;
  const auto repeated =
      whatif::ask_under_seeds(command.trials, command.options, warnings, [&](const auto& seeded, Warnings& own) {
        whatif::DisruptionOptions options{{seeded}, command.settles, command.lists_all};
        if (command.verify) options.rehearsal.check = verify;
        options.report_progress = [&](std::uint64_t done, std::uint64_t total) {
          bar->update((begun - 1) * total + done, command.trials * total);
        };
        return ask(++begun == command.trials ? std::move(input) : Input(input), options, own);
      });
  bar.reset();
  if (command.verify && !verification.report()) return kFailure;
  return give_and_report(
      repeated, repeated.answer.passes(), {}, command, warnings, [&] { return report_of(repeated); },
      command.lists_all);
}

}  // namespace

ExitStatus SurviveCommand::run() const {
  Warnings warnings;
  Input input = read(warnings);
  std::optional<Cluster> shapes;
  if (!templates.empty()) shapes = io::read_input(templates, {}, warnings, options.threads).cluster;
  return rehearse(*this, std::move(input), "Losing", "domain", warnings,
                  [&](Input given, const whatif::DisruptionOptions& how, Warnings& own) {
                    return whatif::survive(std::move(given), each, shapes ? &*shapes : nullptr, how, own);
                  });
}

ExitStatus UpgradeCommand::run() const {
  Warnings warnings;
  return rehearse(*this, read(warnings), "Replacing", "node", warnings,
                  [&](Input given, const whatif::DisruptionOptions& how, Warnings& own) {
                    return whatif::upgrade(std::move(given), {label, surge, unavailable}, how, own);
                  });
}

}  // namespace stowage::cli
