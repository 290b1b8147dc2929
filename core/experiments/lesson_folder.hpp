// A lesson's folder: lesson.json, its runs, and once they have ended, conclusion.json.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/experiments/lesson.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

inline constexpr const char* lesson_file = "lesson.json";
inline constexpr const char* conclusion_file = "conclusion.json";

struct LessonOutcome {
  Lesson lesson;  ///< Without a conclusion if a run was stopped or failed.
  std::vector<RunRecord> runs;
  bool is_done = false;  ///< Each of its cells has a run that has ended.
};

/// It resumes what the folder holds of the same lesson. Throws `InputError`.
LessonOutcome run_lesson(Lesson lesson, const std::filesystem::path& folder, Control& control,
                         Observer& observer);

/// Empty if the folder holds none. Throws `InputError`.
std::optional<Lesson> read_lesson_in(const std::filesystem::path& folder);

/// What `mantissa-cli lesson --json` prints, with a name and without one.
std::string outcome_to_json(const LessonOutcome& outcome);
std::string lessons_to_json(std::span<const Lesson> lessons);

}  // namespace mantissa
