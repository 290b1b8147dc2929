// A lesson as slides: its question, and then a slide for each part of its conclusion.
#pragma once

#include <QString>

#include "core/experiments/lesson.hpp"
#include "core/runs/record.hpp"

namespace mantissa::ui {

struct Slide {
  QString headline, body, footnote;
  OptionTexts figure;
  std::string tab;   ///< `samples`, `findings` or `formats`, in place of the figure.
  std::string plan;  ///< The one that the planner's charts draw.
};

std::vector<Slide> slides_of(const Lesson& lesson);

/// Throws `InputError` if any `show` in it names what does not exist.
void check_slides(const Lesson& lesson);

/// Then its results are no longer the lesson's own.
bool was_changed_live(const Lesson& lesson, std::span<const RunRecord> runs);

}  // namespace mantissa::ui
