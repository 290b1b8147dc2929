// What this process asks of the operating system for itself: pages, libraries, signals, its
// terminal.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <string>

#include "core/base/index.hpp"

namespace mantissa {

/// Zeroed pages that are not taken from the heap, so that they go straight back to the system.
class MappedMemory {
 public:
  /// Throws `std::bad_alloc`.
  explicit MappedMemory(Index bytes);
  ~MappedMemory();
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;

  std::byte* data() const { return static_cast<std::byte*>(memory_); }
  /// Whole pages.
  Index bytes() const { return bytes_; }

 private:
  Index bytes_;
  void* memory_;
};

/// It is never unloaded, since its buffers and exceptions may outlive this.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::filesystem::path& file);

  bool is_loaded() const { return handle_ != nullptr; }
  /// Null if it is not loaded or has no such symbol.
  void* symbol(const char* name);
  /// Why the last of those failed.
  const std::string& fault() const { return fault_; }

 private:
  void* noting_fault(void* result);

  std::string fault_;
  void* handle_;
};

std::filesystem::path own_executable();

/// Goes on as a new process with no terminal and no streams, while this one exits with status 0. No
/// other thread may be running.
void go_to_background();

/// Appends what has come, if anything does within `patience`. False if nothing did, or at its end.
bool read_standard_input(std::string& text, std::chrono::milliseconds patience);

bool standard_error_is_terminal();

enum class Termination : std::uint8_t { CtrlC, Request, HangUp };

/// For Ctrl-C, SIGTERM, and SIGHUP unless that is ignored, as under `nohup`. The handler may do
/// only what a signal handler may.
void on_termination(void (*handler)(Termination));

/// Blocks those signals, for this thread and all that it starts, and returns a file descriptor
/// that becomes readable when one comes.
int termination_descriptor();

/// A write past the limit on a file's size then fails with its reason, as one to a full disk does.
void survive_file_size_limit();

/// The same for a write to a pipe whose reader has gone.
void survive_broken_pipe();

}  // namespace mantissa
