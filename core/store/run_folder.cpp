#include "core/store/run_folder.hpp"

#include <fmt/chrono.h>

#include "core/analysis/step_statistics.hpp"
#include "core/base/error.hpp"
#include "core/store/metrics_csv.hpp"
#include "core/store/png_file.hpp"
#include "core/store/run_json.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr const char* run_file = "run.json";
constexpr const char* metrics_file = "metrics.csv";
constexpr const char* probes_file = "probes.jsonl";
constexpr const char* samples_file = "samples.png";

fs::path numbered(const fs::path& path, int number) {
  return number == 1 ? path : fs::path(fmt::format("{}-{}", path.string(), number));
}

/// Making a folder is atomic, so two processes never get the same one.
fs::path claim_folder(const fs::path& parent, const std::string& name) {
  std::error_code error;
  fs::create_directories(parent, error);
  for (int number = 1; !error; ++number) {
    const fs::path folder = numbered(parent / name, number);
    if (fs::create_directory(folder, error)) return fs::canonical(folder);
    if (error == std::errc::file_exists) error.clear();
  }
  throw InputError(fmt::format("Cannot save runs in {}: {}. Choose a folder that you may write to.",
                               parent.string(), error.message()));
}

bool holds_run(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_regular_file(folder / run_file, ignored);
}

RunRecord open_run(const fs::path& folder) {
  RunRecord run = read_run_json(folder / run_file);
  RunSummary& summary = run.summary;
  run.folder = fs::canonical(folder);
  run.steps = read_metrics(folder / metrics_file,
                           summary.status == Status::Running || summary.status == Status::Failed);
  run.probes = read_probes(folder / probes_file);
  run.samples = read_png(folder / samples_file);
  if (std::ssize(run.steps) < summary.figures.steps && summary.reason.empty()) {
    summary.reason = fmt::format("Its {} holds only {} of its {} steps.", metrics_file,
                                 run.steps.size(), summary.figures.steps);
  }
  StepStatistics statistics(run);
  for (const StepMetrics& step : run.steps) statistics.add(step);
  summary.figures = statistics.figures();
  if (summary.status == Status::Running) {
    summary.status = Status::Stopped;
    summary.reason = "It had not ended when it was opened: it was killed, or is still training.";
  }
  return run;
}

}  // namespace

fs::path dated_folder(const fs::path& parent, std::string_view model, std::string_view suffix) {
  const fs::path folder =
      parent / fmt::format("{:%Y-%m-%d-%H%M%S}-{}{}", fmt::localtime(std::time(nullptr)),
                           fs::path(model).stem().string(), suffix);
  int number = 1;
  for (std::error_code ignored; fs::exists(numbered(folder, number), ignored);) ++number;
  return numbered(folder, number);
}

RunFolder::RunFolder(const fs::path& parent, const RunRecord& run)
    : path_(claim_folder(parent, run.recipe.name)),
      task_(run.task),
      metrics_(path_ / metrics_file) {
  metrics_.write(metrics_header(task_));
  metrics_.flush();
}

void RunFolder::append(const StepMetrics& metrics) {
  metrics_.write(metrics_row(task_, metrics));
  metrics_.flush();
}

void RunFolder::append(const Probe& probe) {
  OutputFile& file = probes_ ? *probes_ : probes_.emplace(path_ / probes_file);
  file.write(probe_line(probe));
  file.flush();
}

std::vector<StepMetrics> RunFolder::steps() const {
  return read_metrics(path_ / metrics_file, false);
}

void RunFolder::save(const RunRecord& run) const {
  write_file(path_ / run_file, run_to_json(run));
  if (!run.samples.pixels.empty()) write_png(path_ / samples_file, run.samples);
}

std::vector<RunRecord> open_runs(const fs::path& folder) {
  if (holds_run(folder)) return {open_run(folder)};
  std::vector<RunRecord> runs;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (holds_run(entry.path())) runs.push_back(open_run(entry.path()));
  }
  if (runs.empty()) {
    throw InputError(fmt::format(
        "Cannot open {}: {}. Choose a folder that holds a run.json, or the folder above it.",
        folder.string(), error ? error.message() : "it holds no runs"));
  }
  std::sort(runs.begin(), runs.end(), [](const RunRecord& a, const RunRecord& b) {
    return std::tie(a.created_us, a.folder) < std::tie(b.created_us, b.folder);
  });
  return runs;
}

}  // namespace mantissa
