#include "core/base/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

namespace mantissa {
namespace {

constexpr std::size_t max_error_bytes = std::size_t{1} << 16;

void close_descriptor(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

/// Returns zero or an `errno`. The child gets `streams` as its three standard ones.
int spawn(int& id, const std::vector<std::string>& arguments, const std::array<int, 3>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream)
    posix_spawn_file_actions_adddup2(&actions, streams.at(stream), stream);
  // It would inherit the signals that this process blocks or ignores.
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments)
    words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);
  const int error = posix_spawnp(&id, words.front(), &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

void read_some(int& descriptor, std::string& text) {
  std::array<char, 1 << 16> piece{};
  const auto count = read(descriptor, piece.data(), piece.size());
  if (count > 0) text.append(piece.data(), count);
  if (count == 0 || (count < 0 && errno != EINTR)) close_descriptor(descriptor);
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& arguments) {
  std::array in{-1, -1};
  std::array out{-1, -1};
  std::array err{-1, -1};
  // Unlike a pipe, a socket can be written to without a signal if its reader has gone.
  const bool has_streams = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, in.data()) == 0 &&
                           pipe2(out.data(), O_CLOEXEC) == 0 && pipe2(err.data(), O_CLOEXEC) == 0;
  const int error = has_streams ? spawn(id_, arguments, {in[1], out[1], err[1]}) : errno;
  for (std::array<int, 2>* ends : {&in, &out, &err}) {
    close_descriptor(ends->back());
    if (error != 0) close_descriptor(ends->front());
  }
  if (error != 0) throw std::system_error(error, std::generic_category(), arguments.front());
  input_descriptor_ = in[0];
  output_descriptor_ = out[0];
  error_descriptor_ = err[0];
}

ChildProcess::~ChildProcess() {
  for (int* descriptor : {&input_descriptor_, &output_descriptor_, &error_descriptor_})
    close_descriptor(*descriptor);
  if (exit_status()) return;
  kill(-id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

bool ChildProcess::exchange(std::chrono::milliseconds patience) {
  std::array waits{pollfd{input.empty() ? -1 : input_descriptor_, POLLOUT, 0},
                   pollfd{output_descriptor_, POLLIN, 0}, pollfd{error_descriptor_, POLLIN, 0}};
  if (poll(waits.data(), waits.size(), static_cast<int>(patience.count())) <= 0) return false;
  if (waits[0].revents != 0) {
    const auto count =
        send(input_descriptor_, input.data(), input.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) input.erase(0, count);
    if (count < 0 && errno != EAGAIN && errno != EINTR) close_input();
  }
  const std::size_t earlier = output.size();
  if (waits[1].revents != 0) read_some(output_descriptor_, output);
  if (waits[2].revents != 0) read_some(error_descriptor_, errors);
  if (errors.size() > max_error_bytes) errors.erase(0, errors.size() - max_error_bytes);
  return output.size() > earlier;
}

void ChildProcess::close_input() {
  close_descriptor(input_descriptor_);
}

std::optional<int> ChildProcess::exit_status() {
  if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) != 0)
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return status_;
}

std::optional<ProgramOutput> run_program(const std::vector<std::string>& arguments,
                                         const std::function<bool()>& goes_on) {
  using std::chrono::milliseconds;
  ChildProcess child(arguments);
  child.close_input();
  while (goes_on()) {
    // What it has left in the background may keep its streams open.
    const std::optional<int> status = child.exit_status();
    const milliseconds patience(status ? 0 : child.has_closed_output() ? 2 : 20);
    if (!child.exchange(patience) && status)
      return ProgramOutput{*status, std::move(child.output), std::move(child.errors)};
  }
  return std::nullopt;
}

}  // namespace mantissa
