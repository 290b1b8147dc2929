#include "core/diagnostics/findings.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/planner/speed_estimate.hpp"
#include "core/runs/step_statistics.hpp"

namespace mantissa {
namespace {

constexpr double default_range = 1e38;

std::string percent(double share) {
  return share > 0.99 && share < 1 ? fmt::format("{:.1f}%", 100 * share)
                                   : fmt::format("{:.0f}%", 100 * share);
}

class Doctor {
 public:
  Doctor(const RunRecord& run, const Symptoms& symptoms)
      : run_(run),
        recipe_(run.recipe),
        symptoms_(symptoms),
        diverged_(run.summary.status == Status::Diverged) {
    for (const Probe& probe : run.probes) {
      if (probe.step > run.forked_at()) probes_.push_back(&probe);
    }
  }

  std::vector<Finding> findings() && {
    // A step that divides by a vanished moment makes everything after it overflow.
    if (!check_optimizer()) check_overflow();
    check_scale();
    check_statistics();
    check_gradients();
    check_updates();
    check_speed();
    check_estimate();
    return std::move(found_);
  }

 private:
  Fix fix(std::string title, std::string_view suffix, std::string_view words,
          const std::function<void(Recipe&)>& edit) const {
    Recipe changed = recipe_;
    edit(changed);
    return {std::move(title), variant_of(recipe_, changed, suffix, words)};
  }

  Fix dynamic_scale() const {
    return fix("Use a dynamic loss scale", "dynamic", "dynamic scale",
               [](Recipe& r) { r.loss_scale = LossScale::dynamic(); });
  }

  static Fix bf16() { return {"Use BF16", find_recipe("bf16")}; }

  const Probe* latest_fault() const {
    return !probes_.empty() && probes_.back()->fault ? probes_.back() : nullptr;
  }
  Fault fault() const {
    return latest_fault() != nullptr ? latest_fault()->fault.value_or(Fault{})
                                     : Fault{.phase = Phase::Update};
  }

  bool check_optimizer() {
    const double epsilon = run_.settings.adam_epsilon;
    // With no epsilon left, a single moment of zero makes a weight infinite.
    const bool is_fatal =
        diverged_ && round_to(recipe_.optimizer, epsilon) == 0 && fault().phase == Phase::Update;
    const auto worst = std::find_if(probes_.begin(), probes_.end(), [&](const Probe* probe) {
      return probe->zero_moments > 0.5 || (is_fatal && probe->zero_moments >= 0);
    });
    // An epsilon that is large enough stands in for the moments that are lost.
    const bool is_covered = epsilon >= 5e-5 && !diverged_;
    if (worst == probes_.end() || is_covered || info(recipe_.optimizer).largest > default_range)
      return false;
    const std::string format = info(recipe_.optimizer).title();
    const Fault first = fault();
    Finding finding{
        FindingKind::OptimizerUnderflow,
        fmt::format("Adam's state underflows {}: at step {}, {} of its second moments were zero, "
                    "and its epsilon of {} {}. "
                    "Its step divides by their sum, and so blows up. Keep Adam's state in FP32, or "
                    "raise epsilon to 1e-3.",
                    format, (*worst)->step, percent((*worst)->zero_moments), epsilon,
                    round_to(recipe_.optimizer, epsilon) == 0 ? "is itself zero in " + format
                                                              : "is too small to stand in"),
        first.tensor.empty() ? (*worst)->layers.front().layer + " second moment" : first.tensor,
        first.op.empty() ? "update" : first.op};
    if (epsilon < 1e-3) finding.fixes.push_back({"Raise epsilon to 1e-3", recipe_, 0, 1e-3});
    finding.fixes.push_back(fix("Keep Adam's state in FP32", "adam32", "FP32 Adam",
                                [](Recipe& r) { r.optimizer = Format::FP32; }));
    found_.push_back(std::move(finding));
    return true;
  }

