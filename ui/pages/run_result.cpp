#include "ui/pages/run_result.hpp"

#include <QRegularExpression>
#include <QStringList>
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/runs/verdict.hpp"
#include "ui/charts/chart_makers.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

QString signed_text(double value, int decimals) {
  const QString digits = QString::number(std::abs(value), 'f', decimals);
  return (digits.toDouble() == 0 ? "" : value < 0 ? "−" : "+") + digits;
}

bool has_failed(const RunRecord& run) {
  return run.summary.status == Status::Diverged || run.summary.status == Status::Failed ||
         run.summary.is_being_diagnosed();
}

bool has_trouble(const RunRecord* run) {
  return has_failed(*run) || run->summary.first_warning() != nullptr;
}

QString quality_text(const RunRecord& run, const Spread& quality) {
  const bool is_accuracy = run.objective().metric.is_accuracy;
  const int decimals =
      is_accuracy
          ? 1
          : std::clamp(2 - static_cast<int>(std::floor(std::log10(std::max(quality.mean, 1e-9)))),
                       0, 6);
  QString text = QString::number(quality.mean, 'f', decimals);
  if (quality.count > 1) text += " ± " + QString::number(quality.deviation, 'f', decimals);
  return text + (is_accuracy ? "%" : "");
}

QString metric_noun(const RunRecord& run) {
  return run.objective().metric.is_accuracy ? "accuracy" : to_qt(run.objective().metric.noun);
}

/// Only several seeds can tell a difference from chance.
QString against_fp32(const RunRecord& run, const RunComparison& comparison) {
  if (const std::optional<PairedDifference>& difference = comparison.difference) {
    if (difference->conclusion() == Conclusion::Same) return ", same as FP32";
    if (difference->conclusion() == Conclusion::CannotTell) return ", needs more seeds";
    return (difference->mean > 0) == run.objective().metric.is_accuracy ? ", better than FP32"
                                                                        : ", worse than FP32";
  }
  if (comparison.baseline == &run || std::isnan(comparison.accuracy_gap)) return {};
  const QString gap = signed_text(100 * comparison.accuracy_gap, 1);
  return (gap == "0.0" ? ", as FP32" : ", " + gap + " vs FP32") + " on one seed";
}

Stat quality_stat(const RunRecord& run, const RunComparison& comparison) {
  if (const Spread quality = over_seeds(comparison.seeds, quality_of); quality.count > 0)
    return {quality_text(run, quality), metric_noun(run) + against_fp32(run, comparison)};
  const RunMetrics& metrics = run.summary.metrics;
  if (!std::isfinite(metrics.smoothed_loss)) return {"–", "no step yet"};
  return {to_qt(fmt::format("{:#.3g}", metrics.smoothed_loss)),
          QString("loss at step %1").arg(metrics.steps)};
}

Stat memory_stat(const RunRecord& run, const RunComparison& comparison) {
  const QString bytes = to_qt(bytes_text(memory_of(run)));
  if (comparison.baseline == nullptr || comparison.baseline == &run) return {bytes, "memory"};
  return {signed_text(100 * (comparison.memory_ratio - 1), 0) + "%", "memory, " + bytes};
}

Stat speed_stat(const RunSet& runs, int run, const GpuSpeeds& speeds) {
  const RunComparison& comparison = runs.comparisons()[run];
  const bool is_compared = comparison.baseline != nullptr && comparison.baseline != &runs[run];
  const QString unit = to_qt(examples_noun(runs[run].settings)) + "/s";
  const bool is_for_gpu = runs[run].emulated || (!is_compared && !runs[run].device.is_gpu() &&
                                                 needs_gpu_speeds(runs.records()));
  if (!is_for_gpu) {
    const QString measured =
        runs[run].device.is_gpu() ? "measured on the GPU" : "measured on the CPU";
    const double rate = over_seeds(comparison.seeds, speed_of).mean;
    if (is_compared && !std::isnan(comparison.speed_ratio))
      return {QString("%1×").arg(comparison.mean_speed_ratio(), 0, 'f', 2), "speed, " + measured};
    return {std::isnan(rate) ? "–" : to_qt(rate_text(rate)), unit + ", " + measured};
  }
  const QString batch = speeds.batch() > 0 ? QString(" at batch\u00a0%1").arg(speeds.batch()) : "";
  const QString where = (speeds.is_measured() ? "measured on " : "estimated on ") +
                        to_qt(speeds.title()).replace(" GB", "\u00a0GB") + batch;
  const QString about = speeds.is_measured() ? "" : "≈";
  if (is_compared) return {about + QString("%1× speed").arg(speeds.ratio(run), 0, 'f', 1), where};
  return {about + rough_text(speeds.rate(run)), unit + ", " + where};
}

