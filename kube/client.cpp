#include "kube/client.h"

#include <absl/strings/str_replace.h>
#include <curl/curl.h>
#include <fmt/format.h>

#include "io/read/json_parser.h"
#include "model/errors.h"
#include "serve/address.h"

namespace stowage::kube {
namespace {

long milliseconds_in(Duration duration) { return std::chrono::ceil<std::chrono::milliseconds>(duration).count(); }

std::string take_text(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
  return text != nullptr ? text : "";
}

std::string part_of(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  return take_text(text);
}

void set_blob(CURL* easy, CURLoption option, const std::string& text) {
  curl_blob blob{const_cast<char*>(text.data()), text.size(), CURL_BLOB_COPY};
  if (!text.empty()) curl_easy_setopt(easy, option, &blob);
}

long number_from(CURL* easy, CURLINFO what) {
  long number = 0;
  curl_easy_getinfo(easy, what, &number);
  return number;
}

std::size_t append_to(char* data, std::size_t, std::size_t size, void* text) {
  static_cast<std::string*>(text)->append(data, size);
  return size;
}

}  // namespace

std::string read_json(std::string text, const io::ObjectVisitor& visit) {
  io::Source source{"the API server's answer", std::move(text)};
  try {
    io::parse_json(source, visit);
    return "";
  } catch (const InputError& error) {
    return error.what();
  } catch (const io::FieldError& error) {
    return fmt::format("{}: {} {}", source.name, error.missing_key, error.problem);
  }
}

std::string url_escaped(std::string_view text) {
  return text.empty() ? "" : take_text(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

std::string Response::describe() const {
  if (status == 0) return failure;
  std::string message = body.substr(0, std::min<std::size_t>(body.find('\n'), 200));
  read_json(body, [&](io::Field answer, io::ListType) { message = answer["message"].text_or(message); });
  return fmt::format("{} (HTTP {}){}{}", message, status, failure.empty() ? "" : "; ", failure);
}

struct Client::Transfer {
  struct TextList : std::unique_ptr<curl_slist, void (*)(curl_slist*)> {
    TextList() : unique_ptr(nullptr, curl_slist_free_all) {}
    void add(const std::string& text) { reset(curl_slist_append(release(), text.c_str())); }
  };

  Request request;
  OnResponse on_response;
  OnData on_data;
  std::shared_ptr<const Identity> identity;
  Response response;
  std::optional<std::size_t> bytes_seen;  ///< By `on_data`, and left in the body.
  TextList headers;
  TextList routes;
  std::array<char, CURL_ERROR_SIZE> error{};
  std::unique_ptr<CURL, void (*)(CURL*)> easy{curl_easy_init(), curl_easy_cleanup};
};

Client::Client(Credentials& credentials)
    : credentials_(credentials), multi_(curl_multi_init(), [](void* multi) { curl_multi_cleanup(multi); }) {
  const Endpoint& endpoint = credentials.access().endpoint;
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, endpoint.server.c_str(), CURLU_DEFAULT_SCHEME) != CURLUE_OK)
    throw InputError(fmt::format("the server {} is not a URL", in_quotes(endpoint.server)));
  const std::string host = part_of(url.get(), CURLUPART_HOST);
  const std::string scheme = part_of(url.get(), CURLUPART_SCHEME);
  is_loopback_ = serve::Address{.host = host}.is_local();
  if (scheme != "https" && !(scheme == "http" && is_loopback_))
    throw InputError(fmt::format("the server {} must be reached by https", in_quotes(endpoint.server)));
  if (!endpoint.tls_name.empty()) {
    real_host_ = host;
    curl_url_set(url.get(), CURLUPART_HOST, endpoint.tls_name.c_str(), 0);
  }
  base_url_ = part_of(url.get(), CURLUPART_URL);
  if (base_url_.ends_with('/')) base_url_.pop_back();
  // kubectl lets a SOCKS proxy resolve the server's name.
  proxy_ = absl::StrReplaceAll(endpoint.proxy, {{"socks5://", "socks5h://"}});
  curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, 1024L);
}

Client::~Client() {
  for (const auto& [easy, transfer] : transfers_) curl_multi_remove_handle(multi_.get(), easy);
}

