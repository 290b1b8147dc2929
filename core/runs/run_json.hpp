// run.json, and the summaries that `--json` prints.
#pragma once

#include <span>

#include "core/runs/cell.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

inline constexpr int run_format_version = 1;

/// Everything but the steps, the probes and the samples.
std::string run_to_json(const RunRecord& run);

/// Leaves out the metrics that follow from the steps. Throws `InputError` for a damaged file or
/// a newer format.
RunRecord read_run_json(const std::filesystem::path& path);

/// probes.jsonl has one of these a probe, and is absent if there is none.
std::string probe_line(const Probe& probe);

struct ProbesFile {
  std::vector<Probe> probes;  ///< Without those whose lines are damaged.
  std::string fault;          ///< A clause on the first of those.
};

ProbesFile parse_probes(std::string_view text, bool may_be_cut);
/// `may_be_cut` allows a last line that is cut short, as a killed process leaves it. Throws
/// `InputError` if the file cannot be read at all.
ProbesFile read_probes(const std::filesystem::path& path, bool may_be_cut);

std::string summaries_to_json(std::span<const RunRecord> runs);

/// An entry a cell: its settings, and the summary of its run, which may be null.
std::string cells_to_json(std::span<const Cell> cells, std::span<const RunRecord* const> runs);

}  // namespace mantissa