  void check_overflow() {
    const Probe* probe = latest_fault();
    const Fault first = fault();
    if (probe == nullptr || (first.phase != Phase::Forward && !diverged_)) return;
    const FormatInfo& format = info(first.format);
    const bool is_narrow = format.largest < default_range;
    Finding finding{FindingKind::ForwardOverflow, "", first.tensor, first.op};
    if (first.phase == Phase::Forward) {
      finding.text = fmt::format(
          "The forward pass overflows {}, whose largest number is {:.5g}: at step {}, {} is the "
          "first to give a value that is not finite. "
          "No loss scale can help, since it acts only on the backward pass.",
          format.title(), format.largest, probe->step, first.op);
    } else if (first.phase == Phase::Backward && recipe_.loss_scale.mode == ScaleMode::None) {
      finding.kind = FindingKind::GradientOverflow;
      finding.text = fmt::format(
          "A gradient overflows {} at step {}, first in {}, and with no loss scaler that step is "
          "not skipped.",
          format.title(), probe->step, first.op);
      if (is_narrow) finding.fixes.push_back(dynamic_scale());
    } else {
      return;
    }
    finding.text += is_narrow ? " BF16 has FP32's range."
                              : " The format's range is ample, so the training itself is unstable: "
                                "lower the learning rate.";
    finding.fixes.push_back(is_narrow ? bf16()
                                      : Fix{"Use a tenth of the learning rate", recipe_,
                                            run_.settings.learning_rate / 10});
    found_.push_back(std::move(finding));
  }

  void check_scale() {
    const RunMetrics& metrics = run_.summary.metrics;
    const StepMetrics& last = symptoms_.last_step;
    const UpdateMetrics& update =
        last.main.skipped || !last.generator.skipped ? last.main : last.generator;
    const Fault first = fault();
    const bool follows = !found_.empty();
    Finding finding{FindingKind::ScaleCollapse, "", first.tensor, first.op};
    if (recipe_.loss_scale.mode == ScaleMode::Dynamic && update.skipped &&
        update.loss_scale <= LossScale::floor) {
      finding.text = fmt::format(
          "The loss scale has fallen to its floor of 1, and steps are still skipped: {} of {}. {}",
          metrics.skipped_steps, metrics.steps,
          follows ? "That follows from the fault before it."
                  : "The gradients overflow even unscaled; BF16 has the range for them.");
      if (!follows) finding.fixes.push_back(bf16());
    } else if (recipe_.loss_scale.mode == ScaleMode::Static && mostly_skips(metrics) &&
               update.skipped && !follows) {
      finding.text = fmt::format(
          "The loss scale of {} is too high: the scaled gradients overflow{}, so {} of {} updates "
          "were skipped. "
          "A dynamic scale would halve itself until they fit.",
          exact_text(update.loss_scale), first.op.empty() ? "" : ", first in " + first.op,
          metrics.skipped_steps, metrics.steps);
      finding.fixes.push_back(dynamic_scale());
    } else {
      return;
    }
    found_.push_back(std::move(finding));
  }

  void check_statistics() {
    if (symptoms_.corrupt_statistic.empty() || diverged_) return;
    found_.push_back({FindingKind::CorruptStatistics,
                      fmt::format("Batch norm's {} is not finite: an activation overflowed on some "
                                  "step. That update was skipped, but running "
                                  "statistics are kept regardless, so evaluation stays NaN though "
                                  "training has recovered. BF16 has FP32's range.",
                                  symptoms_.corrupt_statistic),
                      symptoms_.corrupt_statistic,
                      "running statistics",
                      {bf16()}});
  }

  // Many small gradients may flush with no harm, and a gradient may be wrong for other reasons, so
  // both must hold in one layer.
  static const LayerProbe* starved_layer(const Probe& probe) {
    const auto layer =
        std::find_if(probe.layers.begin(), probe.layers.end(), [](const LayerProbe& each) {
          return (each.flushed_energy > 0.25 || each.flushed_share > 0.6) &&
                 each.gradient_error > 0.4;
        });
    return layer == probe.layers.end() ? nullptr : &*layer;
  }

