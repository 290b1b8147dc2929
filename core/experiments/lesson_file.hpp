// Lesson files: the built-in ones, and a teacher's own. docs/teaching.md has their format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/experiments/lesson.hpp"

namespace mantissa {

/// What a user may set for every run of a lesson.
struct LessonOptions {
  std::optional<Index> seed, threads;
  std::optional<std::string> device, cpu_bf16, gpu, data, remote, remote_command;
};

struct LessonList {
  std::vector<Lesson> lessons;      ///< The built-in ones in their order, then the user's.
  std::vector<std::string> faults;  ///< Of the user's files that cannot be read.
};

LessonList all_lessons();
std::filesystem::path user_lessons_folder();

/// All these throw `InputError`, for a mistake in a formula too. By name, number or path.
Lesson find_lesson(const std::string& name);
Lesson read_lesson(const std::filesystem::path& file);
/// From the `source` of one that has been read.
Lesson lesson_from_source(const std::string& source);
/// Whether they train and conclude alike, whatever their slides show.
bool is_same_lesson(const Lesson& one, const Lesson& other);

Lesson with_options(const Lesson& lesson, const LessonOptions& options);

}  // namespace mantissa
