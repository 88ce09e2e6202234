#include "cli/commands.h"
#include "cli/terminal.h"
#include "io/stream/converter.h"
#include "io/stream/framing.h"
#include "io/write/output.h"

namespace stowage::cli {

ExitStatus ConvertCommand::run() const {
  require_binary_output();
  Warnings warnings;
  io::Converter converter(warnings);
  if (!config.empty()) converter.read_config(io::load(config));
  for (const std::string& path : inputs) converter.reader().read_path(path);
  const std::vector<std::string> requests = std::move(converter).finish({runs_cron_jobs});
  print_warnings(warnings);
  if (strict) require_all_modelled(warnings);

  io::Output out(stdout);
  for (const std::string& request : requests) out.write_verbatim(io::framed(request));
  out.flush();
  return kSuccess;
}

}  // namespace stowage::cli
