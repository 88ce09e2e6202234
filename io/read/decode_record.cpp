#include "io/read/decode_record.h"

#include "io/read/decode_devices.h"
#include "io/read/decode_groups.h"
#include "io/read/decode_node_pool.h"
#include "io/read/decode_objects.h"
#include "io/read/decode_pod_spec.h"
#include "io/read/decode_policy.h"
#include "io/read/decode_queues.h"
#include "io/read/decode_storage.h"
#include "io/read/decode_topology.h"

namespace stowage::io {
namespace {

template <class T>
Record decode_alternative(Field object) {
  return decode_as(As<T>(), object);
}

template <class... T>
constexpr auto decoders_of(As<std::variant<T...>> /*record*/) {
  return std::array{&decode_alternative<T>...};
}

}  // namespace

Record decode_record(Field object, std::size_t record_kind) {
  static constexpr auto kDecoders = decoders_of(As<Record>());
  return kDecoders.at(record_kind)(object);
}

}  // namespace stowage::io
