// The subcommands. Each takes its parsed options and returns the exit status; main.cpp alone knows the flags.
#pragma once

#include <string>
#include <vector>

#include "bench/workloads.h"
#include "host/place.h"

namespace stowage::cli {

enum ExitStatus { kSuccess = 0, kSomePodsUnplaced = 1, kBadInput = 2, kFailure = 3 };

struct PlaceCommand {
  std::vector<std::string> inputs;
  std::string config;
  std::string format = "table";
  host::PlaceOptions options;
  bool verify = false;

  ExitStatus run() const;
};

struct GenerateCommand {
  std::string workload;
  bench::WorkloadSize size;

  ExitStatus run() const;
};

struct BenchCommand {
  std::vector<std::string> inputs;
  std::string config;
  std::string format = "table";
  bench::WorkloadSize size;
  std::vector<host::BackendKind> backends;
  int threads = 0;
  int repeats = 5;

  ExitStatus run() const;
};

}  // namespace stowage::cli
