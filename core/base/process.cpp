#include "core/base/process.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <system_error>
#include <vector>

namespace mantissa {
namespace {

std::vector<int> termination_signals() {
  struct sigaction hangup {};
  (void)sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_IGN) return {SIGINT, SIGTERM};
  return {SIGINT, SIGTERM, SIGHUP};
}

std::atomic<void (*)(Termination)>& termination_handler() {
  static std::atomic<void (*)(Termination)> handler;
  return handler;
}

extern "C" void handle_termination(int signal) {
  using enum Termination;
  termination_handler().load()(signal == SIGINT ? CtrlC : signal == SIGHUP ? HangUp : Request);
}

}  // namespace

MappedMemory::MappedMemory(Index bytes)
    : bytes_(round_up(std::max<Index>(bytes, 1), sysconf(_SC_PAGESIZE))),
      memory_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (memory_ == MAP_FAILED) throw std::bad_alloc();
  madvise(memory_, bytes_, MADV_HUGEPAGE);  // Only a hint.
}

MappedMemory::~MappedMemory() {
  munmap(memory_, bytes_);
}

SharedLibrary::SharedLibrary(const std::filesystem::path& file)
    : handle_(noting_fault(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL))) {}

void* SharedLibrary::symbol(const char* name) {
  return is_loaded() ? noting_fault(dlsym(handle_, name)) : nullptr;
}

void* SharedLibrary::noting_fault(void* result) {
  if (result == nullptr) fault_ = dlerror();  // NOLINT(concurrency-mt-unsafe): kept for each thread
  return result;
}

std::filesystem::path own_executable() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

void go_to_background() {
  if (daemon(1, 0) != 0)
    throw std::system_error(errno, std::generic_category(), "Cannot start a background process");
}

bool read_standard_input(std::string& text, std::chrono::milliseconds patience) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  std::array<char, 1 << 16> piece{};
  if (poll(&input, 1, static_cast<int>(patience.count())) <= 0) return false;
  const Index count = read(STDIN_FILENO, piece.data(), piece.size());
  text.append(piece.data(), std::max<Index>(0, count));
  return count > 0;
}

bool standard_error_is_terminal() {
  return isatty(STDERR_FILENO) != 0;
}

void on_termination(void (*handler)(Termination)) {
  termination_handler() = handler;
  for (const int signal : termination_signals()) (void)std::signal(signal, handle_termination);
}

int termination_descriptor() {
  sigset_t caught;
  sigemptyset(&caught);
  for (const int signal : termination_signals()) sigaddset(&caught, signal);
  pthread_sigmask(SIG_BLOCK, &caught, nullptr);
  return signalfd(-1, &caught, SFD_CLOEXEC);
}

void survive_file_size_limit() {
  (void)std::signal(SIGXFSZ, SIG_IGN);
}

void survive_broken_pipe() {
  (void)std::signal(SIGPIPE, SIG_IGN);
}

}  // namespace mantissa
