#include "kube/credentials.h"

#include "kube/exec_plugin.h"
#include "model/errors.h"

namespace stowage::kube {

Credentials::Credentials(Access access)
    : access_(std::move(access)),
      authority_(access_.endpoint.authority.read()),
      identity_(std::make_shared<Identity>(fetch())),
      fetched_(Clock::now()) {}

Identity Credentials::fetch() const {
  const User& user = access_.user;
  Identity identity{user.token.read(), user.certificate.read(), user.key.read(), Clock::now() + 1min};
  if (user.plugin && identity.token.empty() && identity.certificate.empty())
    identity = run_plugin(*user.plugin, access_.endpoint, authority_);
  if (identity.token.find_first_of("\r\n") != std::string::npos) throw InputError("the token has a line break");
  if (identity.certificate.empty() != identity.key.empty())
    throw InputError("a client certificate and its key must be given together");
  return identity;
}

std::shared_ptr<const Identity> Credentials::current() {
  const std::lock_guard lock(mutex_);
  if ((is_refused_ || Clock::now() >= identity_->expiry) && Clock::now() >= fetched_ + 1s) {
    try {
      identity_ = std::make_shared<Identity>(fetch());
      is_refused_ = false;
      fault_.clear();
    } catch (const InputError& error) {
      fault_ = error.what();
    }
    fetched_ = Clock::now();
  }
  return identity_;
}

void Credentials::reject(const Identity& refused) {
  const std::lock_guard lock(mutex_);
  is_refused_ |= &refused == identity_.get();
}

std::string Credentials::fault() {
  const std::lock_guard lock(mutex_);
  return fault_;
}

}  // namespace stowage::kube