void Client::configure(Transfer& transfer) const {
  CURL* easy = transfer.easy.get();
  const Request& request = transfer.request;
  const Access& access = credentials_.access();
  curl_easy_setopt(easy, CURLOPT_URL, (base_url_ + request.path).c_str());
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method);
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "stowage");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, std::max(1L, milliseconds_in(request.timeout)));
  curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, request.needs_new_connection ? 1L : 0L);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, 10L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, 15L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, 3L);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer.error.data());
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, append_to);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer.response.body);
  if (!transfer.on_data && !is_loopback_) curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
  if (!proxy_.empty() || is_loopback_) {
    curl_easy_setopt(easy, CURLOPT_PROXY, proxy_.c_str());
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
  }
  if (!real_host_.empty()) transfer.routes.add("::" + real_host_ + ":");
  curl_easy_setopt(easy, CURLOPT_CONNECT_TO, transfer.routes.get());

  set_blob(easy, CURLOPT_CAINFO_BLOB, credentials_.authority());
  if (!credentials_.authority().empty()) {
    curl_easy_setopt(easy, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  }
  set_blob(easy, CURLOPT_SSLCERT_BLOB, transfer.identity->certificate);
  set_blob(easy, CURLOPT_SSLKEY_BLOB, transfer.identity->key);
  if (!transfer.identity->token.empty() && base_url_.starts_with("https:"))
    transfer.headers.add("Authorization: Bearer " + transfer.identity->token);
  for (const std::string& header : access.user.impersonation) transfer.headers.add(header);

  transfer.headers.add(fmt::format("Accept: {}", request.accepted_type));
  if (!request.body.empty()) {
    transfer.headers.add(fmt::format("Content-Type: {}", request.content_type));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.c_str());
  }
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer.headers.get());
}

void Client::send(Request request, OnResponse on_response, OnData on_data) {
  std::unique_ptr<Transfer> transfer(
      new Transfer{std::move(request), std::move(on_response), std::move(on_data), credentials_.current()});
  configure(*transfer);
  CURL* easy = transfer->easy.get();
  curl_multi_add_handle(multi_.get(), easy);
  transfers_.emplace(easy, std::move(transfer));
}

Response Client::call(Request request) {
  std::optional<Response> answer;
  send(std::move(request), [&](Response& response) { answer = std::move(response); });
  while (!answer) run_once(1s);
  return *std::move(answer);
}

void Client::run_once(Duration longest_wait) {
  if (!timers_.empty()) longest_wait = std::clamp(timers_.begin()->first - Clock::now(), Duration(), longest_wait);
  int count = 0;
  curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(milliseconds_in(longest_wait)), nullptr);
  curl_multi_perform(multi_.get(), &count);

  for (const auto& [easy, transfer] : transfers_) {
    std::string& text = transfer->response.body;
    if (!transfer->on_data || transfer->bytes_seen == text.size() || number_from(easy, CURLINFO_RESPONSE_CODE) != 200)
      continue;
    transfer->on_data(text);
    transfer->bytes_seen = text.size();
  }
  while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
    const auto finished = transfers_.extract(message->easy_handle);
    finish(*finished.mapped(), message->data.result);
  }
  for (const auto now = Clock::now(); !timers_.empty() && timers_.begin()->first <= now;)
    timers_.extract(timers_.begin()).mapped()();
}

void Client::finish(Transfer& transfer, int result) {
  CURL* easy = transfer.easy.get();
  Response& response = transfer.response;
  if (result == CURLE_OK) {
    response.status = static_cast<int>(number_from(easy, CURLINFO_RESPONSE_CODE));
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
    response.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, 600));
  } else {
    response.failure = transfer.error[0] != '\0' ? transfer.error.data() : curl_easy_strerror(CURLcode(result));
    response.was_sent = number_from(easy, CURLINFO_REQUEST_SIZE) > 0;
    response.is_tls_failure = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CERTPROBLEM ||
                              result == CURLE_SSL_CACERT_BADFILE;
  }
  if (response.status == 401) {
    credentials_.reject(*transfer.identity);
    response.failure = credentials_.fault();
  }
  curl_multi_remove_handle(multi_.get(), easy);
  transfer.on_response(response);
}

}  // namespace stowage::kube
