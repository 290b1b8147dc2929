#include "core/runs/verdict.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace mantissa {
namespace {

std::string score_text(double value) {
  return value >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

bool is_sound(const RunRecord& run) {
  return run.summary.status == Status::Finished && run.summary.first_warning() == nullptr;
}

std::string quality_clause(const RunRecord& run, const RunComparison& comparison) {
  const RunSummary& summary = run.summary;
  std::string ending =
      summary.status == Status::Finished
          ? ""
          : fmt::format("{} at step {}", to_text(summary.status), summary.metrics.steps);
  if (const Finding* warning = summary.first_warning())
    return fmt::format("{}{}{}", harm_of(warning->kind), ending.empty() ? "" : ", and ", ending);
  if (!ending.empty()) return ending;
  const bool is_compared = comparison.baseline != nullptr && comparison.baseline != &run;
  const Quality& own = summary.quality;
  const Quality other = is_compared ? comparison.baseline->summary.quality : Quality{};
  if (is_compared && !std::isnan(comparison.accuracy_gap)) {
    const double points = 100 * comparison.accuracy_gap;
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

/// A few seeds may lie close together by chance, so their spread alone would be too little.
double noise_between(const Spread& a, const Spread& b, const RunRecord& run) {
  // Student's t at 95%, from 2 degrees of freedom on. With more, the deviations' sum is the larger.
  constexpr std::array students_t{4.30, 3.18, 2.78, 2.57, 2.45};
  const auto variance_of_mean = [](const Spread& of) {
    return of.deviation * of.deviation / static_cast<double>(of.count);
  };
  const double by_test =
      students_t.at(std::min<Index>(a.count + b.count - 4, std::ssize(students_t) - 1)) *
      std::sqrt(variance_of_mean(a) + variance_of_mean(b));
  const auto examples = static_cast<double>(run.summary.quality.examples);
  const bool counts_examples = run.objective().metric.is_accuracy && examples > 0;
  return std::max({a.deviation + b.deviation, by_test,
                   counts_examples ? std::sqrt(b.mean * (100 - b.mean) / examples) : 0});
}

/// For a setting with several seeds, all of which have ended.
std::string seeds_clause(const RunComparison& comparison) {
  const RunRecord& first = *comparison.seeds.front();
  const auto is_troubled = [](const RunRecord* run) { return !is_sound(*run); };
  if (const auto troubled =
          std::count_if(comparison.seeds.begin(), comparison.seeds.end(), is_troubled);
      troubled > 0) {
    const RunRecord& example =
        **std::find_if(comparison.seeds.begin(), comparison.seeds.end(), is_troubled);
    return fmt::format("{}, on {} of {} seeds", quality_clause(example, {}), troubled,
                       comparison.seeds.size());
  }
  const Spread own = over_seeds(comparison.seeds, quality_of);
  if (own.count < 2) return "finished";
  const bool is_accuracy = first.objective().metric.is_accuracy;
  const auto text = [&](const Spread& spread) {
    return is_accuracy ? fmt::format("{:.1f} ± {:.1f}%", spread.mean, spread.deviation)
                       : score_text(spread.mean) + " ± " + score_text(spread.deviation);
  };
  std::string result =
      is_accuracy ? fmt::format("reaches {} accuracy", text(own))
                  : fmt::format("has a {} of {}", first.objective().metric.noun, text(own));
  const Spread fp32 = over_seeds(comparison.baseline_seeds, quality_of);
  if (fp32.count < 2 || comparison.baseline == &first ||
      comparison.baseline->settings.steps != first.settings.steps)
    return result;
  if (!(std::abs(own.mean - fp32.mean) > noise_between(own, fp32, first)))
    return result + ", no difference beyond noise from FP32";
  return fmt::format("{}, {} than FP32 by more than the seeds' spread", result,
                     (own.mean > fp32.mean) == is_accuracy ? "better" : "worse");
}

std::string cost_clause(const RunRecord& run, const RunComparison& comparison) {
  if (!is_sound(run) || comparison.baseline == nullptr || comparison.baseline == &run) return {};
  const double change = 100 * (comparison.memory_ratio - 1);
  std::string text =
      std::abs(change) < 2
          ? ", with the same memory"
          : fmt::format(", with {:.0f}% {} memory", std::abs(change), change < 0 ? "less" : "more");
  if (!std::isnan(comparison.speed_ratio))
    text += fmt::format(" and {:.2f} times the speed", comparison.mean_speed_ratio());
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
        other.summary.metrics.later_epochs.total_ms() / run.summary.metrics.later_epochs.total_ms();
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
  constexpr std::array harms{"overflows in the forward pass",
                             "overflows in the backward pass",
                             "flushes its gradients",
                             "loses its updates",
                             "has an underflow in Adam's state",
                             "skips its updates",
                             "has corrupt statistics",
                             "waits for its input",
                             "is bound by overhead"};
  static_assert(harms.size() == finding_names.size());
  return harms.at(static_cast<std::size_t>(kind));
}

std::string verdict_on(std::span<const RunRecord> runs,
                       std::span<const RunComparison> comparisons) {
  std::vector<std::string> sentences;
  bool compares = false;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const RunComparison& comparison = comparisons[run];
    const auto is_running = [](const RunRecord* seed) {
      return seed->summary.status == Status::Running;
    };
    if (!comparison.is_first(runs[run]) ||
        std::any_of(comparison.seeds.begin(), comparison.seeds.end(), is_running))
      continue;
    const std::string cost = cost_clause(runs[run], comparison);
    const bool has_seeds = comparison.seeds.size() > 1;
    compares = compares || (!cost.empty() && !has_seeds);
    sentences.push_back(fmt::format(
        "{} {}{}.", comparison.seeds_label,
        has_seeds ? seeds_clause(comparison) : quality_clause(runs[run], comparison), cost));
    if (std::string gain = pipeline_sentence(runs.first(run), runs[run]); !gain.empty())
      sentences.push_back(std::move(gain));
  }
  if (compares)
    sentences.emplace_back("Each comparison is on one seed, so a small difference may be chance.");
  const std::string paragraph = join(sentences, " ");
  return paragraph.size() <= longest_verdict_paragraph ? paragraph : join(sentences, "\n");
}

}  // namespace mantissa
