// The commands of mantissa-cli. Each returns the exit status.
#pragma once

#include "app/cli_parser.hpp"

namespace mantissa {

inline int execute(const Answered& /*command*/) {
  return 0;
}
int execute(const RunCommand& command);
int execute(const ResumeCommand& command);
int execute(const SweepCommand& command);
int execute(const LessonCommand& command);
int execute(const TuneCommand& command);
int execute(const PlanCommand& command);
int execute(const ProfileCommand& command);
int execute(const SnippetCommand& command);
int execute(const RoundCommand& command);
int execute(const DoctorCommand& command);

/// How `tune` ends, and `resume` for a tuning's folder.
int show_tuning(const Tuning& tuning, const std::filesystem::path& folder, bool as_json);

}  // namespace mantissa
