#include "core/remote/ssh.hpp"

#include <fmt/core.h>

#include <cctype>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/user_text.hpp"

namespace mantissa::remote {
namespace {

/// ssh puts the name into a ProxyCommand, which a shell reads.
void check_host(const std::string& host) {
  const auto is_plain = [](unsigned char letter) {
    return letter >= 128 || std::isalnum(letter) != 0 ||
           std::string_view("._-+@:/%[]").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const bool has_option = host.starts_with('-') || host.find("@-") != std::string::npos ||
                          host.find("/-") != std::string::npos;
  if (std::ranges::all_of(host, is_plain) && !has_option) return;
  throw InputError(fmt::format(
      "\"{}\" is not the name of a machine. Use a name that ssh takes, such as gpu-box or "
      "me@gpu.example.org. A port, a key or a jump host goes in ~/.ssh/config.",
      one_line(host)));
}

/// The user's shell on the other machine reads it.
std::string program_word(const std::string& command) {
  if (command.empty()) return "mantissa-cli";
  if (command.starts_with("~/")) return "~/" + shell_word(command.substr(2));
  return shell_word(command.starts_with('-') || command.starts_with('+') ? "./" + command
                                                                         : command);
}

constexpr std::string_view password_fault =
    "{0} accepted no key of yours and wants a password, which Mantissa never asks for. Add your "
    "key there with \"ssh-copy-id {0}\", or load it with ssh-add. Where a password or a code is "
    "required, set ControlMaster and ControlPath in ~/.ssh/config, and stay logged in from a "
    "terminal";

struct LoginFault {
  std::string_view sign;  ///< In what ssh prints.
  std::string_view text;  ///< With the host in the braces.
  bool may_pass = false;
};

constexpr std::array login_faults{
    LoginFault{"Could not resolve hostname",
               "There is no machine named {0}. Check the name, your ~/.ssh/config, and your "
               "network or VPN",
               true},
    LoginFault{"IDENTIFICATION HAS CHANGED",
               "The host key of {0} is not the one that ssh remembers. Ask its administrator "
               "whether it has changed; \"ssh {0}\" in a terminal says how to accept a new one"},
    LoginFault{"Host key verification failed",
               "ssh does not know the host key of {0} yet. Run \"ssh {0}\" once in a terminal, and "
               "accept it"},
    LoginFault{"password)", password_fault},
    LoginFault{"password,", password_fault},
    LoginFault{"keyboard-interactive", password_fault},
    LoginFault{"Permission denied (",
               "{0} refused your key. Check the user name, add your key there with \"ssh-copy-id "
               "{0}\", and if it has a passphrase, load it with ssh-add"},
    LoginFault{"Too many authentication failures",
               "{0} refused your keys. Name the right one with IdentityFile and IdentitiesOnly in "
               "~/.ssh/config"},
    LoginFault{"Connection refused",
               "{0} refused the connection. Check that it runs an SSH server, and the port in "
               "~/.ssh/config",
               true},
    LoginFault{"timed out", "{0} did not answer. Check that it is on, and your network or VPN",
               true},
    LoginFault{"No route to host",
               "{0} cannot be reached. Check that it is on, and your network or VPN", true},
    LoginFault{"Network is unreachable", "{0} cannot be reached. Check your network or VPN", true}};

}  // namespace

std::vector<std::string> ssh_command(const Machine& machine) {
  check_host(machine.host);
  // The last three undo what a config may hold for logins: ports to forward, and commands to run.
  return {"ssh",
          "-T",
          "-o",
          "BatchMode=yes",
          "-o",
          "ConnectTimeout=15",
          "-o",
          "ClearAllForwardings=yes",
          "-o",
          "PermitLocalCommand=no",
          "-o",
          "RemoteCommand=none",
          "--",
          machine.host,
          program_word(machine.command) + " serve"};
}

std::string last_words(std::string_view errors) {
  std::string_view line = trimmed(split(trimmed(errors), '\n').back());
  if (line.ends_with('.')) line.remove_suffix(1);
  return line.empty() ? "" : fmt::format(" ({})", one_line(line.substr(0, 300)));
}

void explain_failed_login(const Machine& machine, int status, std::string_view errors) {
  const auto has = [&](std::string_view sign) { return errors.find(sign) != std::string::npos; };
  const std::string& host = machine.host;
  const std::string program = machine.command.empty() ? "mantissa-cli" : one_line(machine.command);
  const std::string said = last_words(errors);
  constexpr int ssh_failed = 255;
  if (status == ssh_failed) {
    for (const auto& [sign, text, may_pass] : login_faults) {
      if (!has(sign)) continue;
      const std::string message = fmt::format(fmt::runtime(text), host) + "." + said;
      if (sign == login_faults.front().sign) throw UnknownHost(message);
      if (may_pass) throw Unreachable(message);
      throw InputError(message);
    }
  } else if (has("serve") && has("mantissa-cli --help")) {
    throw InputError(
        fmt::format("{} on {} is an older version, which cannot be used from another machine. "
                    "Install Mantissa " MANTISSA_VERSION " there.",
                    program, host));
  } else if (status == 126 || status == 127 || has("not found")) {
    throw InputError(fmt::format(
        "{} cannot be started on {}{}. Install Mantissa there. If it is installed, give the full "
        "path of its mantissa-cli, with --remote-command or in Add a machine, since ssh does not "
        "read a login's PATH.",
        program, host, said));
  }
  throw LinkLost(fmt::format(
      "The connection to {0} closed before Mantissa answered{1}. Check that \"ssh {0} {2} "
      "--version\" works in a terminal, and prints version " MANTISSA_VERSION
      ". An older Mantissa cannot be used from another machine.",
      host, said, program));
}

}  // namespace mantissa::remote
