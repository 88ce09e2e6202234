#include <algorithm>
#include <charconv>
#include <new>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/terminal.h"

namespace stowage::cli {
namespace {

constexpr int kMostThreads = 1024;

const std::vector<std::string> kBackends(host::kBackendNames.begin(), host::kBackendNames.end());

host::BackendKind backend_named(const std::string& name) {
  return static_cast<host::BackendKind>(std::ranges::find(kBackends, name) - kBackends.begin());
}

/// CLI11's own conversion would take -1, and read 010 as 8.
template <class Seed>
void add_seed(CLI::App& app, Seed& seed, const std::string& description) {
  const auto store = [&seed](const std::string& text) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end != '\0')
      throw CLI::ValidationError("--seed", text + " is not a whole number from 0 up");
    seed = value;
  };
  app.add_option_function<std::string>("--seed", store, description)->type_name("N");
}

void add_threads(CLI::App& app, int& threads) {
  app.add_option("--threads", threads, "Threads for the cpu backend (default: one for each core)")
      ->check(CLI::Range(1, kMostThreads).description(""))
      ->type_name("N");
}

void add_format(CLI::App& app, std::string& format, const std::vector<std::string>& formats) {
  app.add_option("-o,--output", format, "Output format (default: table)")->check(CLI::IsMember(formats))->type_name("");
}

void add_config(CLI::App& app, std::string& config) {
  app.add_option("--config", config, "A KubeSchedulerConfiguration (default: kube-scheduler's own)")->type_name("FILE");
}

CLI::App* add_place(CLI::App& root, PlaceCommand& command) {
  CLI::App& app = *root.add_subcommand("place", "Say where each pending pod goes, or why it fits nowhere");
  app.add_option("input", command.inputs, "YAML or JSON files (gzip too), folders, or - for standard input")
      ->required()
      ->type_name("FILE");
  add_config(app, command.config);
  add_format(app, command.format, {"table", "json", "csv", "bindings"});
  app.add_option_function<std::string>(
         "--backend", [&](const std::string& name) { command.options.backend = backend_named(name); },
         "All give the same plan (default: auto)")
      ->check(CLI::IsMember(kBackends))
      ->type_name("");
  add_threads(app, command.options.threads);
  add_seed(app, command.options.seed, "Break ties in a repeatable random order instead of by node name");
  app.add_flag("--verify", command.verify, "Check the plan against every hard rule, independently of the engine");
  app.footer(R"(Examples:
  stowage place nodes.yaml manifests/
  kubectl get nodes,pods,rs,sts,rc,svc,ns -A -o json | stowage place - -o csv

Exit status: 0 if every pod is placed, 1 if some are not, 2 for bad input, 3 for any other failure.)");
  return &app;
}

int run(int argc, char** argv) {
  CLI::App app("stowage makes kube-scheduler's placement decisions, in bulk.", "stowage");
  app.set_version_flag("--version", "stowage " STOWAGE_VERSION);
  app.require_subcommand(0, 1);
  PlaceCommand place;
  const CLI::App* place_app = add_place(app, place);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
  if (place_app->parsed()) return place.run();
  std::fputs(app.help().c_str(), stderr);
  return kBadInput;
}

}  // namespace
}  // namespace stowage::cli

int main(int argc, char** argv) {
  using namespace stowage::cli;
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
