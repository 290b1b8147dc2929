// The summaries that run.json holds and that --json prints.
#include "core/runs/json_fields.hpp"
#include "core/runs/run_comparison.hpp"
#include "core/runs/run_json.hpp"
#include "core/runs/summary_fields.hpp"

namespace mantissa {

using namespace json;

namespace {

Json epoch_json(const MeanStep& mean) {
  if (mean.steps == 0) return {};
  Json json{{"steps", mean.steps}, {"data_wait_share", mean.wait_share()}};
  for (std::size_t part = 0; part < mean.ms.size(); ++part)
    json[fmt::format("{}_ms", MeanStep::keys.at(part))] = mean.ms.at(part);
  return json;
}

/// In the units of the summary's own key for the metric, where an accuracy is a share.
Json difference_json(const RunRecord& run, const PairedDifference& difference) {
  constexpr std::array conclusions{"same", "different", "cannot_tell_yet"};
  const bool is_accuracy = run.objective().metric.is_accuracy;
  const double unit = is_accuracy ? 0.01 : 1;
  const char* error = run.objective().generates_images ? "frechet" : "test_error";
  return {{"metric", is_accuracy ? "accuracy" : error},
          {"pairs", difference.pairs},
          {"mean", unit * difference.mean},
          {"low", unit * difference.low},
          {"high", unit * difference.high},
          {"margin", unit * difference.margin},
          {"conclusion", conclusions.at(static_cast<std::size_t>(difference.conclusion()))}};
}

Json compared_summary(const RunRecord& run, const RunComparison& comparison) {
  Json json = summary_of(run);
  if (comparison.difference)
    json["difference_from_fp32"] = difference_json(run, *comparison.difference);
  return json;
}

}  // namespace

Json summary_of(const RunRecord& run) {
  const RunMetrics& metrics = run.summary.metrics;
  Json json{{"precision", run.recipe.name},
            {"seed", run.settings.seed},
            {"device", run.device.id},
            {"emulated", run.emulated},
            {"dir", run.folder.string()},
            {"skipped_steps", metrics.skipped_steps},
            {"spikes", metrics.spikes},
            {"final_loss", metrics.final_loss},
            {"accuracy", run.summary.quality.accuracy},
            {"test_error", run.summary.quality.test_error},
            {"test_loss", run.summary.quality.test_loss},
            {"classes", run.data.classes},
            {"step_ms", metrics.step_ms},
            {"images_per_second", metrics.images_per_second},
            {"examples_per_second", metrics.images_per_second},
            {"data_wait_share", metrics.data_wait_share},
            {"pipeline", to_text(run.pipeline)},
            {"first_epoch", epoch_json(metrics.first_epoch)},
            {"later_epochs", epoch_json(metrics.later_epochs)},
            {"planned_bytes", run.memory.peak.total()}};
  if (run.task == Task::Language)
    json["tokens_per_second"] =
        metrics.images_per_second * static_cast<double>(run.settings.context);
  json.update(written(run.summary));
  return json;
}

std::string summaries_to_json(std::span<const RunRecord> runs) {
  Json list = Json::array();
  const std::vector<RunComparison> comparisons = compare_runs(runs);
  for (std::size_t run = 0; run < runs.size(); ++run)
    list.push_back(compared_summary(runs[run], comparisons[run]));
  return text_of(list);
}

std::string cells_to_json(std::span<const Cell> cells, std::span<const RunRecord* const> runs) {
  std::vector<RunRecord> trained;
  for (const RunRecord* run : runs) {
    if (run == nullptr) continue;
    RunRecord& copy = trained.emplace_back(*run);
    copy.steps = std::vector<StepMetrics>();
    copy.probes = std::vector<Probe>();
  }
  const std::vector<RunComparison> comparisons = compare_runs(trained);
  auto comparison = comparisons.begin();
  Json list = Json::array();
  for (std::size_t number = 0; number < cells.size(); ++number) {
    const Cell& cell = cells[number];
    const RunRecord* run = runs[number];
    const Settings& settings = run != nullptr ? run->settings : cell.settings;
    Json json{{"cell", cell.name},
              {"precision", cell.recipe.name},
              {"batch", settings.batch},
              {"resolution", settings.resolution},
              {"width", settings.width},
              {"lr", settings.learning_rate},
              {"pipeline", settings.pipeline},
              {"seed", settings.seed},
              {"status", cell.skip_reason.empty() ? "waiting" : "does_not_fit"},
              {"reason", cell.skip_reason},
              {"estimated_seconds_left", cell.seconds}};
    if (run != nullptr) json.update(compared_summary(*run, *comparison++));
    list.push_back(std::move(json));
  }
  return text_of(list);
}

}  // namespace mantissa
