#include "serve/grpc_server.h"

#include <map>

#include <absl/synchronization/mutex.h>
#include <fmt/format.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/method_handler.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "io/wire/limits.h"

namespace stowage::serve {
namespace {

/// gRPC would replace the socket of a server that is still running.
bool has_listener(const std::string& socket_path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const bool connects =
      connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 || errno == EAGAIN;
  close(probe);
  return connects;
}

std::shared_ptr<grpc::ServerCredentials> credentials_for(const std::optional<MutualTls>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls->client_authority;
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificate});
  return grpc::SslServerCredentials(options);
}

}  // namespace

/// Declares its method as generated code would, but on raw bytes: gRPC ends a stream at a message that it cannot parse,
/// and this one must go on.
class GrpcServer::Service final : public grpc::Service {
 public:
  using Stream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

  Service(io::StreamHandler& handler, CountStreams count_streams)
      : handler_(handler), count_streams_(std::move(count_streams)) {
    AddMethod(new grpc::internal::RpcServiceMethod(
        kExchangeMethod, grpc::internal::RpcMethod::BIDI_STREAMING,
        new grpc::internal::BidiStreamingHandler<Service, grpc::ByteBuffer, grpc::ByteBuffer>(&Service::exchange,
                                                                                              this)));
  }

  void end_idle_streams() {
    const std::scoped_lock lock(mutex_);
    is_draining_ = true;
    for (const auto& [context, is_busy] : is_busy_) {
      if (!is_busy) grpc_call_cancel_with_status(context->c_call(), GRPC_STATUS_UNAVAILABLE, kStopping, nullptr);
    }
  }

  std::unique_ptr<grpc::Server> server;

 private:
  static constexpr const char* kStopping = "the server is stopping";

  // If memory runs out the cluster may be half changed, so the process must end rather than this stream alone.
  grpc::Status exchange(grpc::ServerContext* context, Stream* stream) noexcept {
    {
      const std::scoped_lock lock(mutex_);
      if (is_draining_) return {grpc::UNAVAILABLE, kStopping};
      if (std::ssize(is_busy_) >= io::kMostStreams)
        return {grpc::RESOURCE_EXHAUSTED, fmt::format("the server has its limit of {} streams", io::kMostStreams)};
      is_busy_[context] = false;
      if (count_streams_) count_streams_(is_busy_.size());
    }
    // A write blocks until flow control lets it through, and no request is read meanwhile.
    const auto send = [&](std::string_view reply) {
      const grpc::Slice slice(reply.data(), reply.size());
      return stream->Write(grpc::ByteBuffer(&slice, 1));
    };
    for (grpc::ByteBuffer request; stream->Read(&request) && note_busy(context, true);) {
      grpc::Slice bytes;
      if (!request.TrySingleSlice(&bytes).ok() && !request.DumpToSingleSlice(&bytes).ok()) break;
      request.Clear();
      if (!handler_.handle({reinterpret_cast<const char*>(bytes.begin()), bytes.size()}, send) ||
          !note_busy(context, false))
        break;
    }
    const std::scoped_lock lock(mutex_);
    is_busy_.erase(context);
    if (count_streams_) count_streams_(is_busy_.size());
    return is_draining_ ? grpc::Status(grpc::UNAVAILABLE, kStopping) : grpc::Status::OK;
  }

  /// Returns false if the stream must end instead.
  bool note_busy(grpc::ServerContext* context, bool is_busy) {
    const std::scoped_lock lock(mutex_);
    is_busy_[context] = is_busy;
    return !is_draining_;
  }

  io::StreamHandler& handler_;
  CountStreams count_streams_;
  std::mutex mutex_;
  std::map<grpc::ServerContext*, bool> is_busy_;
  bool is_draining_ = false;
};

GrpcServer::GrpcServer(io::StreamHandler& handler, Address address, const std::optional<MutualTls>& tls,
                       CountStreams count_streams)
    : address_(std::move(address)), service_(std::make_unique<Service>(handler, std::move(count_streams))) {
  if (!address_.socket_path.empty() && has_listener(address_.socket_path)) {
    throw std::runtime_error(fmt::format("cannot listen on {}: another server does", address_.to_string()));
  }
  // Debian's Abseil leaves this debugging aid on, which slows each of gRPC's locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.RegisterService(service_.get());
  builder.AddListeningPort(address_.to_string(), credentials_for(tls), &address_.port);
  builder.SetMaxReceiveMessageSize(io::kMostMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // gRPC checks a message's size before it inflates it.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  // Frees the streams of a client whose machine has gone.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 120'000);
  // By default, gRPC drops a client that sends keepalives of its own more often than every five minutes.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);

  const std::string wanted = address_.to_string();
  service_->server = builder.BuildAndStart();
  if (!service_->server) {
    throw std::runtime_error(fmt::format("cannot listen on {}: it is in use or out of reach{}", wanted,
                                         tls ? ", or the TLS files are not PEM or do not match" : ""));
  }
  service_->server->GetHealthCheckService()->SetServingStatus("stowage.v1.Stowage", true);
}

GrpcServer::~GrpcServer() {
  drain({});
  service_->server.reset();
}

void GrpcServer::drain(std::chrono::seconds patience) {
  service_->server->GetHealthCheckService()->Shutdown();
  service_->end_idle_streams();
  service_->server->Shutdown(std::chrono::system_clock::now() + patience);
}

}  // namespace stowage::serve
