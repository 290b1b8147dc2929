// The summaries that run.json holds and that --json prints.
#include "core/runs/json_fields.hpp"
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
            {"step_ms", metrics.step_ms},
            {"images_per_second", metrics.images_per_second},
            {"data_wait_share", metrics.data_wait_share},
            {"pipeline", to_text(run.pipeline)},
            {"first_epoch", epoch_json(metrics.first_epoch)},
            {"later_epochs", epoch_json(metrics.later_epochs)},
            {"planned_bytes", run.memory.peak.total()}};
  json.update(written(run.summary));
  return json;
}

std::string summaries_to_json(std::span<const RunRecord> runs) {
  Json list = Json::array();
  for (const RunRecord& run : runs) list.push_back(summary_of(run));
  return text_of(list);
}

std::string cells_to_json(std::span<const Cell> cells, std::span<const RunRecord* const> runs) {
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
    if (run != nullptr) json.update(summary_of(*run));
    list.push_back(std::move(json));
  }
  return text_of(list);
}

}  // namespace mantissa
