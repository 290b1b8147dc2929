// Run folders: made without overwriting, written as a run goes, and opened again.
#pragma once

#include "core/base/error.hpp"
#include "core/base/locks.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

inline constexpr const char* run_file = "run.json";
inline constexpr const char* metrics_file = "metrics.csv";
inline constexpr const char* probes_file = "probes.jsonl";
inline constexpr const char* samples_file = "samples.png";
inline constexpr std::array archive_files{"model.pt2", "discriminator.pt2"};
inline constexpr const char* lock_file = ".lock";
inline constexpr const char* weights_file = "weights.safetensors";
inline constexpr const char* checkpoint_file = "checkpoint.safetensors";

/// A name inside `parent` from the date, the time and the model.
std::filesystem::path dated_folder(const std::filesystem::path& parent, std::string_view model,
                                   std::string_view suffix = {});

/// With any above it. It may exist. Throws `InputError`.
void make_folder(const std::filesystem::path& folder);

/// Makes a new folder in `parent`, named after the recipe, and saves the run there with its steps.
/// A `name` is taken as it is, and a run that has it already is left alone. Throws `InputError`.
std::filesystem::path create_run(const std::filesystem::path& parent, RunRecord run,
                                 const std::string& name = {});

/// The same for the runs of one comparison, whose folders and weights' fingerprints it fills in.
/// However the process ends, `parent` then holds all of them or none.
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
  std::filesystem::path weights_path() const { return path_ / weights_file; }
  std::filesystem::path checkpoint_path() const { return path_ / checkpoint_file; }

  /// Copies each to NAME.damaged, so that writing it afresh loses nothing.
  void keep_copies(std::span<const DamagedFile> damage) const;
  /// Makes these steps and probes all that the folder holds. Appending needs it first.
  void start_from(const RunRecord& run);
  /// The row is with the system when this returns, so it survives a killed process.
  void append(const StepMetrics& metrics);
  void append(const Probe& probe);
  /// Makes the rows survive a power cut too.
  void sync();

  /// Replaces run.json and the samples.
  void save(const RunRecord& run) const;
  void save_samples(const RunRecord& run) const;

 private:
  std::filesystem::path path_;
  FileLock lock_;
  Task task_ = Task::Classification;
  std::optional<OutputFile> metrics_, probes_;
};

/// Also one that has lost its run.json.
bool holds_run(const std::filesystem::path& folder);

/// The folders inside it that do, by name.
std::vector<std::filesystem::path> run_folders_in(const std::filesystem::path& folder);

/// Whether a process is at work in this run's folder, or in this folder of runs.
bool is_in_training(const std::filesystem::path& folder);

/// What a run that was saved while it trained is taken for.
enum class Unclosed : std::uint8_t { Killed, Running };

/// Throws `InputError` if its run.json cannot be read. Of its other files it takes what it can, and
/// names the damaged ones in `damage` and in the summary's reason.
RunRecord open_run(const std::filesystem::path& folder, Unclosed unclosed = Unclosed::Killed);

/// For a run that was saved while it trained, and whose process has gone.
void mark_as_killed(RunSummary& summary);

struct FolderContents {
  std::vector<RunRecord> runs;        ///< Oldest first.
  std::vector<DamagedFile> left_out;  ///< The run.json of each run that could not be opened.

  bool empty() const { return runs.empty() && left_out.empty(); }
};

/// The runs inside a folder, of which there may be none.
FolderContents runs_inside(const std::filesystem::path& folder,
                           Unclosed unclosed = Unclosed::Killed);
/// Those, or the one run whose folder it is. Throws `InputError` unless at least one opens.
FolderContents open_folder(const std::filesystem::path& folder,
                           Unclosed unclosed = Unclosed::Killed);
inline std::vector<RunRecord> open_runs(const std::filesystem::path& folder) {
  return open_folder(folder).runs;
}

/// Charts, reports and a repeat build a saved run's model. An imported one lies beside `file`, the
/// run's run.json. Throws `InputError`.
void find_model_of(const RunRecord& run, const std::filesystem::path& file);

}  // namespace mantissa