QString ending_of(const RunRecord& run) {
  return QString("%1 at step %2")
      .arg(to_qt(to_text(run.summary.is_being_diagnosed() ? Status::Diverged : run.summary.status)))
      .arg(run.summary.metrics.steps);
}

}  // namespace

bool is_troubled(const RunSet& runs, int run) {
  return std::ranges::any_of(runs.comparisons()[run].seeds, has_trouble);
}

RunResult result_of(const RunSet& runs, int run, const GpuSpeeds& speeds) {
  const RunComparison& comparison = runs.comparisons()[run];
  RunResult result{{quality_stat(runs[run], comparison), memory_stat(runs[run], comparison),
                    speed_stat(runs, run, speeds)}};
  const auto found = std::ranges::find_if(comparison.seeds, has_trouble);
  if (found == comparison.seeds.end()) return result;
  const RunRecord& seed = **found;
  const Finding* warning = seed.summary.first_warning();
  result.troubled_seed = runs.number_of(seed);
  result.trouble = has_failed(seed)
                       ? capitalised(ending_of(seed))
                       : result.stats[0].value + " " + result.stats[0].caption.section(',', 0, 0);
  if (seed.summary.is_being_diagnosed()) {
    result.cause = "Mantissa is replaying it to find the cause, and to try fixes.";
    return result;
  }
  result.cause =
      warning != nullptr
          ? "It " + to_qt(harm_of(warning->kind))
          : to_qt(seed.summary.reason).section(". ", 0, 0).remove(QRegularExpression("\\.$"));
  if (comparison.seeds.size() > 1)
    result.cause += QString(", on %1 of %2 seeds")
                        .arg(std::ranges::count_if(comparison.seeds, has_trouble))
                        .arg(comparison.seeds.size());
  result.cause += ".";
  if (warning != nullptr && !warning->fixes.empty())
    result.cause += " Fix: " + to_qt(warning->fixes.front().title) + ".";
  return result;
}

QString brief_result(const RunSet& runs, int run) {
  const Seeds& seeds = runs.comparisons()[run].seeds;
  const auto failed =
      std::ranges::count_if(seeds, [](const RunRecord* seed) { return has_failed(*seed); });
  for (const RunRecord* seed : seeds) {
    const RunSummary& summary = seed->summary;
    if (summary.status == Status::Stopped) return ending_of(*seed);
    if (summary.status != Status::Running || summary.is_being_diagnosed()) continue;
    const QString which = seeds.size() > 1 ? QString("seed %1, ").arg(seed->settings.seed) : "";
    return which +
           (summary.metrics.steps == 0 ? "waiting" : QString("step %1").arg(summary.metrics.steps));
  }
  if (failed > 0)
    return seeds.size() == 1 ? ending_of(runs[run])
                             : QString("%1 of %2 seeds failed").arg(failed).arg(seeds.size());
  const Spread quality = over_seeds(seeds, quality_of);
  if (quality.count == 0) return "finished";
  const Objective::Traits& objective = runs[run].objective();
  const QString name = objective.metric.is_accuracy ? ""
                       : objective.generates_images ? "Fréchet"
                                                    : to_qt(objective.metric.short_name);
  return (name + " " + quality_text(runs[run], quality)).trimmed();
}

QString brief_result(const RunSet& runs) {
  QStringList parts{to_qt(counted(runs.size(), "run"))};
  Spread best;
  for (const int run : runs.listed()) {
    if (runs[run].task != runs[0].task) continue;
    const Spread own = over_seeds(runs.comparisons()[run].seeds, quality_of);
    if (own.count > 0 &&
        (best.count == 0 || (own.mean > best.mean) == runs[0].objective().metric.is_accuracy))
      best = own;
  }
  if (best.count > 0) parts << "best " + metric_noun(runs[0]) + " " + quality_text(runs[0], best);
  for (const Status status : {Status::Diverged, Status::Failed, Status::Stopped}) {
    const auto count = std::ranges::count(runs.records(), status,
                                          [](const RunRecord& run) { return run.summary.status; });
    if (count > 0) parts << QString("%1 %2").arg(count).arg(to_qt(to_text(status)));
  }
  return parts.join(", ");
}

}  // namespace mantissa::ui