  void check_gradients() {
    std::vector<const Probe*> starved;
    std::copy_if(probes_.begin(), probes_.end(), std::back_inserter(starved),
                 [](const Probe* probe) { return starved_layer(*probe) != nullptr; });
    if (starved.empty() || 3 * starved.size() < probes_.size()) return;
    const Probe& probe = *starved.back();
    const LayerProbe& layer = *starved_layer(probe);
    Finding finding{
        FindingKind::GradientUnderflow,
        fmt::format("Gradients underflow {}: at step {}, {} of those of {} were flushed to zero, "
                    "and its weights' gradient was off by {} "
                    "against a replay in {}. This held in {} of {} probes.",
                    info(layer.gradients.format).title(), probe.step, percent(layer.flushed_share),
                    layer.layer, percent(layer.gradient_error),
                    info(probe.reference.value_or(Format::FP32)).title(), starved.size(),
                    probes_.size()),
        layer.layer + " gradient", layer.layer + " weight gradient"};
    if (layer.gradients.format != recipe_.activations && !recipe_.scaled_operands) {
      finding.text += " Scaling each tensor lifts them into the format's range.";
      finding.fixes.push_back(fix("Scale each tensor", "scaled", "scaling",
                                  [](Recipe& r) { r.scaled_operands = true; }));
    } else if (recipe_.loss_scale.mode != ScaleMode::Dynamic) {
      finding.text += " A loss scale lifts them into the format's range.";
      finding.fixes.push_back(dynamic_scale());
    } else {
      finding.text += " They span more than the format's range, so no loss scale fits them all.";
      finding.fixes.push_back(bf16());
    }
    found_.push_back(std::move(finding));
  }

  void check_updates() {
    RunningMedian lost;
    const Probe* latest = nullptr;
    for (const Probe* probe : probes_) {
      if (std::isnan(probe->lost_updates)) continue;
      lost.add(probe->lost_updates);
      latest = probe;
    }
    if (latest == nullptr || !(lost.value() > 0.5) || recipe_.rounding == Rounding::Stochastic)
      return;
    const auto first =
        std::find_if(latest->layers.begin(), latest->layers.end(),
                     [](const LayerProbe& layer) { return layer.lost_updates > 0.5; });
    const LayerProbe& layer = first != latest->layers.end() ? *first : latest->layers.front();
    const bool is_narrow = !holds(layer.weights.format, Format::FP32) && !recipe_.master_copy;
    Finding finding{FindingKind::LostUpdates,
                    fmt::format("Updates are lost: rounding the weights to {} undoes {} of each "
                                "step, since most updates are below half the gap "
                                "between neighbouring values. {}",
                                is_narrow ? info(layer.weights.format).title() : "their format",
                                percent(lost.value()),
                                is_narrow ? "An FP32 master copy keeps them; so does stochastic "
                                            "rounding, on average and with no more memory."
                                          : "The learning rate is too small to move them."),
                    layer.layer + " weight", "update"};
    if (is_narrow) {
      finding.fixes = {fix("Keep a master copy", "master", "master copy",
                           [](Recipe& r) { r.master_copy = true; }),
                       fix("Round stochastically", "stochastic", "stochastic",
                           [](Recipe& r) { r.rounding = Rounding::Stochastic; })};
    } else {
      finding.fixes = {
          {"Use ten times the learning rate", recipe_, run_.settings.learning_rate * 10}};
    }
    found_.push_back(std::move(finding));
  }

