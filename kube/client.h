#pragma once

#include <functional>
#include <map>

#include "io/read/source.h"
#include "io/write/json.h"
#include "kube/credentials.h"

namespace stowage::kube {

using io::Json;

inline constexpr const char* kMergePatch = "application/merge-patch+json";
inline constexpr const char* kProtobuf = "application/vnd.kubernetes.protobuf";
inline constexpr const char* kStrategicPatch = "application/strategic-merge-patch+json";

struct Request {
  const char* method = "GET";
  std::string path;
  std::string body;
  const char* content_type = "application/json";
  Duration timeout = 1min;
  bool needs_new_connection = false;  ///< After a failure, the idle ones may be dead too.
  const char* accepted_type = "application/json";
};

struct Response {
  int status = 0;  ///< 0 unless a whole answer came.
  std::string body;
  std::string failure;  ///< What went wrong on this side, if anything.
  bool was_sent = true;
  bool is_tls_failure = false;
  Duration retry_after{};

  bool ok() const { return status / 100 == 2; }
  /// Whether the server has certainly not acted, and the same request may do later.
  bool is_deferral() const { return !was_sent || status == 401 || status == 429; }
  /// Whether the server has certainly not acted, and will not.
  bool is_refusal() const { return status / 100 == 4 && status != 408 && !is_deferral(); }
  std::string describe() const;
};

/// Visits the documents of an answer. Returns what is wrong with it, or nothing.
std::string read_json(std::string text, const io::ObjectVisitor& visit);

std::string url_escaped(std::string_view text);

/// Requests to an API server over a pool of connections, and timers, all served by one thread in `run_once`. Callbacks
/// that have not run when it is destroyed never do.
class Client {
 public:
  using OnResponse = std::function<void(Response&)>;
  /// Takes what it can from the front of the text. It is also called once when the stream opens.
  using OnData = std::function<void(std::string&)>;

  /// Throws InputError if the server's address will not do.
  explicit Client(Credentials& credentials);
  ~Client();

  void send(Request request, OnResponse on_response, OnData on_data = {});
  /// Serves everything until this one is answered.
  Response call(Request request);
  void after(Duration delay, std::function<void()> act) { timers_.emplace(Clock::now() + delay, std::move(act)); }

  void run_once(Duration longest_wait);

 private:
  struct Transfer;

  void configure(Transfer& transfer) const;
  void finish(Transfer& transfer, int result);

  Credentials& credentials_;
  std::string base_url_;
  std::string proxy_;
  std::string real_host_;  ///< Set if the URL has the name in the certificate instead.
  bool is_loopback_ = false;
  std::unique_ptr<void, void (*)(void*)> multi_;
  std::map<void*, std::unique_ptr<Transfer>> transfers_;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
};

}  // namespace stowage::kube
