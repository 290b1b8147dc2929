#include "core/remote/link.hpp"

#include <fmt/core.h>

#include <mutex>

#include "core/base/text.hpp"
#include "core/base/user_text.hpp"

namespace mantissa::remote {
namespace {

using namespace std::chrono_literals;

struct IdleLinks {
  std::mutex mutex;
  std::vector<std::unique_ptr<Link>> links;

  static IdleLinks& all() {
    static IdleLinks idle;
    return idle;
  }
};

ChildProcess start_ssh(const Machine& machine) {
  try {
    return ChildProcess(ssh_command(machine));
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("Cannot start ssh: {}. Install the package openssh-client.",
                                 error.code().message()));
  }
}

}  // namespace

std::unique_ptr<Link> Link::open(const Machine& machine, const GoesOn& goes_on) {
  std::unique_lock lock(IdleLinks::all().mutex);
  std::vector<std::unique_ptr<Link>>& links = IdleLinks::all().links;
  // This clock runs on while a laptop sleeps, which leaves its connections dead.
  std::erase_if(links, [](const std::unique_ptr<Link>& link) {
    return std::chrono::system_clock::now() - link->idle_since_ > 3min || link->ssh_.exit_status();
  });
  // The latest has the data that was last read.
  for (auto link = links.rbegin(); link != links.rend(); ++link) {
    if ((*link)->machine_ != machine) continue;
    std::unique_ptr<Link> found = std::move(*link);
    std::erase(links, nullptr);
    return found;
  }
  lock.unlock();
  return std::make_unique<Link>(machine, goes_on);
}

void Link::keep(std::unique_ptr<Link> link) {
  link->idle_since_ = std::chrono::system_clock::now();
  const std::scoped_lock lock(IdleLinks::all().mutex);
  IdleLinks::all().links.push_back(std::move(link));
}

void Link::close_idle() {
  const std::scoped_lock lock(IdleLinks::all().mutex);
  IdleLinks::all().links.clear();
}

Link::Link(Machine machine, const GoesOn& goes_on)
    : machine_(std::move(machine)), ssh_(start_ssh(machine_)) {
  constexpr auto patience = 30s;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (std::chrono::steady_clock::now() < deadline) {
    const std::optional<std::string> line = next_line(patience, goes_on);
    if (!line) break;
    if (!line->starts_with(R"({"mantissa")")) continue;
    check_version(*line);
    ssh_.errors.clear();
    return;
  }
  fail_to_greet();
}

void Link::fail_to_greet() {
  if (ssh_.has_closed_output()) {
    const int status = wait_for_exit();
    explain_failed_login(machine_, status, ssh_.errors);
  }
  throw Unreachable(fmt::format(
      "Mantissa on {0} did not answer within 30 seconds{1}. The login may be waiting for a "
      "password or other input. Check that \"ssh {0} true\" ends by itself in a terminal.",
      machine_.host, last_words(ssh_.errors)));
}

void Link::check_version(std::string_view greeting) const {
  Greeting theirs{"of another kind", 0};
  try {
    theirs = decode<Greeting>(greeting);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is then named as unknown
  }
  const Greeting ours;
  if (theirs.version == ours.version && theirs.protocol == ours.protocol) return;
  throw InputError(fmt::format(
      "{} has another version of Mantissa: {} with protocol {}, where this is {} with protocol {}. "
      "Install the same version on both machines.",
      machine_.host, one_line(theirs.version), theirs.protocol, ours.version, ours.protocol));
}

int Link::wait_for_exit() {
  for (int waits = 0; waits < 200 && !ssh_.exit_status(); ++waits) ssh_.exchange(5ms);
  for (int reads = 0; reads < 4; ++reads) ssh_.exchange(0ms);
  return ssh_.exit_status().value_or(-1);
}

std::optional<std::string> Link::next_line(std::chrono::seconds max_silence,
                                           const GoesOn& goes_on) {
  std::string& text = ssh_.output;
  auto last_heard = std::chrono::steady_clock::now();
  for (std::size_t searched = 0;;) {
    if (!goes_on()) throw Abandoned("Waiting for " + machine_.host + " was stopped.");
    if (const std::size_t end = text.find('\n', searched); end != std::string::npos) {
      std::string line = text.substr(0, end);
      text.erase(0, end + 1);
      return line;
    }
    searched = text.size();
    if (std::ssize(text) > max_message_bytes) {
      throw std::runtime_error(fmt::format(
          "{} sent a line of over {}, the limit for a message. Check that the command there is "
          "mantissa-cli.",
          machine_.host, bytes_text(max_message_bytes)));
    }
    if (ssh_.has_closed_output()) return std::nullopt;
    const bool has_heard = ssh_.exchange(20ms);
    const auto now = std::chrono::steady_clock::now();
    if (has_heard) last_heard = now;
    if (now - last_heard > max_silence) return std::nullopt;
  }
}

Reply Link::ask(const Request& request, const GoesOn& goes_on) {
  ssh_.input = encode(request);
  if (std::ssize(ssh_.input) > max_message_bytes) {
    throw InputError(
        fmt::format("The job is over the limit of {} for a message to {}. Choose a folder that "
                    "holds fewer runs.",
                    bytes_text(max_message_bytes), machine_.host));
  }
  // The server sends an empty line every two seconds, so a longer silence is a dead link.
  while (const std::optional<std::string> line = next_line(15s, goes_on)) {
    if (!line->starts_with('{')) continue;
    try {
      return decode<Reply>(*line);
    } catch (const InputError& error) {
      throw Garbled(fmt::format(
          "{} sent a message that cannot be read: {}. Install the same build of Mantissa on both "
          "machines, and check that the login there prints nothing in the background.",
          machine_.host, one_line(error.what())));
    }
  }
  const bool has_closed = ssh_.has_closed_output();
  if (has_closed) wait_for_exit();
  throw LinkLost(fmt::format("The connection to {} {}{}. Check your network.", machine_.host,
                             has_closed ? "was lost" : "went silent", last_words(ssh_.errors)));
}

void PayloadSize::note(std::chrono::steady_clock::duration taken) {
  // The shortest is about the link's delay, which a smaller message would not save.
  shortest_ = std::min(shortest_, taken);
  const auto spent = taken - shortest_;
  if (spent < 100ms) bytes_ *= spent < 25ms ? 4 : 2;
  if (spent > 300ms) bytes_ /= 2;
  bytes_ = std::clamp(bytes_, min_bytes, max_payload_bytes);
}

}  // namespace mantissa::remote
