#include "core/jobs/followed_run.hpp"

#include "core/runs/metrics_csv.hpp"
#include "core/runs/png_file.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/run_json.hpp"

namespace mantissa {
namespace {

/// Throws `InputError` if the file has been written anew.
std::string appended_to(const std::filesystem::path& file, TailPosition& position) {
  NewLines lines = read_new_lines(file, position);
  if (lines.is_from_start) throw InputError("The run went back to its checkpoint.");
  return std::move(lines.text);
}

}  // namespace

FollowedRun::FollowedRun(const std::filesystem::path& folder, std::size_t number,
                         Observer& observer)
    : number_(number), observer_(observer) {
  observer_.created(open(folder));
}

// The positions come first, so what is written meanwhile is seen twice, and never missed.
RunRecord FollowedRun::open(const std::filesystem::path& folder) {
  saved_ = version_of(folder / run_file);
  samples_ = version_of(folder / samples_file);
  read_new_lines(folder / metrics_file, metrics_);
  read_new_lines(folder / probes_file, probes_);
  RunRecord whole = open_run(folder, Unclosed::Running);
  std::vector<StepMetrics> steps = std::exchange(whole.steps, {});
  record_ = whole;
  record_.probes = {};
  record_.samples = {};
  statistics_ = StepStatistics(record_);
  for (const StepMetrics& step : steps) statistics_.add(step);
  last_probe_ = whole.probes.empty() ? 0 : whole.probes.back().step;
  whole.steps = std::move(steps);
  return whole;
}

void FollowedRun::poll() {
  if (record_.has_ended() && version_of(record_.folder / run_file) == saved_) return;
  try {
    read_changes();
  } catch (const InputError&) {
    try {
      observer_.reopened(number_, open(std::filesystem::path(record_.folder)));
      has_news_ = true;
    } catch (const InputError&) {
      return;  // Its folder has gone, or is damaged. What is known of it stays.
    }
  }
  if (std::exchange(has_news_, false)) summarise();
}

// run.json comes first, as it says that the others are complete.
void FollowedRun::read_changes() {
  if (read_saved()) has_news_ = true;
  if (read_steps()) has_news_ = true;
  read_probes();
  const std::filesystem::path samples = record_.folder / samples_file;
  if (const auto version = version_of(samples); std::exchange(samples_, version) != version) {
    if (const Image image = read_png(samples); !image.pixels.empty())
      observer_.sampled(number_, image);
  }
}

bool FollowedRun::read_saved() {
  const auto version = version_of(record_.folder / run_file);
  if (version == saved_) return false;
  RunRecord saved = read_run_json(record_.folder / run_file);
  saved_ = version;
  saved.folder = record_.folder;
  if (saved.changes.size() != record_.changes.size()) observer_.changed(number_, saved.changes);
  record_ = std::move(saved);
  return true;
}

bool FollowedRun::read_steps() {
  const std::string rows = appended_to(record_.folder / metrics_file, metrics_);
  if (rows.empty()) return false;
  for (const StepMetrics& step : parse_metrics_rows(record_.task, rows)) {
    const Index due = statistics_.metrics().steps + 1;
    if (step.step > due) throw InputError("A step is missing.");
    if (step.step < due) continue;
    statistics_.add(step);
    observer_.stepped(number_, step);
  }
  return true;
}

void FollowedRun::read_probes() {
  const std::string lines = appended_to(record_.folder / probes_file, probes_);
  for (const Probe& probe : parse_probes(lines, false).probes) {
    if (probe.step <= last_probe_) continue;
    last_probe_ = probe.step;
    observer_.probed(number_, probe);
  }
}

void FollowedRun::set_live_summary(const RunSummary& summary) {
  live_ = summary;
  has_news_ = true;
}

void FollowedRun::summarise() {
  if (live_ && !record_.has_ended()) record_.summary = *live_;
  record_.summary.metrics = statistics_.metrics();
  observer_.summarised(number_, record_.summary);
}

void FollowedRun::end() {
  poll();
  if (record_.summary.status != Status::Running) return;
  live_.reset();
  mark_as_killed(record_.summary);
  summarise();
}

}  // namespace mantissa
