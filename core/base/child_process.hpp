// Another program, which this one talks to without ever blocking on it.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace mantissa {

/// It runs in a session of its own, so it gets no Ctrl-C and cannot prompt on the terminal. No
/// shell reads its arguments. If it is still running at the end, it is killed with its children.
class ChildProcess {
 public:
  /// The first argument is looked up on the path. Throws `std::system_error`.
  explicit ChildProcess(const std::vector<std::string>& arguments);
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// Waits up to `patience` for it, then passes on some of `input` and takes what it has written.
  /// Returns whether `output` grew.
  bool exchange(std::chrono::milliseconds patience);
  void close_input();
  bool has_closed_output() const { return output_descriptor_ < 0; }
  /// Empty while it runs. A signal gives 128 plus its number.
  std::optional<int> exit_status();

  std::string input;   ///< What it has not taken yet.
  std::string output;  ///< The caller may erase what it has used.
  std::string errors;  ///< The end of its standard error.

 private:
  int id_ = 0;
  int input_descriptor_ = -1;
  int output_descriptor_ = -1;
  int error_descriptor_ = -1;
  std::optional<int> status_;
};

struct ProgramOutput {
  int status = 0;
  std::string output, errors;
};

/// With no input. Empty if `goes_on` ended it. Throws `std::system_error` if it cannot be started.
std::optional<ProgramOutput> run_program(const std::vector<std::string>& arguments,
                                         const std::function<bool()>& goes_on);

}  // namespace mantissa
