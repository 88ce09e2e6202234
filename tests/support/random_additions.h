// Each of these adds one family of rules to a random cluster, whose pods are labelled `app` with their workload's name.
#pragma once

#include "model/cluster.h"
#include "tests/support/dice.h"

namespace stowage::test {

/// Fuller nodes, priorities, start times, disruption budgets, mirror pods and nominations.
void add_contention(Cluster& cluster, Dice& dice);

/// Claims in every state, pools of volumes, attach limits, storage capacity and in-line disks.
void add_volumes(Cluster& cluster, Dice& dice);

/// Local and network-attached devices with every feature, and claims in every state.
void add_devices(Cluster& cluster, Dice& dice);

void add_gangs(Cluster& cluster, Dice& dice);

/// Gives pod sets to the gangs that there are, and makes gangs without group objects of other workloads.
void add_topology(Cluster& cluster, Dice& dice);

/// Cards, pods that ask for shares of them in any scheme's way, and a policy.
void add_shared_gpus(Cluster& cluster, Dice& dice);

}  // namespace stowage::test
