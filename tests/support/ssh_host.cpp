#include "tests/support/ssh_host.hpp"

#include <fmt/core.h>

#include <fstream>
#include <thread>

#include "core/base/machine.hpp"
#include "core/base/text.hpp"
#include "core/remote/detached_job.hpp"
#include "core/remote/link.hpp"
#include "core/remote/result_files.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

constexpr const char* unpacked_openssh = MANTISSA_TESTS "/../build-openssh";

void make_key(const fs::path& file) {
  const auto made =
      run_program({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file}, [] { return true; });
  if (!made || made->status != 0) throw std::runtime_error("ssh-keygen failed");
}

std::string server_config(const fs::path& folder) {
  std::string config = fmt::format(
      "HostKey {0}/host\nAuthorizedKeysFile {0}/key.pub\nStrictModes no\nUsePAM no\n"
      "KbdInteractiveAuthentication no\nBanner {0}/banner\nForceCommand {0}/login\n",
      folder.string());
  // From version 9.8 on, the server is several programs.
  for (const auto& [option, program] :
       {std::pair("SshdSessionPath", "sshd-session"), {"SshdAuthPath", "sshd-auth"}}) {
    const fs::path path = fs::path(unpacked_openssh) / "usr/lib/openssh" / program;
    if (is_there(path)) config += fmt::format("{} {}\n", option, path.string());
  }
  return config;
}

/// The wrappers make up its user. A real one has a home, and root would need /run/sshd.
std::string server_script(const fs::path& folder) {
  const fs::path unpacked = fs::path(unpacked_openssh) / "usr/sbin/sshd";
  std::string script = fmt::format(
      "export LD_PRELOAD=libuid_wrapper.so:libnss_wrapper.so UID_WRAPPER=1\n"
      "export NSS_WRAPPER_PASSWD={0}/passwd NSS_WRAPPER_GROUP={0}/group\n",
      folder.string());
  for (const char* id : {"RUID", "EUID", "SUID", "RGID", "EGID", "SGID"})
    script += fmt::format("export UID_WRAPPER_INITIAL_{}=4242\n", id);
  return script + fmt::format("exec '{}' -i -E /dev/null -f {}/sshd_config \"$@\"\n",
                              is_there(unpacked) ? unpacked.string() : "/usr/sbin/sshd",
                              folder.string());
}

std::string client_config(const fs::path& folder) {
  return fmt::format(
      "Host box\n IdentityFile {0}/key\n"
      "Host password\n ProxyCommand {0}/sshd -o PasswordAuthentication=yes\n"
      "Host box wrong-key stranger\n ProxyCommand {0}/relay {0}/sshd -o PasswordAuthentication=no\n"
      "Host box wrong-key password\n HostKeyAlias box\n"
      "Host *\n User tester\n IdentityFile {0}/other\n IdentitiesOnly yes\n IdentityAgent none\n"
      " UserKnownHostsFile {0}/known_hosts\n GlobalKnownHostsFile /dev/null\n KexAlgorithms "
      "curve25519-sha256\n",
      folder.string());
}

}  // namespace

SshHost::SshHost() : path_("PATH", (folder_ / "bin").string() + ":" + environment("PATH")) {
  const std::string folder = folder_.path();
  for (const char* key : {"host", "key", "other"}) make_key(folder_ / key);
  fs::create_directories(home());
  put_file(folder_ / "known_hosts", "box " + read_file(folder_ / "host.pub"));
  put_file(folder_ / "passwd", "tester:x:4242:4242::" + home().string() + ":/bin/sh\n");
  put_file(folder_ / "group", "tester:x:4242:\n");
  put_file(folder_ / "banner", "Authorised users only.\n");
  put_file(folder_ / "pids", "");
  put_file(folder_ / "sshd_config", server_config(folder));
  put_file(folder_ / "ssh_config", client_config(folder));
  put_script(folder_ / "sshd", server_script(folder));
  put_script(
      folder_ / "bin/ssh",
      fmt::format("echo $$ >>{0}/pids\n"
                  "if [ -e {0}/down ]; then\n"
                  "  echo 'ssh: connect to host box port 22: Connection refused' >&2; exit 255\n"
                  "fi\n"
                  "PATH=${{PATH#*{0}/bin:}} exec ssh -F {0}/ssh_config \"$@\"\n",
                  folder));
  on_login("");
  set_relay("");
}

SshHost::~SshHost() {
  remote::Link::close_idle();
  for (const std::string& name : remote::names_in(store() / "runs")) {
    const remote::DetachedJob job(store() / "runs" / name);
    if (job.state().status.has_ended) continue;
    job.send({{{"last", remote::Order::Kind::Stop}}});
    EXPECT_TRUE(comes_true([&] { return job.state().status.has_ended; }));
  }
}

fs::path SshHost::results() const {
  const std::vector<std::string> names = remote::names_in(store() / "runs");
  EXPECT_LE(names.size(), 1U);
  return names.empty() ? fs::path() : store() / "runs" / names.front();
}

void SshHost::on_login(const std::string& code) const {
  put_script(folder_ / "login", "export MANTISSA_CUDA_MODULE=none PATH='" MANTISSA_BIN "':$PATH\n" +
                                    code + "\nexec sh -c \"$SSH_ORIGINAL_COMMAND\"\n");
}

void SshHost::set_relay(const std::string& command) const {
  put_script(folder_ / "relay", "exec " + command + " \"$@\"\n");
}

void SshHost::set_down(bool is_down) const {
  if (!is_down) fs::remove(folder_ / "down");
  if (is_down) put_file(folder_ / "down", "");
}

int SshHost::kill_connections(int signal) const {
  const std::string pids = read_file(folder_ / "pids");
  int killed = 0;
  for (const std::string_view line : split(pids, '\n')) {
    // A number may have gone to another process by now.
    std::string command;
    std::getline(std::ifstream(fmt::format("/proc/{}/cmdline", line)), command);
    if (line.empty() || command.find(folder_.path()) == std::string::npos) continue;
    killed += kill(static_cast<int>(parse_integer(line).value_or(0)), signal) == 0 ? 1 : 0;
  }
  return killed;
}

void SshHost::signal_jobs(const std::string& signal) const {
  shell(folder_.path(),
        fmt::format(
            "grep -lasP -- '--job\\x00{}/' /proc/[0-9]*/cmdline | cut -d/ -f3 | xargs kill -{}",
            store().string(), signal));
}

int SshHost::logins() const {
  return static_cast<int>(std::ranges::count(read_file(folder_ / "pids"), '\n'));
}

void put_script(const fs::path& path, const std::string& code) {
  put_file(path, "#!/bin/sh\n" + code);
  fs::permissions(path, fs::perms::owner_all);
}

bool comes_true(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace mantissa::test
