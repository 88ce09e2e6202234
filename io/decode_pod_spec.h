#pragma once

#include "io/document.h"
#include "model/pod.h"

namespace stowage::io {

/// `status` is the pod's, which holds the state of a resize. It is absent for a template.
PodSpec decode_pod_spec(Field spec, Field status);

}  // namespace stowage::io
