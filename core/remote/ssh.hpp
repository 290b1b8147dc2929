// How another machine is reached: the user's own ssh, and what its complaints mean.
#pragma once

#include <stdexcept>

#include "core/base/error.hpp"
#include "core/runs/settings.hpp"

namespace mantissa::remote {

struct Machine {
  std::string host;     ///< As ssh takes it. Empty for this machine.
  std::string command;  ///< The path of mantissa-cli there. Empty if it is on the PATH.

  static Machine in(const Settings& settings) { return {settings.remote, settings.remote_command}; }
  void store(Settings& settings) const {
    settings.remote = host;
    settings.remote_command = command;
  }
  bool is_remote() const { return !host.empty(); }
  bool operator==(const Machine&) const = default;
};

/// The connection broke. Another may work.
class LinkLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The network does not lead to the machine, which may change by itself. A refused login does not.
class Unreachable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A mistake at first, but a network that is down once the machine has answered.
class UnknownHost : public InputError {
 public:
  using InputError::InputError;
};

/// Starts `mantissa-cli serve` there. Throws `InputError` for a name that is no host's.
std::vector<std::string> ssh_command(const Machine& machine);

/// For an ssh that has ended before the server greeted. Throws one of those or an `InputError`,
/// with the cause and the remedy.
[[noreturn]] void explain_failed_login(const Machine& machine, int status, std::string_view errors);

/// The end of what ssh has printed, as a clause in brackets after a space. It may be empty.
std::string last_words(std::string_view errors);

}  // namespace mantissa::remote
