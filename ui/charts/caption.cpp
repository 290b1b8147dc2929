#include "ui/charts/caption.hpp"

#include <fmt/core.h>

#include <set>

#include "core/base/text.hpp"
#include "core/data/dataset.hpp"
#include "core/models/catalogue.hpp"
#include "core/planner/capacity_text.hpp"
#include "core/runs/device_text.hpp"
#include "ui/charts/gpu_speeds.hpp"
#include "ui/charts/what_if_charts.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

std::vector<const RunRecord*> captioned_runs(const RunSet& runs, const ExportRequest& request) {
  std::vector<const RunRecord*> shown;
  const ChartId first = request.charts.front();
  const int one = first->subject == Chart::Subject::WhatIf ? what_if_run(runs, request.options)
                  : first->is_of_one_run()                 ? probed_run(runs, request.options)
                                                           : no_run;
  for (int run = 0; run < runs.size(); ++run) {
    if (one == no_run ? is_shown(runs, request.options, run) : run == one)
      shown.push_back(&runs[run]);
  }
  return shown;
}

/// One run is named, and more are counted.
std::string endings_of(const RunSet& runs, const std::vector<const RunRecord*>& shown,
                       std::size_t max_named) {
  std::vector<std::string> named;
  std::set<Status> kinds;
  for (const RunRecord* run : shown) {
    const RunSummary& summary = run->summary;
    if (summary.status == Status::Finished) continue;
    kinds.insert(summary.status);
    named.push_back(fmt::format(" {}: {} at step {}.",
                                runs.comparisons()[runs.number_of(*run)].label,
                                to_text(summary.status), summary.metrics.steps));
  }
  if (named.size() <= max_named) return join(named, "");
  return fmt::format(" {} of {} runs {}.", named.size(), shown.size(),
                     kinds == std::set{Status::Diverged} ? "diverged" : "did not finish");
}

/// Empty unless it is the same for all.
template <class TextOf>
std::string shared_text(const std::vector<const RunRecord*>& runs, const TextOf& text_of) {
  const std::string first = text_of(*runs.front());
  return std::ranges::all_of(runs, [&](const RunRecord* run) { return text_of(*run) == first; })
             ? first
             : "";
}

/// Empty unless the figure shows a speed on a GPU on which these runs did not train.
std::string gpu_sentence(const RunSet& runs, const ExportRequest& request) {
  const ChartOptions& options = request.options;
  const bool has_speed = std::ranges::count(request.charts, ChartId("speed")) > 0;
  if (has_speed && options.speed == SpeedView::Gpu) {
    const GpuSpeeds speeds(runs, options.gpu);
    return fmt::format(" The speed on {}{} is {}.", speeds.title(),
                       speeds.batch() > 0 ? fmt::format(" at batch {}", speeds.batch()) : "",
                       speeds.is_measured() ? "measured" : "estimated for PyTorch");
  }
  const bool has_sweep = std::ranges::any_of(
      request.charts, [](ChartId chart) { return chart->subject == Chart::Subject::Sweep; });
  if (options.gpu && ((has_speed && options.speed == SpeedView::Mean) ||
                      (has_sweep && (options.measure == Measure::EstimatedSpeed ||
                                     request.beside == Measure::EstimatedSpeed))))
    return fmt::format(" The speed on {} is estimated for PyTorch.", options.gpu->title);
  return {};
}

std::string settings_in_brief(const std::vector<const RunRecord*>& shown, const std::string& gpu) {
  using Run = const RunRecord&;
  std::set<Index> seeds;
  for (const RunRecord* run : shown) seeds.insert(run->settings.seed);
  std::vector<std::string> parts{
      shared_text(shown, [](Run run) { return model_on_data(run.settings); }),
      shared_text(shown, [](Run run) { return fmt::format("batch {}", run.settings.batch); }),
      shared_text(shown, [](Run run) { return counted(run.settings.steps, "step"); }),
      seeds.size() > 1 ? fmt::format("mean ± s.d. of {} seeds", seeds.size()) : ""};
  std::erase(parts, "");
  const std::string device = shared_text(shown, [](Run run) { return run.device.name; });
  return (parts.empty() ? "" : join(parts, ", ") + ". ") +
         (gpu.empty() ? "Measured on " : "Trained on ") +
         (device.empty() ? "several devices" : device) + "." + gpu;
}

std::string emulation_in_brief(const std::vector<const RunRecord*>& shown) {
  if (std::ranges::none_of(shown, &RunRecord::emulated)) return {};
  const bool has_native =
      std::ranges::any_of(shown, [](const RunRecord* run) { return is_native_and_narrow(*run); });
  return has_native ? " Some formats are emulated." : " Narrow formats are emulated.";
}

}  // namespace

std::string model_on_data(const Settings& settings) {
  const auto file_name = [](const std::string& path) {
    return to_qt(path).section('/', -1, -1, QString::SectionSkipEmpty).toStdString();
  };
  std::string model = file_name(settings.model);
  for (const ModelEntry& entry : all_models()) {
    if (entry.name == settings.model) model = entry.title;
  }
  const std::string data =
      settings.data == fashion_mnist_name ? "Fashion-MNIST" : file_name(settings.data);
  return data.empty() ? model : model + " on " + data;
}

std::string short_caption(const RunSet& runs, const ExportRequest& request) {
  const Chart::Subject subject = request.charts.front()->subject;
  if (subject == Chart::Subject::Capacity && runs.plan) {
    const CapacityPlan& plan = *runs.plan;
    return fmt::format(
        "{} at batch {}, in {}. Mantissa's memory is planned, and PyTorch's memory and speed are "
        "estimated.",
        std::filesystem::path(plan.settings.model).filename().string(), plan.settings.batch,
        room_text(plan));
  }
  if (subject == Chart::Subject::Tuning && runs.tuning) {
    const Tuning& tuning = *runs.tuning;
    return fmt::format("{}Measured on {}.",
                       tuning.choice ? "Auto-tune chose " + tuning.choice->title + ". " : "",
                       tuning.device);
  }
  const std::vector<const RunRecord*> shown = captioned_runs(runs, request);
  if (shown.empty()) return {};
  return settings_in_brief(shown, gpu_sentence(runs, request)) +
         (subject == Chart::Subject::WhatIf ? " Narrow formats are emulated."
                                            : emulation_in_brief(shown)) +
         endings_of(runs, shown, 1);
}

std::string full_caption(const RunSet& runs, const ExportRequest& request) {
  constexpr std::size_t max_named = 6;
  const Chart::Subject subject = request.charts.front()->subject;
  if (subject == Chart::Subject::Capacity) return runs.plan ? caption_for(*runs.plan) : "";
  if (subject == Chart::Subject::Tuning && runs.tuning) {
    return fmt::format("{} Model: {}. Measured on {}.", runs.tuning->conclusion,
                       runs.tuning->settings.model, runs.tuning->device);
  }
  const std::vector<const RunRecord*> shown = captioned_runs(runs, request);
  if (shown.empty()) return {};
  if (subject == Chart::Subject::WhatIf && shown.front()->what_if)
    return caption_for(shown) + " " + what_if_method(*shown.front()->what_if);
  const auto emulated = std::ranges::find(shown, true, &RunRecord::emulated);
  return caption_for(shown) + gpu_sentence(runs, request) + endings_of(runs, shown, max_named) +
         (emulated != shown.end() ? " " + emulation_note((*emulated)->device) : "");
}

}  // namespace mantissa::ui