  Finding input_bound(double wait, bool is_settled) const {
    Finding finding{FindingKind::InputBound,
                    fmt::format("The device waits for its input {} of the time: preparing a batch "
                                "takes longer than training on it, "
                                "so no precision can help. ",
                                percent(wait))};
    if (has_cache(run_.pipeline)) {
      finding.text += is_settled ? "Raise the cache's limit if it is full, or else the batch."
                                 : "The cache is still filling; later epochs will wait less.";
      return finding;
    }
    finding.text +=
        "A cache would, from the second epoch on: use the pipeline cache-ram or cache-disk.";
    finding.fixes.push_back({"Cache in RAM", recipe_, 0, 0, "cache-ram"});
    if (run_.pipeline == Pipeline::Serial)
      finding.fixes.push_back({"Prefetch", recipe_, 0, 0, "prefetch"});
    return finding;
  }

  void check_speed() {
    constexpr double launch_us = 6;
    const RunMetrics& metrics = run_.summary.metrics;
    if (metrics.steps < 10) return;
    const double op_us = 1e3 * metrics.step_ms / static_cast<double>(run_.memory.ops.size());
    // A cache is judged once it is filled.
    const bool is_settled = metrics.later_epochs.steps > 0;
    const MeanStep& mean = is_settled ? metrics.later_epochs : metrics.first_epoch;
    if (const double wait = is_settled ? mean.wait_share() : metrics.data_wait_share; wait > 0.5) {
      found_.push_back(input_bound(wait, is_settled));
    } else if (const double share = mean.ms.back() / mean.total_ms(); share > 0.5) {
      found_.push_back({FindingKind::OverheadBound,
                        fmt::format("Overhead sets its time: {} of it passes between steps, so a "
                                    "narrower format cannot be faster. "
                                    "Raise the batch, the width or the resolution.",
                                    percent(share))});
    } else if (run_.device.is_gpu() && op_us < launch_us) {
      found_.push_back(
          {FindingKind::OverheadBound,
           fmt::format(
               "Overhead sets its time: an op takes {:.1f} µs on average, about what it takes to "
               "start one on a GPU, so a "
               "narrower format cannot be faster. Raise the batch, the width or the resolution.",
               op_us)});
    }
  }

  void check_estimate() {
    if (!symptoms_.gpu || (run_.device.is_gpu() && !run_.emulated)) return;
    if (!found_.empty() && found_.back().kind == FindingKind::OverheadBound) return;
    const SpeedEstimate speed =
        estimate_speed(run_.work, run_.settings.batch, recipe_, *symptoms_.gpu);
    if (!speed.is_overhead_bound()) return;
    found_.push_back(
        {FindingKind::OverheadBound,
         fmt::format("By the estimate for eager PyTorch on {}, overhead would set its time: "
                     "{:.0f}% of a step goes to starting "
                     "ops, so a narrower format cannot be faster. Raise the batch, the width or "
                     "the resolution.",
                     symptoms_.gpu->title, 100 * speed.overhead_ms / speed.step_ms())});
  }

  const RunRecord& run_;
  const Recipe& recipe_;
  const Symptoms& symptoms_;
  bool diverged_;
  std::vector<const Probe*> probes_;
  std::vector<Finding> found_;
};

}  // namespace

bool mostly_skips(const RunMetrics& metrics) {
  return metrics.steps >= 20 && 2 * metrics.skipped_steps > metrics.steps;
}

std::vector<Finding> diagnose(const RunRecord& run, const Symptoms& symptoms) {
  return Doctor(run, symptoms).findings();
}

Experiment fixed_experiment(const RunRecord& run, const Fix& fix) {
  Experiment experiment{run.settings, {}};
  Settings& settings = experiment.settings;
  if (fix.learning_rate > 0) settings.learning_rate = fix.learning_rate;
  if (fix.adam_epsilon > 0) settings.adam_epsilon = fix.adam_epsilon;
  if (!fix.pipeline.empty()) settings.pipeline = fix.pipeline;
  // The fix's recipe has these in it already, or changes them.
  if (settings.loss_scale != fix.recipe.loss_scale) settings.loss_scale.reset();
  if (settings.rounding != fix.recipe.rounding) settings.rounding.reset();
  experiment.add(fix.recipe);
  return experiment;
}

}  // namespace mantissa
