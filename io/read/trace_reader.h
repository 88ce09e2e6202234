// Reads the traces of docs/simulate.md. All of it throws InputError.
#pragma once

#include <string>
#include <vector>

#include "io/read/source.h"
#include "model/change.h"
#include "model/errors.h"
#include "simulate/trace.h"

namespace stowage::io {

/// Otherwise it is taken for Kubernetes objects.
bool is_table_of_jobs(const Source& source);

/// The Standard Workload Format, the output of sacct, or CSV.
simulate::Trace read_table_of_jobs(const Source& source, bool has_cluster, Warnings& warnings);

/// Whether it has one of the annotations of a job.
bool is_timed(Field object);
/// Notes a pod or a workload that has the annotations of a job. Throws FieldError instead.
void note_timed_object(const Change& change, Field object, simulate::Trace& trace);

/// Once all are noted: their arrivals must all be dates, or all be durations.
void require_one_clock(const simulate::Trace& trace, const std::string& source);

/// Their times must be of the sort that the trace's arrivals are.
std::vector<simulate::NodeEvent> read_node_events(const Source& source, const simulate::Trace& trace);

}  // namespace stowage::io
