// The runs compared in one paragraph.
#pragma once

#include "core/analysis/run_comparison.hpp"

namespace mantissa {

/// Empty until some run has ended.
std::string verdict_on(std::span<const RunRecord> runs, std::span<const Standing> standings);

/// `loses its updates`
std::string_view harm_of(FindingKind kind);

}  // namespace mantissa
