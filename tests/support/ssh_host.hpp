// Another machine for the tests: OpenSSH's real server, with throwaway keys and a home of its own.
// ssh starts `sshd -i` as its ProxyCommand, so no port is opened.
#pragma once

#include <csignal>

#include "tests/support/helpers.hpp"

namespace mantissa::test {

/// While it lives, the `ssh` on the path knows these hosts and no others:
/// - `box`, which works;
/// - `wrong-key` and `password`, which take none of its keys;
/// - `stranger`, whose host key it has not seen.
class SshHost {
 public:
  SshHost();
  /// Stops the jobs that are still going on there.
  ~SshHost();
  SshHost(const SshHost&) = delete;
  SshHost& operator=(const SshHost&) = delete;

  fs::path home() const { return folder_ / "home"; }
  /// Where the server keeps the runs, and the files that it was sent.
  fs::path store() const { return home() / ".local/share/mantissa"; }
  /// The one folder of results there, or nothing yet.
  fs::path results() const;

  /// Shell code that runs there at each login, before the command.
  void on_login(const std::string& code) const;
  /// A command that stands between ssh and the server, and gets the server's as its arguments.
  void set_relay(const std::string& command) const;
  /// While it is down, connections are refused.
  void set_down(bool is_down) const;

  /// Sends the signal to each ssh that is running. Returns how many.
  int kill_connections(int signal = SIGKILL) const;
  /// To the processes of its detached jobs, by a name such as `TERM`.
  void signal_jobs(const std::string& signal) const;
  int logins() const;

 private:
  TempFolder folder_;
  ScopedVariable path_;
};

/// An executable shell script.
void put_script(const fs::path& path, const std::string& code);

/// Waits up to a minute.
[[nodiscard]] bool comes_true(const std::function<bool()>& holds);

}  // namespace mantissa::test
