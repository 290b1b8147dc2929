// Run folders: made without overwriting, written as a run goes, and opened again.
#pragma once

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

/// A name inside `parent` from the date, the time and the model.
std::filesystem::path dated_folder(const std::filesystem::path& parent, std::string_view model,
                                   std::string_view suffix = {});

/// With any above it. It may exist. Throws `InputError`.
void make_folder(const std::filesystem::path& folder);

/// Makes a new folder in `parent`, named after the recipe, and saves the run there with its steps.
/// A `name` is taken as it is, and a run that has it already is left alone. Throws `InputError`.
std::filesystem::path create_run(const std::filesystem::path& parent, RunRecord run,
                                 const std::string& name = {});

/// The same for several, whose folders it fills in. However the process ends, `parent` then holds
/// all of them or none.
void create_runs(const std::filesystem::path& parent, std::span<RunRecord> runs);

/// Another process is training in the folder.
class FolderInUse : public InputError {
 public:
  using InputError::InputError;
};

/// A run's folder, which no other process can write to while this lives.
class RunFolder {
 public:
  /// Throws `FolderInUse`, or another `InputError`.
  explicit RunFolder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path weights_path() const { return path_ / "weights.safetensors"; }
  std::filesystem::path checkpoint_path() const { return path_ / "checkpoint.safetensors"; }

  /// Makes these steps and probes all that the folder holds. Appending needs it first.
  void start_from(const RunRecord& run);
  /// The row is with the system when this returns, so it survives a killed process.
  void append(const StepMetrics& metrics);
  void append(const Probe& probe);
  /// Makes the rows survive a power cut too.
  void sync();

  /// Replaces run.json and the samples.
  void save(const RunRecord& run) const;

 private:
  std::filesystem::path path_;
  FileLock lock_;
  Task task_ = Task::Classification;
  std::optional<OutputFile> metrics_, probes_;
};

bool holds_run(const std::filesystem::path& folder);

/// These throw `InputError`.
RunRecord open_run(const std::filesystem::path& folder);
/// One run's folder, or all the runs inside a folder, oldest first.
std::vector<RunRecord> open_runs(const std::filesystem::path& folder);
/// Only those inside, of which there may be none.
std::vector<RunRecord> runs_inside(const std::filesystem::path& folder);

}  // namespace mantissa
