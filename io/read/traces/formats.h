// The formats of a table of jobs. All of it throws InputError.
#pragma once

#include "io/read/source.h"
#include "io/read/table_text.h"
#include "model/errors.h"
#include "simulate/trace.h"

namespace stowage::io {

/// Whether it starts like a file in the Standard Workload Format.
bool is_swf(const Source& source);
simulate::Trace read_swf(const Source& source, bool has_cluster, Warnings& warnings);

// These tables have read their headers.
simulate::Trace read_sacct(TableText table, Warnings& warnings);
simulate::Trace read_csv(TableText table, Warnings& warnings);

}  // namespace stowage::io
