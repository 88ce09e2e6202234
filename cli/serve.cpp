#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "io/read/config_reader.h"
#include "serve/grpc_server.h"
#include "serve/metrics.h"
#include "serve/stdio_server.h"

namespace stowage::cli {
namespace {

constexpr std::chrono::seconds kDrainPatience(20);

std::optional<serve::MutualTls> read_tls(const ServeCommand& command) {
  if (command.tls_certificate.empty()) return std::nullopt;
  const auto read_pem = [](const std::string& path) {
    std::string text = io::load(path).text;
    if (text.find("-----BEGIN ") == std::string::npos) throw InputError(path + ": is not a PEM file");
    return text;
  };
  return serve::MutualTls{read_pem(command.tls_certificate), read_pem(command.tls_key),
                          read_pem(command.tls_client_authority)};
}

serve::Address listening_address(const ServeCommand& command) {
  const serve::Address address = serve::Address::parse(command.listen, "--listen");
  if (address.is_local() || command.insecure || !command.tls_certificate.empty()) return address;
  throw InputError(fmt::format(
      "--listen: other machines could reach {}; give --tls-cert, --tls-key and --tls-client-ca, or --insecure",
      command.listen));
}

serve::Address metrics_address(const ServeCommand& command) {
  const serve::Address address = serve::Address::parse(command.metrics, "--metrics");
  if (!address.socket_path.empty()) throw InputError("--metrics: must be HOST:PORT");
  if (address.is_local() || command.insecure) return address;
  throw InputError(fmt::format("--metrics: other machines could reach {}, and it has no TLS; that needs --insecure",
                               command.metrics));
}

}  // namespace

ExitStatus ServeCommand::run() const {
  if (stdio) require_binary_output();
  const serve::Address address = listening_address(*this);
  const std::optional<serve::MutualTls> tls = read_tls(*this);
  Warnings warnings;
  std::vector<Profile> profiles = io::read_profiles(config, warnings).value_or(std::vector<Profile>(1));
  print_warnings(warnings);

  const serve::StopSignal stop;
  std::optional<serve::Metrics> exposed;
  if (!metrics.empty()) {
    exposed.emplace(metrics_address(*this));
    print_message("metrics", fmt::format("http://{}/metrics", exposed->address().to_string()));
  }
  bool has_told_of_fault = false;
  io::StreamHandler handler({backend, threads, seed, {}, gpu_policy}, std::move(profiles),
                            [&](const io::StreamHandler::Served& served) {
                              if (exposed) exposed->record(served);
                              if (served.status.device_fault.empty() || std::exchange(has_told_of_fault, true)) return;
                              print_message("warning", served.status.device_fault + "; going on with the CPU backend");
                            });
  if (stdio) {
    serve::serve_stdio(handler, stop);
    return kSuccess;
  }

  serve::GrpcServer server(handler, address, tls, [&](std::size_t streams) {
    if (exposed) exposed->set_open_streams(streams);
  });
  print_message("listening", server.address().to_string());
  stop.wait_for_input();
  server.drain(kDrainPatience);
  return kSuccess;
}

}  // namespace stowage::cli
