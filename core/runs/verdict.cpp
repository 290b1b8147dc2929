#include "core/runs/verdict.hpp"

#include <fmt/core.h>

#include <map>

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
    return fmt::format("has a {} of {}{}", run.objective().metric.noun, score_text(own.test_error),
                       against(other.test_error));
  if (std::isnan(own.scores.frechet)) return "finished";
  return fmt::format("has a Fréchet score of {}{}", score_text(own.scores.frechet),
                     against(other.scores.frechet));
}

std::string difference_clause(const PairedDifference& difference, bool is_accuracy) {
  const auto text = [&](double value) {
    const bool is_small = std::max(-difference.low, difference.high) < 1;
    return is_accuracy ? fmt::format("{:+.{}f}", value, is_small ? 2 : 1)
                       : fmt::format("{:+.3g}", value);
  };
  const std::string interval = fmt::format(
      "{}{} over {} paired seeds, 95% interval {} to {}", text(difference.mean),
      is_accuracy ? " points" : "", difference.pairs, text(difference.low), text(difference.high));
  switch (difference.conclusion()) {
    case Conclusion::Same:
      return fmt::format(", the same as FP32 to within {} ({})",
                         is_accuracy ? "a point" : score_text(difference.margin), interval);
    case Conclusion::Different:
      return fmt::format(", {} than FP32 ({})",
                         (difference.mean > 0) == is_accuracy ? "better" : "worse", interval);
    case Conclusion::CannotTell: break;
  }
  return fmt::format(" (the seeds cannot tell yet whether it differs from FP32: {})", interval);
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
  if (comparison.difference) result += difference_clause(*comparison.difference, is_accuracy);
  return result;
}

/// How many seeds would settle a difference that cannot be told yet. Zero for any other.
Index seeds_needed(const RunComparison& comparison) {
  const std::optional<PairedDifference>& difference = comparison.difference;
  const bool is_open = difference && difference->conclusion() == Conclusion::CannotTell &&
                       std::all_of(comparison.seeds.begin(), comparison.seeds.end(),
                                   [](const RunRecord* run) { return is_sound(*run); });
  if (!is_open) return 0;
  return difference->pairs_needed(Experiment::max_seeds).value_or(Experiment::max_seeds + 1);
}

std::string seeds_advice(Index needed) {
  if (needed > Experiment::max_seeds) {
    return fmt::format(
        "The seeds differ so much that it would take more than {} of them to tell. Longer runs or "
        "a lower learning rate may steady them.",
        Experiment::max_seeds);
  }
  return fmt::format("More seeds would tell: by estimate, {0} in all (--seeds {0}).", needed);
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

/// Runs that differ only in the pipeline have the same, and few others in a sweep do.
auto pipeline_key(const RunRecord& run) {
  const Settings& settings = run.settings;
  return std::tuple(run.recipe.name, settings.batch, settings.resolution, settings.width,
                    settings.learning_rate, settings.seed);
}

/// Against the first run that differs from it in nothing else, so that precision has no part in it.
std::string pipeline_sentence(std::span<const RunRecord* const> earlier, const RunRecord& run) {
  for (const RunRecord* each : earlier) {
    const RunRecord& other = *each;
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
                             "falls behind from rounding errors",
                             "is unstable at this learning rate",
                             "does not learn",
                             "has a discriminator that always wins",
                             "waits for its input",
                             "is bound by overhead"};
  static_assert(harms.size() == finding_names.size());
  return harms.at(static_cast<std::size_t>(kind));
}

std::string evidence_without_warning(std::span<const RunRecord> runs) {
  Index probes = 0;
  Index unprobed = 0;
  for (const RunRecord& run : runs) {
    probes += std::ssize(run.probes);
    unprobed += run.probes.empty() ? 1 : 0;
  }
  if (probes == 0)
    return "No run has been probed, so lost updates or flushed gradients would not have shown.";
  std::string probed = fmt::format("No warning has come from {}.", counted(probes, "probe"));
  if (unprobed == 0) return probed;
  return fmt::format("{} That says nothing of the {} with no probe.", probed,
                     unprobed == 1 ? "run" : counted(unprobed, "run"));
}

std::string verdict_on(std::span<const RunRecord> runs,
                       std::span<const RunComparison> comparisons) {
  std::vector<std::string> sentences;
  bool compares = false;
  Index needed = 0;
  std::map<decltype(pipeline_key(runs.front())), std::vector<const RunRecord*>> earlier;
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
    needed = std::max(needed, seeds_needed(comparison));
    std::vector<const RunRecord*>& alike = earlier[pipeline_key(runs[run])];
    if (std::string gain = pipeline_sentence(alike, runs[run]); !gain.empty())
      sentences.push_back(std::move(gain));
    alike.push_back(&runs[run]);
  }
  if (compares)
    sentences.emplace_back("Each comparison is on one seed, so a small difference may be chance.");
  if (needed > 0) sentences.push_back(seeds_advice(needed));
  const std::string paragraph = join(sentences, " ");
  return paragraph.size() <= longest_verdict_paragraph ? paragraph : join(sentences, "\n");
}

}  // namespace mantissa
