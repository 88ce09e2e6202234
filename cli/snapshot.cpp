#include "kube/snapshot.h"

#include "cli/commands.h"
#include "cli/terminal.h"

namespace stowage::cli {

ExitStatus SnapshotCommand::run() const {
  kube::Credentials credentials(kube::find_access(kubeconfig, context));
  kube::Client client(credentials);
  Warnings warnings;
  std::size_t objects = 0;
  io::write_file(path, [&](io::Output& out) { objects = kube::write_snapshot(client, out, warnings); });
  print_warnings(warnings);
  print_message("written", io::counted(objects, "object") + " of " + credentials.access().endpoint.server);
  return kSuccess;
}

}  // namespace stowage::cli
