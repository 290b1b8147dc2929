// mantissa-cli lesson: a question, its runs and their conclusion on a terminal.
#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/experiments/lesson_folder.hpp"
#include "core/runs/run_table.hpp"

namespace mantissa {
namespace {

int list_lessons(bool as_json) {
  const auto [lessons, faults] = all_lessons();
  for (const std::string& fault : faults)
    fmt::print(stderr, "mantissa-cli: {}\n", printable(fault));
  if (as_json) {
    fmt::print("{}", lessons_to_json(lessons));
    return 0;
  }
  TextTable rows;
  for (const Lesson& lesson : lessons)
    rows.push_back({std::to_string(rows.size() + 1) + ".", lesson.name, lesson.title});
  print_table(rows, {1, 2});
  fmt::print("\nRun one with: mantissa-cli lesson NAME\nYour own go in {}\n",
             user_lessons_folder().string());
  return 0;
}

}  // namespace

void introduce(const Lesson& lesson) {
  for (const std::string& text : {lesson.title, lesson.question, lesson.explanation})
    print_paragraph(text);
  if (!lesson.set_up.empty()) print_paragraph("Set-up: " + lesson.set_up);
  print_paragraph("On two cores it takes " + lesson.takes + ".");
  (void)std::fflush(stdout);
}

int show_lesson(const Lesson& lesson, const JobResult& result, const std::filesystem::path& folder,
                bool as_json) {
  if (as_json) {
    fmt::print("{}", outcome_to_json({lesson, result.runs}));
  } else {
    print_table(run_table(result.runs, compare_runs(result.runs)));
    fmt::print("\n");
    for (const std::string& text : lesson.conclusion) print_paragraph(text);
    if (!lesson.look_at.empty()) print_paragraph("In the window: " + lesson.look_at);
    fmt::print("Open it with: mantissa {}\n", path_argument(folder));
  }
  return std::max(status_of(result.runs, folder), result.is_done ? 0 : 1);
}

int execute(const LessonCommand& command) {
  if (command.name.empty()) return list_lessons(command.json);
  LessonOptions options = command.options;
  if (!command.machine.remote.empty()) options.remote = command.machine.remote;
  if (!command.machine.remote_command.empty())
    options.remote_command = command.machine.remote_command;
  const Lesson lesson = with_options(find_lesson(command.name), options);
  if (command.shows_source) {
    fmt::print("{}", lesson.source);
    return 0;
  }
  const std::filesystem::path folder = folder_for(command.out, lesson.name, "-lesson");
  if (!command.json) introduce(lesson);
  const JobResult result = perform_on_terminal(lesson_job(lesson, folder));
  return result.lesson ? show_lesson(*result.lesson, result, folder, command.json) : 1;
}

}  // namespace mantissa
