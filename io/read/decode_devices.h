// Decodes the kinds of resource.k8s.io, in the forms of v1, v1beta2 and v1beta1. All throw FieldError.
#pragma once

#include <memory>

#include "io/read/decode_record.h"

namespace stowage::io {

/// Null if there are none.
std::shared_ptr<const PodResourceClaims> decode_pod_claims(Field spec, Field status);

DeviceClass decode_as(As<DeviceClass>, Field object);
ResourceSlice decode_as(As<ResourceSlice>, Field object);
ResourceClaim decode_as(As<ResourceClaim>, Field object);
ResourceClaimTemplate decode_as(As<ResourceClaimTemplate>, Field object);
DeviceTaintRule decode_as(As<DeviceTaintRule>, Field object);

/// For a claim whose spec cannot be read. It keeps its devices, and gives pods the fault if it needs any.
ResourceClaim decode_bare_claim(Field object, const std::string& fault);

/// Of a ResourceSlice that has been decoded.
bool has_binding_conditions(Field slice);

}  // namespace stowage::io
