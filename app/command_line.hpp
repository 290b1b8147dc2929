// The command lines of both programs.
#pragma once

#include <filesystem>
#include <functional>
#include <variant>

#include "core/run/settings.hpp"

namespace mantissa {

/// `--help` or `--version` has been answered.
struct Answered {};

struct RunCommand {
  Experiment experiment;
  std::filesystem::path out;  ///< Empty for a new, dated folder.
  bool json = false;
};

struct RoundCommand {
  std::vector<std::string> arguments;
};

struct DoctorCommand {
  std::string device = "auto";  ///< Which here means every card.
  bool quick = false;
  bool json = false;
};

struct WindowCommand {
  Experiment experiment;
  std::filesystem::path out;
  std::filesystem::path open;
  bool start = false;
  bool has_run_options = false;
};

struct ExportCommand {
  std::filesystem::path folder;
  std::filesystem::path output;
  std::string chart = "all";
  std::string loss_view = "loss";
  std::string memory_view = "purpose";
  std::string speed_view = "mean";
  bool logarithmic = false;
  Index width = 0;  ///< Zero for the default size.
  Index height = 0;
};

/// Both throw `InputError` for a bad command line.
std::variant<Answered, RunCommand, RoundCommand, DoctorCommand> parse_cli(int argc, char** argv);
/// Run options are laid over `base`.
std::variant<Answered, WindowCommand, ExportCommand> parse_window(int argc, char** argv,
                                                                  const Experiment& base = {});

/// Runs a program's body. An exception goes to standard error and becomes the exit status: 2 for
/// bad input, 1 for anything else.
int exit_status_of(std::string_view program, const std::function<int()>& body) noexcept;

}  // namespace mantissa
