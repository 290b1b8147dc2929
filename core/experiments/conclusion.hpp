// Fills a lesson's conclusion in from its runs and plans.
#pragma once

#include <span>

#include "core/experiments/lesson.hpp"

namespace mantissa {

/// A point whose expectation fails is said not to have shown. The runs must have their steps.
void conclude(Lesson& lesson, std::span<const RunRecord> runs, std::span<const CapacityPlan> plans);

/// Throws `InputError`, with a clause, for a mistake in any formula or name.
void check_conclusion(const Lesson& lesson);

}  // namespace mantissa
