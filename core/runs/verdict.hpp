// The runs compared in words.
#pragma once

#include "core/runs/run_comparison.hpp"

namespace mantissa {

inline constexpr std::size_t longest_verdict_paragraph = 400;

/// Empty until some run has ended. One that is too long for a paragraph has a line a sentence.
std::string verdict_on(std::span<const RunRecord> runs, std::span<const RunComparison> comparisons);

/// For runs that have no warning: what was looked at, and what was not.
std::string evidence_without_warning(std::span<const RunRecord> runs);

/// `loses its updates`
std::string_view harm_of(FindingKind kind);

}  // namespace mantissa
