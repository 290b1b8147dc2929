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
  return tuning ? Experiment{tuning->settings} : experiment_of(runs);
}

Results open_results(const std::filesystem::path& folder) {
  Results results{.folder = folder, .sweep = read_sweep(folder), .lesson = read_lesson_in(folder)};
  // A sweep or a lesson is there before its first run is.
  results.runs = results.sweep || results.lesson ? runs_inside(folder) : open_runs(folder);
  results.tuning = read_tuning(folder);
  if (results.lesson && results.lesson->is_sweep()) results.sweep = results.lesson->sweep;
  return results;
}

}  // namespace mantissa
