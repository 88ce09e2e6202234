#include <concepts>
#include <csignal>
#include <memory>
#include <new>
#include <string_view>

#include <absl/strings/str_replace.h>

#include "cli/question_flags.h"
#include "cli/self_description.h"
#include "cli/terminal.h"
#include "cli/tool_flags.h"
#include "model/spelling.h"

namespace stowage::cli {
namespace {

/// The commands under one heading of the help.
struct Task {
  CLI::App& root;
  ExitStatus& status;
  std::string heading;

  template <class Command>
  void add(const std::string& name, const std::string& description) const {
    const auto command = std::make_shared<Command>();
    CLI::App& app = *root.add_subcommand(name, description)->group(heading);
    describe(app, *command);
    app.final_callback([&, command, &result = status] {
      if constexpr (std::derived_from<Command, PlanningCommand>) command->stray_inputs = find_stray_inputs(app);
      result = command->run();
    });
  }
};

void add_commands(CLI::App& app, ExitStatus& status) {
  const Task placing{app, status, "Place pods"};
  placing.add<SnapshotCommand>("snapshot", "Write a cluster's scheduling state, and no secrets, to one file");
  placing.add<PlaceCommand>("place", "Say where each pending pod goes, or why it fits nowhere");
  placing.add<ExplainCommand>("explain", "Say why a pod is pending, or why it goes to its node");

  const Task changing{app, status, "Before you change a cluster"};
  changing.add<CheckCommand>("check", "Say whether a release would roll out, and what room it needs");
  changing.add<SurviveCommand>("survive", "Say whether the pods survive the loss of each zone, pool or node");
  changing.add<UpgradeCommand>("upgrade", "Say whether every node can be replaced, pool by pool");

  const Task planning{app, status, "Plan capacity and cost"};
  planning.add<CapacityCommand>("capacity", "Count how many more copies of a workload fit");
  planning.add<SizeCommand>("size", "Count the nodes to add so that every pod fits, or find their cheapest mix");
  planning.add<ConsolidateCommand>("consolidate", "Say which nodes can go or be replaced, and what that saves");

  const Task studying{app, status, "Study scheduling policies"};
  studying.add<CompareCommand>("compare", "Compare scheduler configurations on one cluster");
  studying.add<SimulateCommand>("simulate", "Replay jobs over time, and say who waits and how full the cluster runs");
  studying.add<GenerateCommand>("generate", "Make up a cluster, or a trace of jobs");
  studying.add<BenchCommand>("bench", "Measure placement throughput");

  const Task scheduling{app, status, "Run as a scheduler"};
  scheduling.add<KubeCommand>("kube", "Schedule a live cluster, and bind its pods");
  scheduling.add<ServeCommand>("serve", "Keep a cluster in memory, and place pods for another scheduler");
  scheduling.add<ConvertCommand>("convert", "Write Kubernetes files as a Protobuf stream file");
}

/// CLI11 puts a colon between a value's type and its choices, even if the type has no name. And its dots after a
/// repeatable flag read as if one flag took several values.
struct FlagFormatter : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    const char* dots = option->nonpositional() ? " (repeatable)" : " ...";
    return absl::StrReplaceAll(Formatter::make_option_opts(option), {{" :{", " {"}, {" ...", dots}});
  }
};

void require_command(const CLI::App& root, const std::string& word) {
  if (word.starts_with('-')) return;
  NearestWord nearest(word);
  for (const CLI::App* command : root.get_subcommands({})) {
    if (command->get_name() == word) return;
    nearest.consider(command->get_name());
  }
  nearest.consider("drain", "place --drain");
  nearest.consider("version", "--version");
  const std::string hint = nearest.hint();
  throw InputError(
      fmt::format("there is no command {}{}", in_quotes(word), hint.empty() ? "; --help lists them" : hint));
}

int run(int argc, char** argv) {
  CLI::App app("", "stowage");
  app.formatter(std::make_shared<FlagFormatter>());
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    return "stowage: error: " + CLI::FailureMessage::simple(failed, error);
  });
  app.set_version_flag("--version", "stowage " STOWAGE_VERSION "\nbackends: " STOWAGE_BACKENDS);
  app.require_subcommand(0, 1);
  ExitStatus status = kSuccess;
  add_commands(app, status);
  add_self_description(app, STOWAGE_VERSION);
  try {
    if (argc > 1 && std::string_view(argv[1]) == "help") {
      if (argc > 2) require_command(app, argv[2]);
      app.parse(fmt::format("{} --help", argc > 2 ? argv[2] : ""));
    } else {
      if (argc > 1) require_command(app, argv[1]);
      app.parse(argc, argv);
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
  if (!app.get_subcommands().empty()) return status;
  std::fputs(app.help().c_str(), stderr);
  return kBadInput;
}

}  // namespace
}  // namespace stowage::cli

int main(int argc, char** argv) {
  using namespace stowage::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, and is reported.
  try {
    return run(argc, argv);
  } catch (const stowage::InputError& error) {
    print_message("error", error.what());
    return kBadInput;
  } catch (const std::bad_alloc&) {
    print_message("error", "out of memory");
  } catch (const std::exception& error) {
    print_message("error", error.what());
  }
  return kFailure;
}
