#include "kube/snapshot.h"

#include "cli/commands.h"
#include "cli/terminal.h"

namespace stowage::cli {

ExitStatus SnapshotCommand::run() const {
  Warnings warnings;
  std::vector<io::CustomObject> descriptions;
  io::read_input(kinds, {}, warnings, 1, {.operators = {.shared_objects = &descriptions}});
  kube::Credentials credentials(kube::find_access(kubeconfig, context));
  kube::Client client(credentials);
  std::size_t objects = 0;
  io::write_file(path, [&](io::Output& out) {
    objects = kube::write_snapshot(client, {descriptions, runs_cron_jobs}, out, warnings);
  });
  print_warnings(warnings);
  print_message("written", io::counted(objects, "object") + " of " + credentials.access().endpoint.server);
  return kSuccess;
}

}  // namespace stowage::cli
