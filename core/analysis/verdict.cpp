#include "core/analysis/verdict.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace mantissa {
namespace {

std::string score_text(double value) {
  return value >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string quality_clause(const RunRecord& run, const Standing& standing) {
  const RunSummary& summary = run.summary;
  std::string ending =
      summary.status == Status::Finished
          ? ""
          : fmt::format("{} at step {}", to_text(summary.status), summary.figures.steps);
  for (const Finding& finding : summary.findings) {
    if (!finding.is_alarm()) continue;
    return fmt::format("{}{}{}", harm_of(finding.kind), ending.empty() ? "" : ", and ", ending);
  }
  if (!ending.empty()) return ending;
  const bool is_compared = standing.baseline != nullptr && standing.baseline != &run;
  const Quality& own = summary.quality;
  const Quality other = is_compared ? standing.baseline->summary.quality : Quality{};
  if (is_compared && !std::isnan(standing.accuracy_gap)) {
    const double points = 100 * standing.accuracy_gap;
    if (std::abs(points) <= 1) return "is within a point of FP32's accuracy";
    return fmt::format("is {:.1f} points {} FP32's accuracy", std::abs(points),
                       points < 0 ? "below" : "above");
  }
  const auto against = [&](double value) {
    return std::isnan(value) || own.step != other.step ? ""
                                                       : " against FP32's " + score_text(value);
  };
  if (!std::isnan(own.accuracy)) return fmt::format("reaches {:.1f}% accuracy", 100 * own.accuracy);
  if (!std::isnan(own.test_error))
    return fmt::format("has a squared error of {}{}", score_text(own.test_error),
                       against(other.test_error));
  if (std::isnan(own.scores.frechet)) return "finished";
  return fmt::format("has a Fréchet score of {}{}", score_text(own.scores.frechet),
                     against(other.scores.frechet));
}

std::string cost_clause(const RunRecord& run, const Standing& standing) {
  const auto& findings = run.summary.findings;
  const bool is_sound =
      run.summary.status == Status::Finished &&
      std::none_of(findings.begin(), findings.end(), std::mem_fn(&Finding::is_alarm));
  if (!is_sound || standing.baseline == nullptr || standing.baseline == &run) return {};
  const double change = 100 * (standing.memory_ratio - 1);
  std::string text =
      std::abs(change) < 2
          ? ", with the same memory"
          : fmt::format(", with {:.0f}% {} memory", std::abs(change), change < 0 ? "less" : "more");
  if (!std::isnan(standing.speed_ratio))
    text += fmt::format(" and {:.2f} times the speed", standing.speed_ratio);
  return text;
}

/// Against the first run that differs from it in nothing else, so that precision has no part in it.
std::string pipeline_sentence(std::span<const RunRecord> earlier, const RunRecord& run) {
  for (const RunRecord& other : earlier) {
    Settings alike = other.settings;
    alike.pipeline = run.settings.pipeline;
    if (other.recipe != run.recipe || alike != run.settings || other.pipeline == run.pipeline ||
        run.emulated)
      continue;
    const double gain = speed_of(run) / speed_of(other);
    if (!std::isfinite(gain)) continue;
    const double later =
        other.summary.figures.later_epochs.total_ms() / run.summary.figures.later_epochs.total_ms();
    return fmt::format("{} alone makes {} {:.2f} times as fast as {} does{}.",
                       to_text(run.pipeline), run.recipe.title, gain, to_text(other.pipeline),
                       std::isfinite(later) && later > 0
                           ? fmt::format(" ({:.2f} after the first epoch)", later)
                           : "");
  }
  return {};
}

}  // namespace

std::string_view harm_of(FindingKind kind) {
  constexpr std::array<std::string_view, finding_names.size()> harms{
      "overflows in the forward pass",
      "overflows in the backward pass",
      "flushes its gradients",
      "loses its updates",
      "loses Adam's state",
      "skips its updates",
      "has corrupt statistics",
      "waits for its input",
      "is bound by overhead"};
  return harms.at(static_cast<std::size_t>(kind));
}

std::string verdict_on(std::span<const RunRecord> runs, std::span<const Standing> standings) {
  std::vector<std::string> sentences;
  bool compares = false;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (runs[run].summary.status == Status::Running) continue;
    const std::string cost = cost_clause(runs[run], standings[run]);
    compares = compares || !cost.empty();
    sentences.push_back(fmt::format("{} {}{}.", standings[run].label,
                                    quality_clause(runs[run], standings[run]), cost));
    if (std::string gain = pipeline_sentence(runs.first(run), runs[run]); !gain.empty())
      sentences.push_back(std::move(gain));
  }
  if (compares)
    sentences.emplace_back("Each comparison is on one seed, so a small difference may be chance.");
  return join(sentences, " ");
}

}  // namespace mantissa
