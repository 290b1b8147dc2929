#include "core/experiments/conclusion.hpp"

#include <fmt/core.h>

#include <cmath>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/formula.hpp"
#include "core/base/text.hpp"
#include "core/experiments/lesson_metrics.hpp"
#include "core/planner/capacity_text.hpp"
#include "core/planner/gpus.hpp"
#include "core/runs/measured_speed.hpp"

namespace mantissa {
namespace {

/// A percentage of accuracy has one decimal and another spread has two digits. Any other number has
/// three, or all those of a whole number.
std::string metric_text(double value, std::string_view name) {
  if (!std::isfinite(value)) return "NaN";
  if (name.ends_with(".accuracy") || name.ends_with(".accuracy_spread"))
    return fmt::format("{:.1f}", value);
  const bool is_rough = name.find(".card_") != std::string_view::npos || name.ends_with("_spread");
  if (is_rough) value = to_two_digits(value);
  const double size = std::abs(value);
  if (size < 1e7 && (size >= 99.95 || value == std::round(value)))
    return fmt::format("{:.0f}", value);
  return fmt::format("{:.3g}", value);
}

class Writer {
 public:
  Writer(const Lesson& lesson, std::span<const RunRecord> runs, std::span<const CapacityPlan> plans)
      : metrics_(lesson, runs, plans) {
    for (const auto& [name, formula] : lesson.metrics)
      metrics_.define(name, evaluate_real(formula, std::cref(metrics_)));
    const std::string& gpu = lesson.sweep.experiment.settings.gpu;
    gpu_ = runs.empty() || gpu.empty() ? gpu : find_gpu(gpu).title;
  }

  bool holds(const std::string& formula) const {
    return formula.empty() || std::abs(evaluate_real(formula, std::cref(metrics_))) > 0;
  }

  std::string filled(std::string_view text) const {
    std::string result;
    for (std::size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
      const std::size_t close = text.find('}', open);
      if (close == std::string_view::npos)
        throw InputError("a brace in the conclusion is not closed");
      const std::string_view name = text.substr(open + 1, close - open - 1);
      try {
        result.append(text.substr(0, open))
            .append(name == "card" ? gpu_ : metric_text(metrics_(name), name));
      } catch (const InputError& error) {
        throw InputError(fmt::format("the conclusion {}", error.what()));
      }
      text.remove_prefix(close + 1);
    }
    return result.append(text);
  }

 private:
  LessonMetrics metrics_;
  std::string gpu_;
};

/// Of the runs and plans of a lesson that estimates a GPU's speed.
std::string measured_note(const Lesson& lesson, std::span<const RunRecord> runs,
                          std::span<const CapacityPlan> plans) {
  if (lesson.sweep.experiment.settings.gpu.empty()) return {};
  std::vector<SpeedCase> cases;
  for (const RunRecord& run : runs) {
    if (!run.device.is_gpu()) cases.emplace_back(run);
  }
  for (const CapacityPlan& plan : plans) {
    for (SpeedCase& each : speed_cases(plan)) cases.push_back(std::move(each));
  }
  return MeasuredSpeeds().note_on(cases);
}

}  // namespace

void conclude(Lesson& lesson, std::span<const RunRecord> runs,
              std::span<const CapacityPlan> plans) {
  const Writer writer(lesson, runs, plans);
  lesson.conclusion.clear();
  lesson.concluded.clear();
  lesson.holds = true;
  for (Index number = 0; number < std::ssize(lesson.statements); ++number) {
    const auto& [when, say, expect, point, show] = lesson.statements[number];
    if (!writer.holds(when)) continue;
    lesson.concluded.push_back(number);
    std::string text = writer.filled(say);
    if (!point.empty()) {
      const bool shows = writer.holds(expect);
      lesson.holds = lesson.holds && shows;
      text +=
          fmt::format(" {}{}.", shows ? Lesson::shown : Lesson::not_shown, writer.filled(point));
    }
    lesson.conclusion.emplace_back(trimmed(text));
  }
  if (std::string note = measured_note(lesson, runs, plans); !note.empty())
    lesson.conclusion.push_back(std::move(note));
}

void check_conclusion(const Lesson& lesson) {
  const Writer writer(lesson, {}, {});
  for (const auto& [when, say, expect, point, show] : lesson.statements) {
    for (const std::string& formula : {when, expect}) writer.holds(formula);
    for (const std::string& text : {say, point}) writer.filled(text);
  }
}

}  // namespace mantissa
