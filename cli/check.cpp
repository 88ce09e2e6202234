#include "cli/check.h"

#include <algorithm>

#include "cli/report.h"
#include "cli/terminal.h"
#include "cli/verification.h"
#include "io/read/release_reader.h"
#include "io/write/check_writers.h"
#include "io/write/luck.h"
#include "io/write/plan_writers.h"

namespace stowage::cli {
namespace {

using CheckOutcome = whatif::Repeated<whatif::CheckAnswer>;

void write_check(const CheckCommand& command, const CheckOutcome& outcome, const Warnings& warnings, io::Output& out) {
  const auto& [answer, luck] = outcome;
  if (command.format == "markdown") return whatif::write_markdown(answer, luck, warnings, command.lists_all, out);
  if (command.format == "junit") return whatif::write_junit(answer, luck, warnings, out);
  if (command.format == "table") {
    whatif::write_table(answer, command.lists_all, out);
    return whatif::write_table(luck, out);
  }
  io::Json::Members members = whatif::members_of(answer);
  members.emplace_back("trials", whatif::json_of(luck));
  members.emplace_back("warnings", io::json_of(warnings));
  out.write_verbatim(io::Json::object(members).text() + '\n');
}

}  // namespace

ExitStatus CheckCommand::run() const {
  if (std::ranges::count(inputs, "-") + std::ranges::count(manifests, "-") > 1)
    throw InputError("standard input can hold the cluster or the manifests, but not both");
  Warnings warnings;
  io::ReleasedObjects objects(ns, runs_cron_jobs, settings.autoscaled_count);
  Release release = io::read_release(manifests, ns, objects, warnings);
  io::DetailsCollector collector(release);
  const auto inspect = [&](const Change& object, io::Field field) {
    collector.inspect(object, field);
    objects.inspect(object, field);
  };
  Input input = read(warnings, {inspect, objects.operator_options()});
  objects.add_to(release, input.cluster, collector.details(), warnings);

  std::uint32_t trial = 0;
  Verification verification;
  const CheckOutcome outcome = [&] {
    ProgressBar bar("Rolling out");
    whatif::CheckSettings own = settings;
    own.report_progress = [&](std::uint64_t done, std::uint64_t all) { bar.update(trial * all + done, trials * all); };
    return whatif::ask_under_seeds(trials, options, warnings, [&](const host::PlaceOptions& seeded, Warnings& said) {
      std::optional<Cluster> copy;
      Cluster& cluster = trial + 1 < trials ? copy.emplace(input.cluster) : input.cluster;
      whatif::CheckAnswer answer =
          whatif::check_release(cluster, input.profiles, release, collector.details(), own, seeded, said);
      ++trial;
      verification.placements += answer.verified_placements;
      std::ranges::copy(answer.violations, std::back_inserter(verification.violations));
      return answer;
    });
  }();
  print_warnings(warnings);
  if (strict) require_all_modelled(warnings);
  if (settings.verifies && !verification.report()) return kFailure;
  if (write_report(report, warnings, [&] { return with_luck(report_of(outcome.answer), outcome.luck); }))
    io::write_file("-", [&](io::Output& out) { write_check(*this, outcome, warnings, out); });
  return outcome.answer.passes() ? kSuccess : kSomePodsUnplaced;
}

}  // namespace stowage::cli
