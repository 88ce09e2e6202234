// The answers of `survive` and `upgrade`.
#pragma once

#include <string>

#include "io/write/json.h"
#include "io/write/report.h"
#include "whatif/seeds.h"
#include "whatif/survive.h"
#include "whatif/upgrade.h"

namespace stowage::whatif {

/// Unless `lists_all`, each fits on a screen.
void write_table(const Repeated<SurviveAnswer>& repeated, bool lists_all, io::Output& out);
void write_table(const Repeated<UpgradeAnswer>& repeated, bool lists_all, io::Output& out);

io::Json::Members members_of(const Repeated<SurviveAnswer>& repeated);
io::Json::Members members_of(const Repeated<UpgradeAnswer>& repeated);

io::Report report_of(const Repeated<SurviveAnswer>& repeated);
io::Report report_of(const Repeated<UpgradeAnswer>& repeated);

/// The sentences that the tables start with.
std::string headline_of(const SurviveAnswer& answer);
std::string headline_of(const UpgradeAnswer& answer);

}  // namespace stowage::whatif
