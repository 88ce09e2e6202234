#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "io/read/document.h"

namespace stowage::io {

inline constexpr std::string_view kWorkloadKind = "WorkloadKind";

bool is_workload_kind(std::string_view group, std::string_view kind);
/// Whether a WorkloadKind may describe it.
bool may_be_described(std::string_view group, std::string_view kind);

/// A WorkloadKind, or an object that one may describe. It is kept until all of the input has been read, since what it
/// needs may come later.
class CustomObject {
 public:
  CustomObject(Field object, std::string_view api_version, std::string_view kind);

  /// It lasts as long as a copy of this object does.
  Field root() const;
  std::string_view group() const { return std::string_view(api_version).substr(0, api_version.find('/')); }
  /// As an InputError's message.
  std::string explain(const FieldError& error) const { return root().explain(error, source, subject); }

  std::string api_version;
  std::string kind;
  // For messages.
  std::string source;
  std::string subject;

  std::uint64_t position = 0;  ///< That of the next pod or workload.
  bool is_gathered = false;    ///< From a support bundle or a must-gather.

 private:
  struct Copy;

  std::shared_ptr<const Copy> copy_;
};

}  // namespace stowage::io
