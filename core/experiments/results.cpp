#include "core/experiments/results.hpp"

#include "core/experiments/lesson_folder.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/experiments/tuning_file.hpp"
#include "core/runs/resolve.hpp"
#include "core/runs/run_folder.hpp"

namespace mantissa {

Experiment Results::experiment() const {
  if (lesson) return lesson->sweep.experiment;
  if (sweep) return sweep->experiment;
  if (tuning && tuning->choice) {
    Experiment chosen{tuning->settings, {"fp32"}};
    if (tuning->choice->name != "fp32") chosen.add(*tuning->choice);
    return chosen;
  }
  if (tuning) return {tuning->settings};
  return runs.empty() ? Experiment{} : experiment_of(runs);
}

std::vector<std::string> Results::faults() const {
  std::vector<std::string> all = left_out;
  for (const RunRecord& run : runs) {
    for (const DamagedFile& file : run.damage) all.push_back(file.fault);
  }
  return all;
}

Results open_results(const std::filesystem::path& folder) {
  Results results{.folder = folder};
  try {
    results = {.folder = folder,
               .tuning = read_tuning(folder),
               .sweep = read_sweep(folder),
               .lesson = read_lesson_in(folder)};
  } catch (const InputError& error) {
    if (runs_inside(folder).runs.empty()) throw;
    results.left_out.push_back(std::string(error.what()) + " Its runs open without it.");
  }
  results.is_in_training = is_in_training(folder);
  const Unclosed unclosed = results.is_in_training ? Unclosed::Running : Unclosed::Killed;
  // Each of these is worth opening without any run.
  FolderContents held = results.sweep || results.lesson || results.tuning
                            ? runs_inside(folder, unclosed)
                            : open_folder(folder, unclosed);
  results.runs = std::move(held.runs);
  for (const DamagedFile& file : held.left_out) results.left_out.push_back(file.fault);
  if (results.lesson && results.lesson->is_sweep()) results.sweep = results.lesson->sweep;
  return results;
}

}  // namespace mantissa
