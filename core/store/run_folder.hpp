// Run folders: made without overwriting, written as a run goes, and opened again.
#pragma once

#include "core/base/files.hpp"
#include "core/run/record.hpp"

namespace mantissa {

/// A name inside `parent` from the date, the time and the model.
std::filesystem::path dated_folder(const std::filesystem::path& parent, std::string_view model,
                                   std::string_view suffix = {});

class RunFolder {
 public:
  /// Makes a new folder in `parent`, named after the recipe. Throws `InputError` if it cannot.
  RunFolder(const std::filesystem::path& parent, const RunRecord& run);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path weights_path() const { return path_ / "weights.safetensors"; }

  /// The row is with the system when this returns, so it survives a killed process.
  void append(const StepMetrics& metrics);
  void append(const Probe& probe);
  std::vector<StepMetrics> steps() const;
  /// Replaces run.json and the samples.
  void save(const RunRecord& run) const;

 private:
  std::filesystem::path path_;
  Task task_;
  OutputFile metrics_;
  std::optional<OutputFile> probes_;
};

/// Opens one run's folder, or all the runs inside a folder, oldest first. Throws `InputError`.
std::vector<RunRecord> open_runs(const std::filesystem::path& folder);

}  // namespace mantissa
