#pragma once

#include <memory>
#include <mutex>

#include "kube/clock.h"
#include "kube/kubeconfig.h"

namespace stowage::kube {

struct Identity {
  std::string token;
  std::string certificate;
  std::string key;
  Clock::time_point expiry = Clock::time_point::max();
};

/// Keeps a user's token and certificate fresh. Thread safe.
class Credentials {
 public:
  /// Throws InputError if they cannot be had.
  explicit Credentials(Access access);

  const Access& access() const { return access_; }
  const std::string& authority() const { return authority_; }

  /// May read files or run the plugin. If that fails, the last identity goes on being used.
  std::shared_ptr<const Identity> current();
  /// The server has refused this one.
  void reject(const Identity& refused);
  /// Why the last renewal failed, or nothing.
  std::string fault();

 private:
  Identity fetch() const;

  Access access_;
  std::string authority_;
  std::mutex mutex_;
  std::shared_ptr<const Identity> identity_;
  Clock::time_point fetched_;
  bool is_refused_ = false;
  std::string fault_;
};

}  // namespace stowage::kube
