#include <csignal>
#include <memory>
#include <new>
#include <string_view>

#include <absl/strings/str_replace.h>

#include "cli/question_flags.h"
#include "cli/self_description.h"
#include "cli/terminal.h"
#include "cli/tool_flags.h"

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
    app.final_callback([command, &result = status] { result = command->run(); });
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

/// CLI11 puts a colon between a value's type and its choices, even if the type has no name.
struct FormatterOfBareChoices : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return absl::StrReplaceAll(Formatter::make_option_opts(option), {{" :{", " {"}});
  }
};

int run(int argc, char** argv) {
  CLI::App app("", "stowage");
  app.formatter(std::make_shared<FormatterOfBareChoices>());
  app.set_version_flag("--version", "stowage " STOWAGE_VERSION "\nbackends: " STOWAGE_BACKENDS);
  app.require_subcommand(0, 1);
  ExitStatus status = kSuccess;
  add_commands(app, status);
  add_self_description(app, STOWAGE_VERSION);
  try {
    if (argc > 1 && std::string_view(argv[1]) == "help") {
      app.parse(fmt::format("{} --help", argc > 2 ? argv[2] : ""));
    } else {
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
