#include "core/study/lesson_figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <vector>

#include "core/analysis/run_comparison.hpp"
#include "core/analysis/step_statistics.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/study/cell_training.hpp"

namespace mantissa {
namespace {

template <class Of>
using Figures = std::map<std::string_view, double (*)(const Of&)>;

template <class Of>
auto figure_in(const Figures<Of>& figures, std::string_view name) {
  if (const auto found = figures.find(name); found != figures.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& entry : figures) names.emplace_back(entry.first);
  throw InputError(
      fmt::format("names the figure {}, where only {} are known", name, join(names, ", ")));
}

double real(Index count) {
  return static_cast<double>(count);
}

/// A time that says nothing of a GPU is no figure for a lesson.
double unless_emulated(const RunRecord& run, double figure) {
  return run.emulated ? not_a_number : figure;
}

/// The median over the probes, of the worst layer, in percent.
template <double LayerProbe::*field>
double worst_layer(const RunRecord& run) {
  RunningMedian median;
  for (const Probe& probe : run.probes) {
    double worst = not_a_number;
    for (const LayerProbe& layer : probe.layers) worst = std::fmax(worst, layer.*field);
    if (std::isfinite(worst)) median.add(100 * worst);
  }
  return median.value();
}

template <double Probe::*field>
double over_probes(const RunRecord& run) {
  return 100 * spread_of(run.probes, [](const Probe& probe) { return probe.*field; }).mean;
}

const MeanStep& latest_epochs(const RunRecord& run) {
  const StepFigures& figures = run.summary.figures;
  return figures.later_epochs.steps > 0 ? figures.later_epochs : figures.first_epoch;
}

using Run = const RunRecord&;

const Figures<RunRecord>& run_figures() {
  static const Figures<RunRecord> figures{
      {"accuracy", [](Run run) { return 100 * run.summary.quality.accuracy; }},
      {"test_error", [](Run run) { return run.summary.quality.test_error; }},
      {"frechet", [](Run run) { return run.summary.quality.scores.frechet; }},
      {"frechet_floor", [](Run run) { return run.summary.quality.floor.frechet; }},
      {"loss", [](Run run) { return run.summary.figures.smoothed_loss; }},
      {"steps", [](Run run) { return real(run.summary.figures.steps); }},
      {"skipped", [](Run run) { return real(run.summary.figures.skipped_steps); }},
      {"diverged", [](Run run) { return run.summary.status == Status::Diverged ? 1.0 : 0.0; }},
      {"emulated", [](Run run) { return run.emulated ? 1.0 : 0.0; }},
      {"alarms",
       [](Run run) {
         return real(std::count_if(run.summary.findings.begin(), run.summary.findings.end(),
                                   std::mem_fn(&Finding::is_alarm)));
       }},
      {"parameters", [](Run run) { return real(run.parameters); }},
      {"memory_mib", [](Run run) { return real(memory_of(run)) / (1 << 20); }},
      {"scale_exponent",
       [](Run run) {
         return run.steps.empty() ? not_a_number : std::log2(run.steps.back().main.loss_scale);
       }},
      {"gradient_error", worst_layer<&LayerProbe::gradient_error>},
      {"flushed", worst_layer<&LayerProbe::flushed_share>},
      {"lost_updates", over_probes<&Probe::lost_updates>},
      {"zero_moments", over_probes<&Probe::zero_moments>},
      {"speed", [](Run run) { return unless_emulated(run, speed_of(run)); }},
      {"step_ms", [](Run run) { return unless_emulated(run, run.summary.figures.step_ms); }},
      {"epoch_step_ms",
       [](Run run) { return unless_emulated(run, latest_epochs(run).total_ms()); }},
      {"input_ms", [](Run run) { return latest_epochs(run).ms.front(); }}};
  return figures;
}

using Estimate = const SpeedEstimate&;

const Figures<SpeedEstimate>& estimate_figures() {
  static const Figures<SpeedEstimate> figures{
      {"card_speed", [](Estimate speed) { return speed.central(); }},
      {"card_step_ms", [](Estimate speed) { return speed.step_ms(); }},
      {"card_busy_ms", [](Estimate speed) { return speed.arithmetic_ms + speed.memory_ms; }},
      {"card_overhead", [](Estimate speed) { return 100 * speed.overhead_ms / speed.step_ms(); }}};
  return figures;
}

const Figures<RecipePlan>& plan_figures() {
  static const Figures<RecipePlan> figures{
      {"memory_gib", [](const RecipePlan& plan) { return real(plan.memory.total()) / (1 << 30); }},
      {"max_batch", [](const RecipePlan& plan) { return real(plan.max_batch); }},
      {"recommended_batch", [](const RecipePlan& plan) { return real(plan.recommended_batch); }}};
  return figures;
}

const Figures<FormatInfo>& format_figures() {
  static const Figures<FormatInfo> figures{
      {"largest", [](const FormatInfo& format) { return format.largest; }},
      {"smallest", [](const FormatInfo& format) { return format.smallest(); }},
      {"epsilon", [](const FormatInfo& format) { return std::exp2(-format.mantissa_bits); }}};
  return figures;
}

std::string name_without_seed(const Cell& cell) {
  std::string name = cell.name;
  const std::string& seed = cell.on(Axis::Seed);
  if (seed.empty()) return name;
  const std::string suffix = "_seed" + seed;
  return name.erase(name.rfind(suffix), suffix.size());
}

}  // namespace

double LessonFigures::operator()(std::string_view name) const {
  if (const auto found = own_.find(name); found != own_.end()) return found->second;
  const std::size_t dot = name.rfind('.');
  const std::string_view owner = name.substr(0, dot);
  const std::string_view figure = name.substr(dot + 1);
  if (constexpr std::string_view prefix = "format."; owner.starts_with(prefix))
    return figure_in(format_figures(), figure)(info(parse_format(owner.substr(prefix.size()))));
  if (const auto value = of_plan(owner, figure)) return *value;
  if (const auto value = of_runs(owner, figure)) return *value;
  std::set<std::string> names;
  for (const Cell& cell : lesson_.sweep.cells) names.insert(name_without_seed(cell));
  throw InputError(
      fmt::format("names {}, which is no figure of the lesson, of a plan, or of the runs {}", name,
                  join({names.begin(), names.end()}, ", ")));
}

std::optional<double> LessonFigures::of_runs(std::string_view owner,
                                             std::string_view figure) const {
  bool is_known = false;
  Seeds seeds;
  for (const Cell& cell : lesson_.sweep.cells) {
    if (name_without_seed(cell) != owner) continue;
    is_known = true;
    if (const RunRecord* run = run_of(cell, runs_)) seeds.push_back(run);
  }
  if (!is_known) return std::nullopt;
  constexpr std::string_view suffix = "_spread";
  const bool wants_spread = figure.ends_with(suffix);
  if (wants_spread) figure.remove_suffix(suffix.size());
  std::function<double(Run)> of_run;
  if (figure.starts_with("card_")) {
    of_run = [of_estimate = figure_in(estimate_figures(), figure)](Run run) {
      if (run.settings.gpu.empty()) return not_a_number;
      return of_estimate(
          estimate_speed(run.work, run.settings.batch, run.recipe, find_card(run.settings.gpu)));
    };
  } else {
    of_run = figure_in(run_figures(), figure);
  }
  const Spread spread = over_seeds(seeds, of_run);
  return wants_spread ? spread.deviation : spread.mean;
}

std::optional<double> LessonFigures::of_plan(std::string_view owner,
                                             std::string_view figure) const {
  for (std::size_t number = 0; number < lesson_.plans.size(); ++number) {
    const Lesson::Question& asked = lesson_.plans[number];
    for (std::size_t recipe = 0; recipe < asked.experiment.precisions.size(); ++recipe) {
      if (asked.name + "." + asked.experiment.precisions[recipe] != owner) continue;
      const RecipePlan* plan = plans_.empty() ? nullptr : &plans_[number].recipes[recipe];
      if (!figure.starts_with("card_")) {
        const auto of_plan = figure_in(plan_figures(), figure);
        return plan == nullptr ? not_a_number : of_plan(*plan);
      }
      const auto of_estimate = figure_in(estimate_figures(), figure);
      if (plan == nullptr) return not_a_number;
      const std::optional<SpeedEstimate>& speed = plan->speed;
      return speed ? of_estimate(*speed) : not_a_number;
    }
  }
  return std::nullopt;
}

}  // namespace mantissa
