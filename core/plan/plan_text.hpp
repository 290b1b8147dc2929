// A plan as tables and sentences, the same in the window and on a terminal.
#pragma once

#include "core/base/text_table.hpp"
#include "core/run/plan.hpp"

namespace mantissa {

/// A row a recipe.
TextTable capacity_table(const Plan& plan);
TextTable breakdown_table(const Plan& plan);
/// A row a layer, and their total.
TextTable layer_table(const Plan& plan);

/// `11.0 GiB on GeForce GTX 1080 Ti`
std::string room_text(const Plan& plan);

/// The settings, and what kind of figures these are.
std::string caption_for(const Plan& plan);

/// What sets each recipe's speed, and which batch does not fit.
std::vector<std::string> notes_on(const Plan& plan);

}  // namespace mantissa
