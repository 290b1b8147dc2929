// The command lines of both programs.
#pragma once

#include <filesystem>
#include <functional>
#include <variant>

#include "core/analysis/snippet.hpp"
#include "core/plan/plan.hpp"
#include "core/run/tuning.hpp"
#include "core/study/cells.hpp"
#include "core/study/lesson_file.hpp"

namespace mantissa {

/// `--help` or `--version` has been answered.
struct Answered {};

struct RunCommand {
  Experiment experiment;
  std::filesystem::path out;  ///< Empty for a new, dated folder.
  bool json = false;
};

struct TuneCommand {
  RunCommand run;
  TuneOptions options;
};

struct SweepCommand {
  RunCommand run;
  Shard shard;
  bool only_survey = false;
};

struct LessonCommand {
  std::string name;  ///< Empty to list them.
  LessonOptions options;
  std::filesystem::path out;
  bool shows_source = false;
  bool json = false;
};

struct ResumeCommand {
  std::filesystem::path folder;
  bool json = false;
};

struct PlanCommand {
  enum class Shows : std::uint8_t { Capacity, Layers, Source };

  Experiment experiment;
  PlanOptions options;
  Shows shows = Shows::Capacity;
  bool json = false;
};

struct SnippetCommand {
  Experiment experiment;
  Framework framework = Framework::PyTorch;
};

struct RoundCommand {
  std::vector<std::string> arguments;
};

struct DoctorCommand {
  std::string device = "auto";  ///< Which here means every card.
  std::string ops;              ///< Families, between commas; empty for all.
  bool quick = false;
  bool json = false;
};

struct WindowCommand {
  Experiment experiment;
  std::filesystem::path out;
  std::filesystem::path open;
  std::string lesson;
  bool start = false;
  bool presents = false;
  bool has_run_options = false;
};

struct ExportCommand {
  std::filesystem::path folder;
  std::filesystem::path output;
  std::string chart = "all";
  std::string preset = "page";
  std::string across;
  std::string measure = "quality";
  std::string loss_view = "loss";
  std::string memory_view = "purpose";
  std::string speed_view = "mean";
  std::string map = "error";
  std::string run;    ///< Its folder's name; empty for the one most worth a look.
  std::string layer;  ///< A key; empty for the first.
  std::string tensor = "gradients";
  std::string gan_score = "frechet";
  std::string gpu;  ///< Whose estimate stands beside each run's speed.
  bool logarithmic = false;
  Index width = 0;  ///< Zero for the default size.
  Index height = 0;
};

struct ReportCommand {
  std::filesystem::path folder;
  std::filesystem::path output;
  std::string gpu;
};

using WindowProgramCommand = std::variant<Answered, WindowCommand, ExportCommand, ReportCommand>;
using CliCommand =
    std::variant<Answered, RunCommand, ResumeCommand, SweepCommand, LessonCommand, TuneCommand,
                 PlanCommand, SnippetCommand, RoundCommand, DoctorCommand>;

/// Both throw `InputError` for a bad command line.
CliCommand parse_cli(int argc, char** argv);
/// Run options are laid over `base`.
WindowProgramCommand parse_window(int argc, char** argv,
                                  const std::optional<Experiment>& base = {});

/// Runs a program's body. An exception goes to standard error and becomes the exit status: 2 for
/// bad input, 1 for anything else.
int exit_status_of(std::string_view program, const std::function<int()>& body) noexcept;

}  // namespace mantissa
